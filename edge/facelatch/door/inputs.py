"""Door contact, exit and bell buttons, tamper and fire inputs, as stimuli for the state machine.

Call `poll` on every turn of the door loop, 50 times a second or so: a level counts once it has
been seen for `debounce_s`.
"""

from dataclasses import dataclass
from typing import Protocol

from pydantic import Field, model_validator

from facelatch.door import gpio
from facelatch.door.machine import Contact, ExitPressed, Fire, Ring, Stimulus, Tamper
from facelatch.door.settings import Settings

NAMES = ("contact", "exit", "tamper", "fire", "bell")


class InputPin(Settings):
    line: gpio.LineNumber
    active_level: gpio.Level
    """Its line, and the level with the door open, the button pressed or the alarm on."""
    bias: gpio.Bias = "pull-up"
    """The chip's own resistor."""


class InputSettings(Settings):
    """The `[inputs]` section."""

    chip: gpio.ChipLabel
    """The GPIO chip's label."""
    contact: InputPin | None = None
    exit: InputPin | None = None
    tamper: InputPin | None = None
    fire: InputPin | None = None
    bell: InputPin | None = None
    """Each that is wired is a table of the next keys."""
    debounce_s: float = Field(0.04, ge=0, le=1)
    """How long a new level must last."""

    @property
    def wired(self) -> dict[str, InputPin]:
        return {name: pin for name in NAMES if (pin := getattr(self, name))}

    @model_validator(mode="after")
    def _lines_differ(self) -> "InputSettings":
        gpio.refuse_shared_lines([pin.line for pin in self.wired.values()])
        return self


class InputLines(Protocol):
    def poll(self, now_s: float) -> list[Stimulus]: ...


@dataclass
class _Reading:
    settled: bool | None = None
    latest: bool | None = None
    since_s: float = 0.0


class Inputs:
    def __init__(self, settings: InputSettings, claim: gpio.Claim = gpio.claim) -> None:
        self._wired = settings.wired
        self._debounce_s = settings.debounce_s
        self._readings = {name: _Reading() for name in self._wired}
        biases = {pin.line: pin.bias for pin in self._wired.values()}
        self._lines = gpio.Lines(settings.chip, claim, inputs=biases)

    def read(self) -> dict[str, bool]:
        """Which inputs are active at this instant, bounce and all."""
        return {
            name: self._lines.is_high(pin.line) == (pin.active_level == "high")
            for name, pin in self._wired.items()
        }

    def poll(self, now_s: float) -> list[Stimulus]:
        """What has changed. A first reading gives the levels, but is never a button press."""
        stimuli: list[Stimulus] = []
        for name, active in self.read().items():
            reading = self._readings[name]
            if active != reading.latest:
                reading.latest, reading.since_s = active, now_s
            if active == reading.settled or now_s - reading.since_s < self._debounce_s:
                continue
            if name in _LEVELS:
                stimuli.append(_LEVELS[name](active))
            elif reading.settled is False:
                stimuli.insert(0, _BUTTONS[name])  # before the opening that it explains
            reading.settled = active
        return stimuli

    def close(self) -> None:
        self._lines.close()


_BUTTONS: dict[str, Stimulus] = {"exit": ExitPressed(), "bell": Ring()}
_LEVELS: dict[str, type[Contact | Tamper | Fire]] = {
    "contact": Contact,
    "tamper": Tamper,
    "fire": Fire,
}
