"""A lock, inputs, readers and a clock that need no hardware. Any thread may work them."""

import time
from collections import deque
from datetime import datetime, timedelta, timezone

from facelatch.door.machine import Contact, Stimulus
from facelatch.door.readers import Direction, Read
from facelatch.door.signals import Cue

HISTORY = 1000


class SimulatedLock:
    """`history` lists its latest states: True is released."""

    def __init__(self) -> None:
        self.history = [False]

    def set(self, released: bool) -> None:
        if released != self.history[-1]:
            self.history = [*self.history[-HISTORY:], released]

    def close(self) -> None:
        self.set(False)


class SimulatedInputs:
    """The door starts closed."""

    def __init__(self) -> None:
        self.waiting: deque[Stimulus] = deque([Contact(open=False)])

    def poll(self, now_s: float) -> list[Stimulus]:
        return [self.waiting.popleft() for _ in range(len(self.waiting))]


class SimulatedReaders:
    """A reader with a keypad on each side. `cue` is what one showed last, of `cues` in all."""

    problem, tamper = None, False

    def __init__(self) -> None:
        self.waiting: deque[Read] = deque()
        self.cue: Cue | None = None
        self.cues = 0

    def poll(self) -> list[Read]:
        return [self.waiting.popleft() for _ in range(len(self.waiting))]

    def show(self, cue: Cue, direction: Direction = "in") -> None:
        self.cue = cue
        self.cues += 1

    def close(self) -> None:
        pass


class SimulatedClock:
    """Runs from `start` and can be put forward. It is trusted: a desk may have no NTP to ask."""

    def __init__(self, start: datetime | None = None, *, running: bool = True) -> None:
        self._start = (start or datetime.now(timezone.utc)).astimezone(timezone.utc)
        self._started_s = time.monotonic() if running else None
        self._skipped_s = 0.0

    def advance(self, seconds: float) -> None:
        self._skipped_s += seconds

    def monotonic(self) -> float:
        run_s = 0 if self._started_s is None else time.monotonic() - self._started_s
        return run_s + self._skipped_s

    def wall(self) -> datetime:
        return self._start + timedelta(seconds=self.monotonic())

    def ntp_synchronized(self) -> bool:
        return True

    def rtc(self) -> datetime | None:
        return None
