"""The questions of `facelatch setup`. They edit the config in place, comments and all."""

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

import typer

from facelatch.capture.camera import LiveSettings, Rotation
from facelatch.cli import devices
from facelatch.cli.config_editor import ConfigEditor
from facelatch.cli.options import one_line, say
from facelatch.config import ConfigError, read_text
from facelatch.door import gpio
from facelatch.door.cards import DEFAULT_FORMATS, FORMATS
from facelatch.door.osdp.key import KeyKeeper
from facelatch.door.presets import PRESETS
from facelatch.home import Home

NONE, WIEGAND = "none", "wiegand"
LEVELS = get_args(gpio.Level)
INPUTS = {
    "contact": ("Door contact", "the door is open"),
    "exit": ("Exit button", "it is pressed"),
    "tamper": ("Tamper switch", "the box is open"),
    "fire": ("Fire input", "the alarm is on"),
    "bell": ("Bell button", "it is pressed"),
}
WAYS = {"": "The reader", "exit_": "The exit reader"}  # by how their keys begin
SIGNALS = {"green": "Green light", "red": "Red light", "buzzer": "Buzzer"}
CERTIFICATES = {
    "ca_file": "The broker's CA certificate, unless it is a public one",
    "cert_file": "This door's client certificate",
    "key_file": "Its private key",
}


class SetupWizard:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._editor = ConfigEditor(home)
        self._get, self._set = self._editor.get, self._editor.set
        if self._get("bench") is not None:  # whose sample people anyone could impersonate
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
        for name, text in {**self._copies, self.home.config.name: self._editor.text}.items():
            public = name in ("mqtt-ca.pem", self.home.config.name)
            self.home.write_secret(self.home.folder / name, text, "none" if public else None)

    def _accepted(self, part: Callable[[], None]) -> bool:
        try:
            part()
            self._editor.checked()
        except ConfigError as error:
            say(f"That will not do: {str(error).removeprefix(f'{self.home.config}: ')}")
            return False
        return True

    def _door(self) -> None:
        self._ask("door.id", "Name of this door, as MQTT topics will have it", default="front")

    def _camera(self) -> None:
        cameras = devices.connected_cameras()
        if len(cameras) > 1:
            self._ask("camera.serial", "Which one", [camera.serial for camera in cameras])
        elif cameras:
            self._set("camera.serial", None)  # so that a replacement just works
        serial = self._get("camera.serial")
        chosen = next((camera for camera in cameras if serial in (None, camera.serial)), None)
        make = cameras[chosen] if chosen else LiveSettings().make
        self._set("camera.source", make)
        kinds = ["auto", "infrared", "color"]
        if chosen and (picture := devices.try_camera(chosen, make)):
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

        if chip:
            self._readers(chip)
            return
        self._editor.update(dict.fromkeys(["rules.mode", "rules.require_pin", "wiegand"]))
        if job == "panel":
            self._set("osdp.exit_address", None)
            port = _answer("RS-485 adapter", (), self._adapter())
            self._osdp("reader", port, {"address": "The reader's address"})
        else:
            self._set("osdp", None)

    def _readers(self, chip: str) -> None:
        modes = ["face", "face-or-card", "card-and-face"]
        mode = self._ask("rules.mode", "Entry by", modes, default="face", unset="face")
        question = "Must everyone also type a PIN on the reader's keypad?"
        pin = typer.confirm(question, default=bool(self._get("rules.require_pin")))
        self._set("rules.require_pin", pin or None)
        wires = {"": self._reader("Card reader", "") if mode or pin else None}
        wires["exit_"] = self._reader("Card reader on the way out", "exit_")
        ports = {wire for wire in wires.values() if wire not in (None, WIEGAND)}
        if len(ports) > 1:
            raise ConfigError("two OSDP readers share one adapter, each with its own address")
        self._wiegand(chip, [way for way, wire in wires.items() if wire == WIEGAND])
        addresses = {f"{way}address": WAYS[way] for way in WAYS if wires[way] in ports}
        for way in WAYS:
            if wires[way] not in ports:
                self._set(f"osdp.{way}address", None)
        if port := next(iter(ports), None):
            self._osdp("panel", port, {key: f"{who}'s address" for key, who in addresses.items()})
        else:
            self._set("osdp", None)
            if any(wires.values()):
                self._card_formats()

    def _reader(self, what: str, way: str) -> str | None:
        """`way` is a key of `WAYS`. Only the way out can go without."""
        before = self._adapter() if not way or self._get("osdp.exit_address") is not None else NONE
        if self._get(f"wiegand.{way}d0") is not None:
            before = WIEGAND
        wire = _answer(f"{what}: its RS-485 adapter, or `{WIEGAND}`", (), before)
        return {WIEGAND: WIEGAND, NONE: None}.get(wire.lower(), wire)

    def _wiegand(self, chip: str, ways: list[str]) -> None:
        if not ways:
            self._set("wiegand", None)
            return
        self._set("wiegand.chip", chip)
        for way, who in WAYS.items():
            for line in ("d0", "d1"):
                if way in ways:
                    self._ask(f"wiegand.{way}{line}", f"{who}'s {line.upper()} line", number=True)
                else:
                    self._set(f"wiegand.{way}{line}", None)

    def _card_formats(self) -> None:
        single = self._get("osdp.card_format")
        before = self._get("cards.formats") or ([single] if single else [*DEFAULT_FORMATS])
        question = f"Card formats, parted by commas ({', '.join(FORMATS)})"
        formats = _answer(question, (), ", ".join(before)).lower().replace(",", " ").split()
        if formats != before:
            self._set("osdp.card_format", None)
            self._set("cards.formats", formats)

    def _adapter(self) -> str | None:
        return self._get("osdp.port") or next(iter(devices.serial_adapters()), None)

    def _chip(self) -> str:
        found = devices.gpio_chips()
        say(f"GPIO chips here: {', '.join(found) or NONE}.")
        say("Lines are those of the wiring diagram's `config line` column, not header pins.")
        header = PRESETS[board].chip if (board := devices.board_of(found)) else None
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
        if any(self._get(f"inputs.{name}") for name in INPUTS):
            self._set("inputs.chip", chip)
        else:
            self._set("inputs", None)

    def _signals(self, chip: str) -> None:
        self._set("signals.chip", chip)
        for name, what in SIGNALS.items():
            self._optional(f"signals.{name}", f"{what}'s line", number=True)
        self._ask("signals.on_level", "The level that switches them on", LEVELS)

    def _osdp(self, role: str, port: str, addresses: dict[str, str]) -> None:
        self._set("osdp.role", role)
        self._set("osdp.port", port)
        self._ask("osdp.baud", "Baud rate", default="9600", number=True)
        for usual, (key, question) in enumerate(addresses.items()):
            self._ask(f"osdp.{key}", question, default=str(usual), number=True)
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
