"""Pins and a clock without hardware, for tests."""

import errno
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any


class FakePins:
    """A GPIO chip at the level of gpiod's request: `RelayLock(settings, FakePins().claim)`.

    Set `levels[line]` to work an input; one that is not set follows its bias. `history[line]`
    lists each level that an output has had, starting with the one it was claimed at.
    """

    def __init__(self) -> None:
        self.levels: dict[int, bool] = {}
        self.history: dict[int, list[bool]] = defaultdict(list)
        self.claimed: set[int] = set()

    def claim(self, chip: str, lines: Mapping[int, Any]) -> "_FakeRequest":
        if self.claimed & lines.keys():
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        self.claimed |= lines.keys()
        return _FakeRequest(self, lines)


class _FakeRequest:
    def __init__(self, chip: FakePins, lines: Mapping[int, Any]) -> None:
        self._chip, self._lines = chip, dict(lines)
        for line, settings in lines.items():
            if settings.direction.name == "OUTPUT":
                self.set_value(line, settings.output_value)

    def get_value(self, line: int) -> Any:
        from gpiod.line import Value

        high = self._chip.levels.get(line, self._lines[line].bias.name == "PULL_UP")
        return Value(int(high != self._lines[line].active_low))

    def set_value(self, line: int, value: Any) -> None:
        if self._lines[line].direction.name != "OUTPUT":
            raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))
        high = bool(value.value) != self._lines[line].active_low
        self._chip.levels[line] = high
        if self._chip.history[line][-1:] != [high]:
            self._chip.history[line].append(high)

    def release(self) -> None:
        self._chip.claimed -= self._lines.keys()
        self._lines = {}


@dataclass
class FakeClock:
    """Stands still until told otherwise. Assign to `time` to make it jump."""

    time: datetime = datetime(2027, 3, 1, 12, tzinfo=timezone.utc)
    synchronized: bool = True
    rtc_time: datetime | None = None
    elapsed_s: float = 0.0

    def advance(self, seconds: float) -> None:
        self.elapsed_s += seconds
        self.time += timedelta(seconds=seconds)
        if self.rtc_time:
            self.rtc_time += timedelta(seconds=seconds)

    def monotonic(self) -> float:
        return self.elapsed_s

    def wall(self) -> datetime:
        return self.time

    def ntp_synchronized(self) -> bool:
        return self.synchronized

    def rtc(self) -> datetime | None:
        return self.rtc_time
