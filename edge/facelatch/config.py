"""`config.toml`: read once, checked here, and typed from then on."""

import difflib
import io
import ipaddress
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, get_args
from urllib.parse import urlsplit

import tomli
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from facelatch.capture.camera import DRIVERS, LiveSettings
from facelatch.door.cards import DEFAULT_FORMATS, CardSettings, FormatName
from facelatch.door.clock import ClockSettings
from facelatch.door.hours import refuse_ambiguous
from facelatch.door.inputs import InputSettings
from facelatch.door.lock import LockSettings
from facelatch.door.machine import Timing
from facelatch.door.osdp.settings import OsdpSettings
from facelatch.door.readers import Direction
from facelatch.door.rules import Rules
from facelatch.door.settings import Settings
from facelatch.door.signals import SignalSettings
from facelatch.door.wiegand import WiegandSettings
from facelatch.errors import FacelatchError
from facelatch.home import Home, read_at_most
from facelatch.key_wrap import unwrap

if TYPE_CHECKING:
    from facelatch.model import Model

MAX_CONFIG_BYTES = 1_000_000

Checked = TypeVar("Checked", bound=BaseModel)


class ConfigError(FacelatchError):
    """The config names the key at fault."""


def _from_home(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    try:
        return Path(info.context["home"], path.expanduser()) if info.context else path
    except RuntimeError:
        raise ValueError(f"there is no user {path.parts[0]}") from None


HomePath = Annotated[Path, AfterValidator(_from_home)]
"""A relative path starts at the home, wherever the command is run."""


class DoorSettings(Settings):
    id: str = "door"
    """Its name in MQTT topics, unique at its broker: up to 64 of `a-z A-Z 0-9 - _`."""
    start_within_mm: int = Field(1000, ge=300, le=1500)
    """A visit starts when a face turns to the camera within this distance."""
    strangers_ring: bool = False
    """An unknown face rings the bell."""

    @field_validator("id")
    @classmethod
    def _fits_a_topic(cls, name: str) -> str:
        plain = name.replace("-", "a").replace("_", "a")
        if not (plain.isascii() and plain.isalnum() and len(name) <= 64):
            raise ValueError("use 1 to 64 of a-z, A-Z, 0-9, - and _, since it goes into topics")
        return name


class CameraSettings(LiveSettings):
    source: tuple[HomePath, ...] | None = None
    """Captures to play, one visit each, in place of the live `"realsense"`. `run` then exits."""

    @model_validator(mode="before")
    @classmethod
    def _source_names_the_make(cls, keys: Any) -> Any:
        live = isinstance(keys, dict) and keys.get("source") in tuple(DRIVERS)
        return keys | {"make": keys["source"], "source": None} if live else keys

    @field_validator("source", mode="before")
    @classmethod
    def _live_or_captures(cls, source: Any) -> Any:
        if source is None:
            return None
        if not isinstance(source, list | tuple):
            makes = ", ".join(f'"{make}"' for make in DRIVERS)
            raise ValueError(f'give {makes}, or a list of captures such as ["visits/first"]')
        return source


class RecognitionSettings(Settings):
    stranger_chance: float = Field(1e-3, ge=1e-9, le=0.1)
    """The chance that you accept of a stranger's visit being taken for a member's."""
    model: HomePath | None = None
    """A folder that `facelatch-trainer train` wrote, in place of the shipped model."""
    runtime: Literal["onnxruntime", "litert"] = "onnxruntime"
    """What runs the model's encoder."""
    providers: tuple[str, ...] = Field(("CPUExecutionProvider",), min_length=1, max_length=10)
    """Those of onnxruntime, best first. One that is missing is an error."""

    def load_model(self) -> "Model":
        from facelatch.features.encoder import Runtime  # slow, and most commands need no model
        from facelatch.model import Model

        return Model.load(self.model, Runtime(self.runtime, self.providers))


class MqttSettings(Settings):
    url: str
    """`mqtts://HOST[:8883]` or `mqtt://HOST[:1883]`."""
    version: Literal["5", "3.1.1"] | None = None
    """By default 5, unless the broker turns it down."""
    username: str | None = None
    password: SecretStr | None = None
    password_file: HomePath | None = None
    """The log-in, with a password or a file that holds it."""
    ca_file: HomePath | None = None
    """The broker's authority, as PEM. By default, the system's."""
    cert_file: HomePath | None = None
    key_file: HomePath | None = None
    """A client certificate and its unencrypted key, as PEM. One file may hold both."""
    allow_plaintext: bool = False
    """Allow `mqtt://`, which is not encrypted, beyond loopback."""
    home_assistant: bool = True
    discovery_prefix: str = Field("homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$", max_length=100)
    """Whether to announce the door to Home Assistant, and under which topic."""

    @field_validator("url")
    @classmethod
    def _names_a_broker(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in url:
            raise ValueError("put the user in mqtt.username and the password in mqtt.password")
        extra = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname or extra or parts.port == 0:
            raise ValueError("write it as mqtts://HOST or mqtts://HOST:PORT")
        parts.hostname.encode("idna")
        return url

    @field_validator("version", mode="before")
    @classmethod
    def _five_needs_no_quotes(cls, version: Any) -> Any:
        return "5" if version == 5 else version

    @model_validator(mode="after")
    def _safe_and_whole(self) -> "MqttSettings":
        if not (self.tls or self.allow_plaintext or is_loopback(self.host)):
            raise ValueError(
                f"mqtt:// would send names to {self.host} unencrypted: "
                "use mqtts://, or set allow_plaintext = true"
            )
        if not self.tls and (self.ca_file or self.cert_file):
            raise ValueError("certificates need an mqtts:// url")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password needs a username")
        return self

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or (8883 if self.tls else 1883)

    def read_password(self) -> str | None:
        if self.password_file:
            return unwrap(read_text(self.password_file), self.password_file).rstrip("\n")
        return self.password.get_secret_value() if self.password else None


class HubSettings(Settings):
    """What a hub may do at this door, besides sending people and lockdown."""

    allow_unlock: bool = False
    """The hub may unlock the door."""
    allow_hold_open: bool = False
    """It may hold it open. Otherwise hold-open hours count only where the door's own agree."""
    allow_looser_mode: bool = False
    """It may loosen `mode`, `require_pin` and `require_consent`, and give people `card_only`."""
    allow_enrolment: bool = True
    """It may scan a face, take looks at members and read a new card here."""
    allow_model: bool = True
    """It may send a model and the face networks."""
    max_hold_open_s: float = Field(12 * 3600, ge=1, le=7 * 24 * 3600)
    """The longest hold that it may command."""
    max_release_s: float = Field(30, ge=0.1, le=120)
    max_held_open_s: float = Field(300, ge=1, le=3600)
    """The longest release, and the longest `held_open_s`, that it may set."""
    max_stranger_chance: float | None = Field(None, ge=1e-9, le=0.1)
    """The highest that it may set. By default, the door's own."""


class JournalSettings(Settings):
    max_mb: float = Field(100, ge=0.1, le=100_000)
    """Beyond this size the oldest entries are dropped, even unsent."""
    max_days: int = Field(365, ge=1, le=36_500)
    """Older entries are dropped, once they have been sent."""


class StorageSettings(Settings):
    key_file: HomePath | None = None
    """In place of `storage.key`. A key that is named here is not bound to the board."""


class Config(Settings):
    v: Literal[1] = 1
    door: DoorSettings = DoorSettings()
    camera: CameraSettings = CameraSettings()
    recognition: RecognitionSettings = RecognitionSettings()
    mqtt: MqttSettings | None = None
    hub: HubSettings = HubSettings()
    lock: LockSettings | None = None
    inputs: InputSettings | None = None
    signals: SignalSettings | None = None
    osdp: OsdpSettings | None = None
    wiegand: WiegandSettings | None = None
    cards: CardSettings | None = None
    bench: Timing | None = None  # the door is simulated, and this is its lock's timing
    rules: Rules = Rules()
    clock: ClockSettings = ClockSettings()
    journal: JournalSettings = JournalSettings()
    storage: StorageSettings = StorageSettings()

    @model_validator(mode="after")
    def _sections_agree(self) -> "Config":
        role = self.osdp.role if self.osdp else None
        if role == "reader" and self.lock:
            raise ValueError('with osdp.role = "reader" the panel drives the lock: remove [lock]')
        if role == "reader" and self.wiegand:
            raise ValueError('with osdp.role = "reader" cards are the panel\'s: remove [wiegand]')
        if self.bench and self.has_wires:
            raise ValueError("[bench] is for a simulated door, and this one has real pins or OSDP")
        if self.cards and self.osdp and "card_format" in self.osdp.model_fields_set:
            raise ValueError("cards.formats takes the place of osdp.card_format: remove that")
        reader = '[osdp] with role = "panel", or [wiegand]'
        if self.rules.mode != "face" and not self.has_reader:
            raise ValueError(f'rules.mode "{self.rules.mode}" needs {reader}')
        if self.rules.require_pin and not self.has_reader:
            raise ValueError(f"rules.require_pin needs a keypad: {reader}")
        unused = self.rules.mode == "face" and not (self.rules.require_pin or self.bench)
        if self.has_reader and unused:
            raise ValueError('a card reader needs rules.mode = "face-or-card" or "card-and-face"')
        refuse_ambiguous(self.rules.hold_open)
        for (chip, line), uses in Counter(self._lines()).items():
            if uses > 1:
                raise ValueError(f"line {line} of {chip} is named in two sections")
        return self

    @property
    def has_wires(self) -> bool:
        return bool(self._lines() or self.osdp)

    @property
    def card_readers(self) -> set[Direction]:
        """The ways that have one."""
        if self.bench:
            return {"in", "out"}
        by_osdp = self.osdp.card_readers if self.osdp else {}
        return {*by_osdp, *(self.wiegand.wired if self.wiegand else ())}

    @property
    def has_reader(self) -> bool:
        """Whether a card or a PIN can be given on the way in."""
        return "in" in self.card_readers

    @property
    def card_formats(self) -> tuple[FormatName, ...]:
        if self.cards:
            return self.cards.formats
        return (self.osdp.card_format,) if self.osdp else DEFAULT_FORMATS

    @property
    def guards_a_door(self) -> bool:
        """Whether people depend on it, so that a fault must be an alarm rather than an exit."""
        return bool(self.lock or self.osdp) and self.camera.source is None

    @property
    def max_stranger_chance(self) -> float:
        return self.hub.max_stranger_chance or self.recognition.stranger_chance

    def _lines(self) -> list[tuple[str, int]]:
        lines = [(self.lock.chip, self.lock.line)] if self.lock else []
        if self.inputs:
            lines += [(self.inputs.chip, pin.line) for pin in self.inputs.wired.values()]
        if self.signals:
            lines += [(self.signals.chip, line) for line in self.signals.wired.values()]
        if self.wiegand:
            lines += [(self.wiegand.chip, line) for line in self.wiegand.lines]
        return lines


def open_home(given: Path | None = None) -> tuple[Home, Config]:
    """Find the home and read its config. Nothing is made, and no config means the defaults."""
    home = Home.locate(given)
    config = parse_config(read_text(home.config), home) if home.config.exists() else Config()
    return replace(home, key_elsewhere=config.storage.key_file), config


def parse_config(text: str, home: Home) -> Config:
    return parse_toml(Config, text, home.config)


def parse_toml(model: type[Checked], text: str, path: Path) -> Checked:
    try:
        return model.model_validate(tomli.loads(text), context={"home": path.parent})
    except ValidationError as error:
        raise ConfigError(f"{path}: {explain(error, model)}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None


def read_text(path: Path) -> str:
    try:
        data = read_at_most(path, MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise ConfigError(f"{path} is larger than the limit of {MAX_CONFIG_BYTES:,} bytes")
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def checked(model: type[Checked], values: dict[str, Any]) -> Checked:
    """For settings that come from a command line rather than the file."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise ConfigError(explain(error, model)) from None


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """One fault as one line. A mistyped key comes first, since it causes the missing one."""
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    where = [part for part in fault["loc"] if isinstance(part, str)]
    key = ".".join(where)
    if fault["type"] == "extra_forbidden":
        known = _keys_under(model, where[:-1])
        near = difflib.get_close_matches(where[-1].lower(), known, n=1)
        hint = f"did you mean {near[0]}?" if near else f"the keys there are {', '.join(known)}"
        return f"unknown key {key}: {hint}"
    if fault["type"] == "missing":
        return f"{key} is missing"
    if fault["type"] == "model_type":
        return f"{key} must be a section: write [{key}] on a line above its keys"
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{key}: {cause}" if key else cause


def _keys_under(model: Any, where: list[str]) -> list[str]:
    for part in where:
        annotation = model.model_fields[part].annotation
        model = (*get_args(annotation), annotation)[0]  # an optional section is `X | None`
    return list(model.model_fields)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
