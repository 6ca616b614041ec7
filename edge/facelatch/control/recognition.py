"""Which model and threshold a door recognises by: its config's, unless its hub has set others."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from facelatch.config import Config, RecognitionSettings
from facelatch.control.installed_networks import Equipped, InstalledNetworks
from facelatch.home import Home
from facelatch.messages.status import NetworkState
from facelatch.model import ModelError


@dataclass(frozen=True)
class WantedRecognizer:
    """What the door's recogniser is to converge on."""

    model_id: str
    settings: RecognitionSettings
    needs_card: bool


@dataclass(frozen=True)
class RecognizerState:
    """Where it stands, by its own word. `model_id` is None until it has started."""

    model_id: str | None = None
    cache_version: str = ""
    failure: tuple[str, str] | None = None  # a wanted model that cannot be used, and why
    networks: NetworkState = "starting"
    notices: dict[str, str] = field(default_factory=dict)  # for the status


class Choice(BaseModel):
    """The last that was in use, kept for the next start and for `identify`."""

    v: Literal[1] = 1
    model_id: str | None = Field(None, pattern="^[0-9a-f]{12}$")  # None is the door's own
    stranger_chance: float = Field(gt=0)

    @classmethod
    def read(cls, home: Home, config: Config) -> "Choice":
        """The config's limits still bind it. A damaged model gives way, and is fetched again."""
        try:
            saved = cls.model_validate_json(home.recognition.read_bytes())
        except (OSError, ValidationError):
            return cls(stranger_chance=config.recognition.stranger_chance)
        choice = cls(stranger_chance=min(saved.stranger_chance, config.max_stranger_chance))
        if saved.model_id and config.hub.allow_model:
            with suppress(ModelError):
                choice.model_id = saved.settings(home, config).load_model().id
        return choice

    def save(self, home: Home) -> None:
        with home.drafting(home.recognition) as draft:
            draft.write_text(self.model_dump_json(), "ascii")

    def settings(self, home: Home, config: Config) -> RecognitionSettings:
        model = home.models / self.model_id if self.model_id else config.recognition.model
        chosen = {"model": model, "stranger_chance": self.stranger_chance}
        return config.recognition.model_copy(update=chosen)


def recognition_in_force(home: Home, config: Config) -> RecognitionSettings:
    return Choice.read(home, config).settings(home, config)


def model_in_force(home: Home, config: Config) -> Equipped:
    settings = recognition_in_force(home, config)
    return InstalledNetworks(home.folder).equip(settings.load_model())
