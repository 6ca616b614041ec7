"""The time, and whether to believe it.

A board without a battery boots into the past, so the wall clock is trusted only once NTP or a
battery-backed RTC vouches for it. The door's own timers use `Clock.monotonic` and need neither.

    clock = TrustedClock(SystemClock(settings))
    clock.now()       # None while untrusted; `clock.problem` then says why
"""

import ctypes
import threading
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Protocol

from pydantic import Field

from facelatch.door.settings import Settings

EARLIEST = datetime(2026, 1, 1, tzinfo=timezone.utc)  # older than this software: a flat battery
JUMP_S = 10
DOUBT_S = 60  # after a jump, time for NTP to notice and disown the clock
ASK_EVERY_S = 1  # reading an RTC is a bus transaction

_TIME_ERROR = 5  # <sys/timex.h>: the clock is not synchronised


class ClockSettings(Settings):
    """The `[clock]` section."""

    battery_rtc: str | None = Field(None, pattern=r"^rtc[0-9]{1,2}$")
    """The clock that has a battery, such as `"rtc0"`. The kernel cannot tell."""


class Clock(Protocol):
    def monotonic(self) -> float: ...

    def wall(self) -> datetime:
        """UTC, right or wrong."""

    def ntp_synchronized(self) -> bool: ...

    def rtc(self) -> datetime | None:
        """What the battery-backed clock says, if there is one and it answers."""


class SystemClock:
    def __init__(self, settings: ClockSettings, rtcs: Path = Path("/sys/class/rtc")) -> None:
        self._rtc = rtcs / settings.battery_rtc if settings.battery_rtc else None

    def monotonic(self) -> float:
        return time.monotonic()

    def wall(self) -> datetime:
        return datetime.now(timezone.utc)

    def ntp_synchronized(self) -> bool:
        """Asks the kernel, so any NTP client will do. A zeroed `struct timex` changes nothing."""
        state: int = ctypes.CDLL(None).ntp_adjtime(ctypes.create_string_buffer(512))
        return 0 <= state < _TIME_ERROR

    def rtc(self) -> datetime | None:
        if self._rtc is None:
            return None
        try:
            seconds = int((self._rtc / "since_epoch").read_text("ascii"))
        except OSError:  # missing, or it lost power and knows it
            return None
        return datetime.fromtimestamp(seconds, timezone.utc)


class TrustedClock:
    """Trust, once given, lasts through a network outage and ends with a jump. Thread-safe."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._turn = threading.Lock()
        self._offset_s: float | None = None  # wall minus monotonic; None while untrusted
        self._ask_at_s = clock.monotonic()
        self._doubt = "neither NTP nor a battery-backed clock has confirmed the time"

    def now(self) -> datetime | None:
        with self._turn:
            monotonic_s, wall = self._clock.monotonic(), self._clock.wall()
            offset_s = wall.timestamp() - monotonic_s
            if self._offset_s is None:
                if monotonic_s < self._ask_at_s:
                    return None
                self._ask_at_s = monotonic_s + ASK_EVERY_S
                if not self._vouched_for(wall):
                    return None
            elif abs(jump_s := offset_s - self._offset_s) > JUMP_S:
                self._doubt = f"the clock jumped by {jump_s:+,.0f} s and is not yet confirmed"
                self._offset_s, self._ask_at_s = None, monotonic_s + DOUBT_S
                return None
            self._offset_s = offset_s
            return wall

    @property
    def problem(self) -> str | None:
        """Why the clock is not trusted, or None if it is."""
        return None if self.now() else self._doubt

    def _vouched_for(self, wall: datetime) -> bool:
        if wall < EARLIEST:
            return False
        if self._clock.ntp_synchronized():
            return True
        # With a flat battery the system resumes from its last shutdown: plausible, but wrong.
        rtc = self._clock.rtc()
        return rtc is not None and abs((wall - rtc).total_seconds()) <= JUMP_S
