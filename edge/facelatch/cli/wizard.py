"""The questions of `facelatch setup`. They edit the config in place, comments and all."""

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

import tomlkit
import typer

from facelatch.capture.camera import (
    DRIVERS,
    CameraInfo,
    LiveSettings,
    Rotation,
    driver,
    working_picture,
)
from facelatch.cli.options import one_line, say
from facelatch.config import ConfigError, parse_config, read_text
from facelatch.door import pins
from facelatch.door.cards import DEFAULT_FORMATS, FORMATS
from facelatch.door.osdp.key import KeyKeeper
from facelatch.errors import FacelatchError
from facelatch.home import Home

NONE, WIEGAND = "none", "wiegand"
LEVELS = get_args(pins.Level)
HEADER_CHIPS = ("pinctrl-rp1", "pinctrl-bcm2711", "tegra234-gpio")
INPUTS = {
    "contact": ("Door contact", "the door is open"),
    "exit": ("Exit button", "it is pressed"),
    "tamper": ("Tamper switch", "the box is open"),
    "fire": ("Fire input", "the alarm is on"),
}
SIGNALS = {"green": "Green light", "red": "Red light", "buzzer": "Buzzer"}
CERTIFICATES = {
    "ca_file": "The broker's CA certificate, unless it is a public one",
    "cert_file": "This door's client certificate",
    "key_file": "Its private key",
}


class SetupWizard:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._config: Any = tomlkit.parse(
            read_text(home.config) if home.config.exists() else "v = 1\n"
        )
        if "bench" in self._config:  # whose sample people anyone could impersonate
            raise ConfigError(f"{home.folder} is a bench's home: give a real door one of its own")
        self._copies: dict[str, str] = {}
        self._osdp_key: bytes | None = None

    def conduct(self) -> None:
        parts = {
            "Door": self._door,
            "Camera": self._camera,
            "Broker": self._broker,
            "Wiring": self._wiring,
            "Time": self._time,
        }
        for title, part in parts.items():
            typer.secho(f"\n{title}", bold=True)
            while not self._accepted(part):
                pass

    def save(self) -> None:
        """The config comes last, so that it never names a file that is not there."""
        self.home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._osdp_key:
            KeyKeeper(self.home).save(self._osdp_key)
        for name, text in {**self._copies, self.home.config.name: self._text()}.items():
            with self.home.drafting(self.home.folder / name) as draft:
                draft.write_text(text, "utf-8")

    def _text(self) -> str:
        return tomlkit.dumps(self._config)

    def _accepted(self, part: Callable[[], None]) -> bool:
        try:
            part()
            parse_config(self._text(), self.home)
        except ConfigError as error:
            say(f"That will not do: {str(error).removeprefix(f'{self.home.config}: ')}")
            return False
        return True

    def _door(self) -> None:
        self._ask("door.id", "Name of this door, as MQTT topics will have it", default="front")

    def _camera(self) -> None:
        cameras = _connected_cameras()
        if len(cameras) > 1:
            self._ask("camera.serial", "Which one", [camera.serial for camera in cameras])
        elif cameras:
            self._set("camera.serial", None)  # so that a replacement just works
        serial = self._get("camera.serial")
        chosen = next((camera for camera in cameras if serial in (None, camera.serial)), None)
        make = cameras[chosen] if chosen else LiveSettings().make
        self._set("camera.source", make)
        kinds = ["auto", "infrared", "color"]
        if chosen:
            say(f"Mark the floor {chosen.mark_mm / 1000:g} m from it.")
            if picture := _probe(LiveSettings(make=make, serial=chosen.serial)):
                say(f"It gives no dot-free infrared on this system, so its picture is {picture}.")
                self._set("camera.picture", picture)
                kinds = [picture]
        turns = [str(turn) for turn in get_args(Rotation)]
        question = "Clockwise turn that makes its image upright"
        self._ask("camera.rotation", question, turns, default="0", number=True)
        question = "Picture: infrared needs an 850 nm lamp at night, color needs light"
        self._ask("camera.picture", question, kinds, default="auto", unset="auto")

    def _broker(self) -> None:
        url = self._optional("mqtt.url", "MQTT broker, such as mqtts://broker.example")
        if url is None:
            self._set("mqtt", None)
            return
        if self._optional("mqtt.username", "User name") is None:
            self._set("mqtt.password", None)
            self._set("mqtt.password_file", None)
        elif password := _secret("Password (Enter leaves it as it is)"):
            self._copies["mqtt.password"] = password
            self._set("mqtt.password_file", "mqtt.password")
            self._set("mqtt.password", None)
        for key, question in CERTIFICATES.items():
            if url.startswith("mqtts:") and (key != "key_file" or self._get("mqtt.cert_file")):
                self._certificate(key, question)
            else:
                self._set(f"mqtt.{key}", None)
        if url.startswith("mqtt:"):
            question = "Allow names to cross the network unencrypted?"
            allowed = typer.confirm(question, default=bool(self._get("mqtt.allow_plaintext")))
            self._set("mqtt.allow_plaintext", allowed or None)

    def _certificate(self, key: str, question: str) -> None:
        """It is copied into the home, since the service can read little else."""
        before = self._get(f"mqtt.{key}")
        path = self._optional(f"mqtt.{key}", f"{question} (a PEM file)")
        if path is not None and path != before:
            self._set(f"mqtt.{key}", before)  # in case it cannot be read
            name = f"mqtt-{key.removesuffix('_file')}.pem"
            self._copies[name] = read_text(Path(path).expanduser())
            self._set(f"mqtt.{key}", name)

    def _wiring(self) -> None:
        say("  nothing: only recognise and publish, to try the site")
        say("  lock:    drive the lock's relay")
        say("  panel:   act as a card reader on the site's panel, over OSDP")
        before = "panel" if self._get("osdp.role") == "reader" else "nothing"
        choices = ["nothing", "lock", "panel"]
        job = _answer("What does it operate", choices, "lock" if self._get("lock") else before)
        chip = self._chip() if job == "lock" else None
        if chip:
            self._lock(chip)
        else:
            self._set("lock", None)
            self._set("inputs", None)
        if typer.confirm("Are lights or a buzzer wired?", default=bool(self._get("signals"))):
            self._signals(chip or self._chip())
        else:
            self._set("signals", None)

        mode = None
        if job == "lock":
            modes = ["face", "face-or-card", "card-and-face"]
            mode = self._ask("rules.mode", "Entry by", modes, default="face", unset="face")
        self._set("rules.mode", mode)
        if job == "panel":
            self._set("wiegand", None)
            self._set("osdp.exit_address", None)
            self._osdp("reader", _answer("RS-485 adapter", (), self._adapter()))
        elif chip and (mode or self._get("rules.require_pin")):
            self._card_reader(chip)
        else:
            self._set("rules.require_pin", None)
            self._drop_entry_reader("osdp", ["address"], "exit_address")
            self._drop_entry_reader("wiegand", ["d0", "d1"], "exit_d0")

    def _card_reader(self, chip: str) -> None:
        before = WIEGAND if self._get("wiegand.d0") is not None else self._adapter()
        wire = _answer(f"Card reader: its RS-485 adapter, or `{WIEGAND}`", (), before)
        if wire.lower() != WIEGAND:
            self._drop_entry_reader("wiegand", ["d0", "d1"], "exit_d0")
            self._osdp("panel", wire)
            return
        self._drop_entry_reader("osdp", ["address"], "exit_address")
        self._set("wiegand.chip", chip)
        self._ask("wiegand.d0", "D0's line", number=True)
        self._ask("wiegand.d1", "D1's line", number=True)
        self._card_formats()

    def _drop_entry_reader(self, section: str, keys: list[str], exit_key: str) -> None:
        """An exit reader is set up by hand, and stays."""
        has_exit = self._get(f"{section}.{exit_key}") is not None
        for key in [f"{section}.{key}" for key in keys] if has_exit else [section]:
            self._set(key, None)

    def _card_formats(self) -> None:
        single = self._get("osdp.card_format")
        before = self._get("cards.formats") or ([single] if single else [*DEFAULT_FORMATS])
        question = f"Card formats, parted by commas ({', '.join(FORMATS)})"
        formats = _answer(question, (), ", ".join(before)).lower().replace(",", " ").split()
        if formats != before:
            self._set("osdp.card_format", None)
            self._set("cards.formats", formats)

    def _adapter(self) -> str | None:
        found = next(map(str, sorted(Path("/dev/serial/by-id").glob("*"))), None)
        return self._get("osdp.port") or found

    def _chip(self) -> str:
        try:
            found = list(pins.chips())
        except pins.PinError as error:
            found = []
            say(error)
        say(f"GPIO chips here: {', '.join(found) or NONE}.")
        say("Lines are those of the wiring diagram's `config line` column, not header pins.")
        header = next((label for label in found if label in HEADER_CHIPS), None)
        return _answer(
            "GPIO chip", (), self._get("lock.chip") or self._get("signals.chip") or header
        )

    def _lock(self, chip: str) -> None:
        self._set("lock.chip", chip)
        self._ask("lock.line", "Relay's line", number=True)
        self._ask("lock.release_level", "Its level that RELEASES the door", LEVELS)
        for name, (what, when) in INPUTS.items():
            if self._optional(f"inputs.{name}.line", f"{what}'s line", number=True) is None:
                self._set(f"inputs.{name}", None)
            else:
                self._ask(f"inputs.{name}.active_level", f"Its level when {when}", LEVELS)
        if any(self._get(f"inputs.{name}") for name in (*INPUTS, "bell")):
            self._set("inputs.chip", chip)
        else:
            self._set("inputs", None)

    def _signals(self, chip: str) -> None:
        self._set("signals.chip", chip)
        for name, what in SIGNALS.items():
            self._optional(f"signals.{name}", f"{what}'s line", number=True)
        self._ask("signals.on_level", "The level that switches them on", LEVELS)

    def _osdp(self, role: str, port: str) -> None:
        self._set("osdp.role", role)
        self._set("osdp.port", port)
        self._ask("osdp.baud", "Baud rate", default="9600", number=True)
        self._ask("osdp.address", "The reader's address", default="0", number=True)
        self._card_formats()
        has_key = KeyKeeper(self.home).path.exists()
        otherwise = "keeps the present one" if has_key else "pairs on first contact"
        while not re.fullmatch(
            "([0-9a-fA-F]{32})?", key := _secret(f"Secure channel key (Enter {otherwise})").strip()
        ):
            say("A key is 32 hexadecimal digits.")
        self._osdp_key = bytes.fromhex(key) or None
        if key or not has_key:
            self._set("osdp.pairing", None if key else True)

    def _time(self) -> None:
        question = "Time zone, such as Europe/Berlin"
        self._ask("rules.timezone", question, default="system", unset="system")
        for name in sorted(Path("/sys/class/rtc").glob("*/name")):
            say(f"Found {name.parent.name}: {name.read_text().strip()}")
        self._optional("clock.battery_rtc", "The clock that has a battery, such as rtc0")

    def _optional(self, key: str, question: str, *, number: bool = False) -> Any:
        return self._ask(key, question, default=NONE, unset=NONE, number=number)

    def _ask(
        self,
        key: str,
        question: str,
        choices: Sequence[str] = (),
        *,
        default: str | None = None,
        unset: str | None = None,
        number: bool = False,
    ) -> Any:
        """Offer what the config has, else `default`. The answer `unset` removes the key."""
        before = self._get(key)
        while True:
            answer = _answer(question, choices, default if before is None else str(before))
            if answer == unset or not number or re.fullmatch("[0-9]{1,9}", answer):
                break
            say("That is not a number.")
        value = None if answer == unset else int(answer) if number else answer
        self._set(key, value)
        return value

    def _get(self, key: str) -> Any:
        value = self._config.unwrap()
        for part in key.split("."):
            value = value.get(part) if value else None
        return value

    def _set(self, key: str, value: Any) -> None:
        """None removes the key."""
        if value == self._get(key):
            return
        *sections, last = key.split(".")
        table = self._config
        for depth, section in enumerate(sections):
            if section not in table:
                table[section] = tomlkit.inline_table() if depth else tomlkit.table()
            table = table[section]
        if value is None:
            del table[last]
        else:
            table[last] = value


def _connected_cameras() -> dict[CameraInfo, str]:
    """Each with its make."""
    cameras: dict[CameraInfo, str] = {}
    for make in DRIVERS:
        try:
            cameras |= dict.fromkeys(driver(LiveSettings(make=make)).list_cameras(), make)
        except FacelatchError as error:
            say(error)
    for camera in cameras:
        say(f"Found {camera.name}, serial {camera.serial}.")
    if not cameras:
        say("No camera is connected yet. Run `facelatch setup` again once it is, to try it out.")
    return cameras


def _probe(settings: LiveSettings) -> str | None:
    """JetPack 6's kernel, for one, passes on none of the metadata that infrared needs."""
    say("Trying it out ...")
    try:
        return working_picture(settings)
    except FacelatchError as error:
        say(f"It could not be tried: {error}")
        return None


def _answer(question: str, choices: Sequence[str], default: str | None) -> str:
    """With no default, Enter asks again: that is how polarity is never guessed."""
    question += f" ({', '.join(choices)})" if choices else ""
    while True:
        answer = one_line(typer.prompt(question, default=default).strip())
        if not choices:
            return answer
        if answer.lower() in choices:
            return answer.lower()
        say(f"Answer one of: {', '.join(choices)}.")


def _secret(question: str) -> str:
    hidden = sys.stdin.isatty()
    return str(typer.prompt(question, default="", show_default=False, hide_input=hidden))
