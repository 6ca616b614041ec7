"""Lights and buzzer. Each cue has its own rhythm too, for those who cannot tell red from green.

signals.show("denied", now_s)     # when something happens
signals.update(door)              # on every turn of the door loop
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import model_validator

from facelatch.door import gpio
from facelatch.door.machine import NEVER, DoorState
from facelatch.door.settings import Settings

Cue = Literal["granted", "denied", "retry", "waiting", "scanned"]
"""`waiting` follows a card that still needs its holder's face, and asks for a scan's next pose."""

Colour = Literal["green", "red", "amber"]  # amber is both lamps


@dataclass(frozen=True)
class Pattern:
    """Light and buzzer go on and off together, `count` times."""

    colour: Colour
    on_s: float
    off_s: float
    count: int

    @property
    def length_s(self) -> float:
        return (self.on_s + self.off_s) * self.count

    def is_on(self, elapsed_s: float) -> bool:
        return elapsed_s % (self.on_s + self.off_s) < self.on_s


PATTERNS: dict[Cue, Pattern] = {
    "granted": Pattern("green", 0.6, 0, 1),
    "denied": Pattern("red", 0.2, 0.1, 4),
    "retry": Pattern("amber", 0.1, 0.3, 2),
    "waiting": Pattern("amber", 0.1, 0, 1),
    "scanned": Pattern("green", 0.15, 0.15, 3),
}
ALARM = Pattern("red", 0.5, 0.5, 1)  # repeated while the door is forced or held open


def resting_colour(door: DoorState) -> Colour | None:
    """The light between cues."""
    if door.released:
        return "green"
    if door.card_holder:
        return "amber"
    return "red" if door.lockdown else None


class SignalSettings(Settings):
    """The `[signals]` section."""

    chip: gpio.ChipLabel
    green: gpio.LineNumber | None = None
    red: gpio.LineNumber | None = None
    buzzer: gpio.LineNumber | None = None
    """The GPIO chip's label, and the lines that are wired."""
    on_level: gpio.Level
    """The level that switches them on."""

    @property
    def wired(self) -> dict[str, int]:
        lines = {"green": self.green, "red": self.red, "buzzer": self.buzzer}
        return {name: line for name, line in lines.items() if line is not None}

    @model_validator(mode="after")
    def _lines_differ(self) -> "SignalSettings":
        gpio.refuse_shared_lines(list(self.wired.values()))
        return self


class Signals:
    def __init__(self, settings: SignalSettings, claim: gpio.Claim = gpio.claim) -> None:
        self._wired = settings.wired
        self._on_high = settings.on_level == "high"
        self._pattern, self._since_s = ALARM, NEVER
        dark = dict.fromkeys(self._wired.values(), not self._on_high)
        self._lines = gpio.Lines(settings.chip, claim, outputs=dark)

    def show(self, cue: Cue, now_s: float) -> None:
        self._pattern, self._since_s = PATTERNS[cue], now_s

    def update(self, door: DoorState) -> None:
        elapsed_s = max(0, door.now_s - self._since_s)
        if elapsed_s < self._pattern.length_s:
            self._play(self._pattern, elapsed_s)
        elif door.forced_open or door.held_open:
            self._play(ALARM, door.now_s)
        else:
            self._drive(resting_colour(door), buzzer=False)

    def _play(self, pattern: Pattern, elapsed_s: float) -> None:
        on = pattern.is_on(elapsed_s)
        self._drive(pattern.colour if on else None, buzzer=on)

    def _drive(self, colour: Colour | None, *, buzzer: bool) -> None:
        for name, line in self._wired.items():
            on = buzzer if name == "buzzer" else colour in (name, "amber")
            self._lines.drive(line, on == self._on_high)

    def close(self) -> None:
        try:
            self._drive(None, buzzer=False)
        finally:
            self._lines.close()
