"""When a person's access begins and ends, and when it is frozen, by the door's own calendar."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

_DAY = timedelta(1)


def _on_the_clock(given: time) -> time:
    if given.tzinfo or given.second or given.microsecond:
        raise ValueError("write the site's own time in whole minutes, such as 14:30")
    return given


TimeOfDay = Annotated[time, AfterValidator(_on_the_clock)]


class Period(NamedTuple):
    """Days include both ends. `from_time` is on the first day, and `until_time` on the last."""

    valid_from: date | None = None
    valid_until: date | None = None
    from_time: time | None = None
    until_time: time | None = None
    frozen_from: date | None = None
    frozen_until: date | None = None

    @classmethod
    def of(cls, record: object) -> "Period":
        return cls(*(getattr(record, name) for name in cls._fields))

    @property
    def first(self) -> datetime:
        return datetime.combine(self.valid_from or date.min, self.from_time or time.min)

    @property
    def last(self) -> datetime:
        return datetime.combine(self.valid_until or date.max, self.until_time or time.max)

    @property
    def begins(self) -> str:
        return _in_words(self.valid_from, self.from_time)

    @property
    def ends(self) -> str:
        return _in_words(self.valid_until, self.until_time)

    @property
    def freeze(self) -> str:
        return f"frozen from {self.frozen_from} until {self.frozen_until}" * bool(self.frozen_from)

    @property
    def is_exact(self) -> bool:
        """Whether it says more than a first and a last day."""
        return bool(self.from_time or self.until_time or self.frozen_from)

    def __str__(self) -> str:
        parts = self.begins and f"from {self.begins}", self.ends and f"until {self.ends}"
        return ", ".join(filter(None, [*parts, self.freeze]))

    def fault(self) -> tuple[str, str] | None:
        """The key that cannot be so, and why."""
        if self.from_time and not self.valid_from:
            return "from_time", "a time to begin needs a first day"
        if self.until_time and not self.valid_until:
            return "until_time", "a time to end needs a last day"
        if self.last.date() < self.first.date():
            return "valid_until", "the last day is before the first"
        if self.last <= self.first:
            return "until_time", "access would end before it begins"
        if bool(self.frozen_from) != bool(self.frozen_until):
            lacking = "frozen_until" if self.frozen_from else "frozen_from"
            return lacking, "a freeze needs both its first day and its last"
        if self.frozen_from and self.frozen_until and self.frozen_until < self.frozen_from:
            return "frozen_until", "the freeze's last day is before its first"
        return None

    def refusal(self, local: datetime) -> str | None:
        if self.has_ended(local):
            return f"access ended on {self.ends}"
        if local.replace(tzinfo=None) < self.first:
            return f"access begins on {self.begins}"
        return (
            f"access is frozen until {self.frozen_until}" if self.is_frozen(local.date()) else None
        )

    def has_ended(self, local: datetime) -> bool:
        return local.replace(tzinfo=None) >= self.last

    def is_frozen(self, day: date) -> bool:
        return (self.frozen_from or date.max) <= day <= (self.frozen_until or date.min)

    def freezes_as_long_as(self, other: "Period") -> bool:
        return all(map(self.is_frozen, filter(None, (other.frozen_from, other.frozen_until))))

    def narrowed(self, other: "Period", today: date) -> "Period":
        """It admits only when both do, from today on. Two freezes take in the days between them."""
        start, end = max(self, other, key=lambda p: p.first), min(self, other, key=lambda p: p.last)
        frozen = [each for each in (self, other) if (each.frozen_until or date.min) >= today]
        days = [day for e in frozen or [self] for day in (e.frozen_from, e.frozen_until) if day]
        freeze = min(days, default=None), max(days, default=None)
        return Period(start.valid_from, end.valid_until, start.from_time, end.until_time, *freeze)

    def in_whole_days(self) -> "Period | None":
        """The most of it that needs no time and no freeze. None if that is nothing."""
        try:
            first = self.valid_from and self.valid_from + _DAY * (self.first.time() > time.min)
            last = self.valid_until and self.valid_until - _DAY * bool(self.until_time)
            if self.frozen_from and (self.frozen_until or date.min) >= (first or date.min):
                last = min(last or date.max, self.frozen_from - _DAY)
        except OverflowError:
            return None
        return None if Period(first, last).fault() else Period(first, last)


def _in_words(day: date | None, at: time | None) -> str:
    return f"{day} at {at:%H:%M}" if at else str(day or "")
