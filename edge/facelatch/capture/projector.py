"""Keeps the projector on for one exposure and off for the next, by watching the pixels."""

from typing import Literal

from facelatch.capture.exposure import Inspected
from facelatch.capture.options import Options

LAPSE = 6  # so many exposures alike are no irregularity
PAUSE = 2  # exposures between switching alternation off and on, for the camera to notice
TRIES = 3
SELDOM = 120  # exposures between tries once those are spent, or while no dots can be seen

Method = Literal["firmware", "commands"]


class Projector:
    """The firmware alternates if it will. The option may not take, and may lapse while it still
    reads as set. Switching by commands always works, but each takes a few exposures."""

    def __init__(self, options: Options) -> None:
        self.method: Method = "firmware"
        self.has_alternated = False
        self.repairs = 0
        self._options = options
        self._last: Inspected | None = None
        self._alike = self._changes = self._tries = 0
        self._resume_in: int | None = None
        self._commanded = True

    @property
    def stuck_on(self) -> bool:
        """Dots that cannot be seen prove nothing: they fade in the sun, and with distance."""
        return self._tries > TRIES and self.always_dotted

    @property
    def always_dotted(self) -> bool:
        return self._tries > 0 and self._last is not None and self._last.dotted

    @property
    def can_alternate(self) -> bool:
        return self._options.span("emitter_on_off") is not None

    @property
    def alternating(self) -> bool:
        return self._changes >= 4

    def hold_on(self) -> None:
        self._options.set("emitter_on_off", 0)
        self._options.set("emitter_enabled", 1)

    def start(self, method: Method) -> None:
        """Once the camera streams, since before that it may not take."""
        self.method, self._commanded, self._resume_in = method, True, None
        self._alike = self._changes = self._tries = 0
        self.hold_on()
        if method == "firmware":
            self._options.set("emitter_on_off", 1)

    def see(self, new: Inspected) -> None:
        last, self._last = self._last, new
        self._alike += 1
        if self._resume_in:
            self._resume_in -= 1
        if last is None:
            return
        if new.dotted != last.dotted:
            self._alike, self._changes, self._tries = 1, self._changes + 1, 0
        elif new.head and not (last.head or new.dotted):  # now there is something to show dots
            self._tries = 0
        self.has_alternated |= self.alternating and self.method == "firmware"

    def steer(self) -> None:
        """After the newest exposure has been seen."""
        if self._last is None:
            return
        lapsed = self._alike >= (LAPSE if self._tries <= TRIES else SELDOM)
        if lapsed:
            self.repairs += self.alternating
            self._alike, self._changes, self._tries = -PAUSE, 0, self._tries + 1
        if self.method == "commands":
            if lapsed or self._last.dotted == self._commanded:
                # With no dots in sight it stays on, for whoever comes.
                self._commanded = not self._last.dotted
                self._options.set("emitter_enabled", self._commanded)
        elif lapsed:
            self.hold_on()
            self._resume_in = PAUSE
        elif self._resume_in == 0:
            self._resume_in = None
            self._options.set("emitter_on_off", 1)
