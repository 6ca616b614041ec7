"""Fetching the model that the hub wants, and telling the recogniser what to converge on."""

import logging
import time
from collections.abc import Callable

from facelatch.config import Config
from facelatch.control.recognition import Choice, WantedRecognizer
from facelatch.errors import FacelatchError
from facelatch.fleet.door_control import DoorControl
from facelatch.fleet.download import Download
from facelatch.fleet.models import drop_models, holds_model, unbundle
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch.messages.policy import ModelOffer
from facelatch.messages.upkeep import FilePart, FileRequest

log = logging.getLogger(__name__)

RETRY_FIRST_S, RETRY_MAX_S = 60.0, 86_400.0


class Rollout:
    """The hub client's thread owns it. Any thread may read `model_id` and `problem`."""

    def __init__(
        self,
        home: Home,
        config: Config,
        gallery: Gallery,
        own_id: str,
        door_control: DoorControl,
        send: Callable[[FileRequest], None],
    ) -> None:
        self._home, self._config, self._gallery = home, config, gallery
        self._door_control, self._send = door_control, send
        self.own_id = own_id
        self._saved = Choice.read(home, config)
        self._settled_id = self._saved.model_id or own_id  # the last that was wanted and in use
        self._offer: ModelOffer | None = None
        self._download: Download | None = None
        self._told: WantedRecognizer | None = None
        self._retry_at_s, self._patience_s = 0.0, RETRY_FIRST_S
        self.problem: str | None = None

    @property
    def model_id(self) -> str:
        """By the recogniser's own word; until it has spoken, the one that it will start with."""
        return self._door_control.camera.recognizer.model_id or self._settled_id

    def want(self, offer: ModelOffer | None, config: Config) -> None:
        self._config = config
        offer = None if offer and offer.id == self.own_id else offer
        if offer != self._offer:
            self._offer, self._download = offer, None
            self._retry_at_s, self._patience_s, self.problem = 0.0, RETRY_FIRST_S, None
            if offer and not config.hub.allow_model:
                self.problem = "the hub's model needs hub.allow_model"
        self._tell()

    def take(self, part: FilePart) -> None:
        try:
            if self._offer and self._download and (data := self._download.take(part)):
                self._download = None
                unbundle(data, self._home.models / self._offer.id)
        except (FacelatchError, OSError) as error:
            self._failed(str(error))

    def turn(self) -> None:
        state = self._door_control.camera.recognizer
        if self._told and state.failure and state.failure[0] == self._told.model_id:
            self._failed(state.failure[1])
        self._fetch()
        wanted = self._tell()
        if state.model_id == wanted.model_id:
            self._settle(wanted, state.cache_version)

    @property
    def _target_id(self) -> str:
        return self._offer.id if self._offer and self._config.hub.allow_model else self.own_id

    def _at_hand(self, model_id: str) -> bool:
        return model_id == self.own_id or holds_model(self._home, model_id)

    def _fetch(self) -> None:
        if self._offer and time.monotonic() >= self._retry_at_s:
            if not self._at_hand(self._target_id):
                self._download = self._download or Download(self._offer)
            if self._download and (request := self._download.request()):
                self._send(request)

    def _tell(self) -> WantedRecognizer:
        """A threshold or a mode waits for no model."""
        ready = time.monotonic() >= self._retry_at_s and self._at_hand(self._target_id)
        model_id = self._target_id if ready else self._settled_id
        settings = self._choice(model_id).settings(self._home, self._config)
        wanted = WantedRecognizer(model_id, settings, self._config.rules.mode == "card-and-face")
        if wanted != self._told:
            self._told = wanted
            self._door_control.camera.want(wanted)
        return wanted

    def _choice(self, model_id: str) -> Choice:
        chance = self._config.recognition.stranger_chance
        return Choice(
            model_id=None if model_id == self.own_id else model_id, stranger_chance=chance
        )

    def _settle(self, wanted: WantedRecognizer, cache_version: str) -> None:
        """The choice is saved for the next start. Until it is, the earlier model's files stay."""
        if wanted.model_id != self._settled_id:
            self._settled_id = wanted.model_id
            self._door_control.note(EventBody(event="model_changed", detail=wanted.model_id))
        choice, before = self._choice(wanted.model_id), self._saved
        try:
            if choice != before:
                choice.save(self._home)
                self._saved = choice
            if choice.model_id != before.model_id:
                self._gallery.drop_templates(keep=cache_version)
                drop_models(self._home, keep=(choice.model_id, self._target_id))
        except (FacelatchError, OSError) as error:
            self.problem = f"model {wanted.model_id} is in use, but that cannot be saved: {error}"
            return
        if wanted.model_id == (self._offer.id if self._offer else self.own_id):
            self.problem = None

    def _failed(self, why: str) -> None:
        """Its files go too, so that the next try fetches them afresh."""
        self.problem = f"model {self.model_id} stays in use: {why}"
        log.warning("%s", self.problem)
        self._door_control.note(EventBody(event="model_failed", detail=why))
        self._download = self._told = None
        drop_models(self._home, keep=(self._settled_id, self._saved.model_id))
        self._retry_at_s = time.monotonic() + self._patience_s
        self._patience_s = min(4 * self._patience_s, RETRY_MAX_S)
