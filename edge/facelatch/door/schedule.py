"""Whether the hold-open hours release the lock now."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, ValidationError

from facelatch.door.flags import Flag
from facelatch.door.rules import Rules
from facelatch.home import Home

ENDLESS = timedelta(8)  # hours with no break for longer than a week have none
MINUTE = timedelta(minutes=1)
FIRST, LAST = (each.replace(tzinfo=timezone.utc) for each in (datetime.min, datetime.max))


class Ending(BaseModel):
    """The content of the flag. Without a time, the first trusted one counts."""

    v: Literal[1] = 1
    at: AwareDatetime | None = None


class _Plan(NamedTuple):
    calendars: Sequence[Rules]
    ended: tuple[datetime, datetime] | None  # the stretch of hours that someone has ended

    def due(self, now: datetime | None) -> bool:
        if now is None or (self.ended and self.ended[0] <= now < self.ended[1]):
            return False
        return _scheduled(self.calendars, now)


class HoldSchedule:
    """The door loop asks `is_open`, which never waits. The other methods may, for the disk."""

    def __init__(self, home: Home, rules: Rules) -> None:
        self._flag = Flag(home, "hold-ended")
        self._turn = threading.Lock()
        self._ending = self._read() if self._flag.is_set() else None
        self._journalled = False
        self._replan([rules])

    def is_open(self, now: datetime | None) -> bool:
        return self._journalled and self._plan.due(now)

    def is_suspended(self, now: datetime | None) -> bool:
        plan = self._plan
        return now is not None and _scheduled(plan.calendars, now) and not plan.due(now)

    def configure(self, calendars: Sequence[Rules]) -> None:
        """The door is held open only while all of them say so; with none, never."""
        with self._turn:
            self._replan(calendars)

    def end(self, now: datetime | None) -> None:
        """Until the hours next begin, whatever restarts or clock steps come between."""
        with self._turn:
            self._ending = Ending(at=now)
            self._replan(self._plan.calendars)
            self._flag.set(self._ending.model_dump_json())

    def resume(self) -> None:
        with self._turn:
            self._flag.clear()
            self._ending = None
            self._replan(self._plan.calendars)

    def tend(self, now: datetime | None, journal: Callable[[], bool], *, healthy: bool) -> None:
        """A hold begins only once `journal` has recorded it, and lasts while that is `healthy`."""
        with self._turn, suppress(OSError):
            if now and self._ending and self._ending.at is None:
                self._ending = Ending(at=now)
                self._replan(self._plan.calendars)
                self._flag.set(self._ending.model_dump_json())
            if self._ending and self._plan.calendars and self._plan.ended is None:
                self._ending = None  # or it would end hours that are set later
                self._flag.clear()
        self._journalled = healthy and self._plan.due(now) and (self._journalled or journal())

    def _read(self) -> Ending:
        try:
            return Ending.model_validate_json(self._flag.path.read_bytes())
        except (OSError, ValidationError):
            return Ending()

    def _replan(self, calendars: Sequence[Rules]) -> None:
        ended = None
        if self._ending and self._ending.at is None:
            ended = FIRST, LAST
        elif self._ending and self._ending.at and _scheduled(calendars, self._ending.at):
            at = self._ending.at.replace(second=0, microsecond=0)
            ended = _edge(calendars, at, -MINUTE) or FIRST, _edge(calendars, at, MINUTE) or LAST
        self._plan = _Plan(calendars, ended)


def _scheduled(calendars: Sequence[Rules], moment: datetime) -> bool:
    return bool(calendars) and all(rules.scheduled_open(moment) for rules in calendars)


def _edge(calendars: Sequence[Rules], inside: datetime, step: timedelta) -> datetime | None:
    """The nearest minute in that direction that is outside the hours."""
    moments = (inside + count * step for count in range(ENDLESS // MINUTE))
    return next((moment for moment in moments if not _scheduled(calendars, moment)), None)
