"""The relay of a strike or a maglock."""

from typing import Protocol

from facelatch.door import gpio
from facelatch.door.machine import Timing


class LockSettings(Timing):
    """The `[lock]` section. It is also the state machine's `Timing`."""

    chip: gpio.ChipLabel
    line: gpio.LineNumber
    """The GPIO chip's label, and the relay's line."""
    release_level: gpio.Level
    """The level that unlocks. It has no default, since a wrong guess leaves a door open."""


class Lock(Protocol):
    def set(self, released: bool) -> None:
        """Cheap enough to call on every turn of the door loop."""

    def close(self) -> None:
        """Lock, and let go of the hardware."""


class RelayLock:
    """Drives the line to `release_level` while released, and to the other level at all other times.

    The line is claimed already locked, so a start makes no pulse. Once the process is gone, only
    the pull resistor of the wiring diagram keeps it so.
    """

    def __init__(self, settings: LockSettings, claim: gpio.Claim = gpio.claim) -> None:
        self._line = settings.line
        self._release_high = settings.release_level == "high"
        self._lines = gpio.Lines(settings.chip, claim, outputs={self._line: not self._release_high})

    def set(self, released: bool) -> None:
        self._lines.drive(self._line, released == self._release_high)

    def close(self) -> None:
        try:
            self.set(False)
        finally:
            self._lines.close()
