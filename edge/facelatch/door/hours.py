"""Weekly hours, written as in `mon-fri 08:00-18:00`, `sat,holiday 22:00-06:00` or `daily`."""

import re
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import groupby
from typing import Annotated

from pydantic import AfterValidator, Field

from facelatch.door import hours_text
from facelatch.door.hours_text import DAY_MIN as DAY_MIN
from facelatch.door.hours_text import HOLIDAY as HOLIDAY
from facelatch.door.hours_text import WEEK as WEEK

MAX_SPANS = 50

# All that decides whether a minute is within some hours: what yesterday was, and what today is.
_DAY_PAIRS = (
    *((WEEK[number - 1], day) for number, day in enumerate(WEEK)),
    (HOLIDAY, HOLIDAY),
    *((HOLIDAY, day) for day in WEEK),
    *((day, HOLIDAY) for day in WEEK),
)
_WHOLE_DAY = (1 << DAY_MIN) - 1
_SYNTAX = re.compile(r"([a-z,-]+)(?: (\d\d?):([0-5]\d)-(\d\d?):([0-5]\d))?", re.ASCII)


@dataclass(frozen=True)
class Period:
    days: frozenset[str]
    start_min: int
    end_min: int  # past DAY_MIN when it runs overnight


def parse(text: str) -> Period:
    match = _SYNTAX.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is not hours such as 'mon-fri 08:00-18:00'")
    days = frozenset(day for part in match[1].split(",") for day in _days(part))
    if match[2] is None:
        return Period(days, 0, DAY_MIN)
    start, end = int(match[2]) * 60 + int(match[3]), int(match[4]) * 60 + int(match[5])
    if start >= DAY_MIN or end > DAY_MIN or start == end:
        raise ValueError(f"{text!r} needs two different times from 00:00 to 24:00")
    return Period(days, start, end if end > start else end + DAY_MIN)


def _days(part: str) -> list[str]:
    if part == "daily":
        return [*WEEK, HOLIDAY]
    if part in (*WEEK, HOLIDAY):
        return [part]
    first, _, last = part.partition("-")
    if first not in WEEK or last not in WEEK:
        raise ValueError(f"{part!r} is not a day: use mon to sun, 'holiday' or 'daily'")
    length = (WEEK.index(last) - WEEK.index(first)) % 7 + 1
    return [WEEK[(WEEK.index(first) + step) % 7] for step in range(length)]


def _spans(text: str) -> list[str]:
    """Text that is already a span keeps its spelling, which a door's fingerprints depend on."""
    span = re.sub(r" ?([,-]) ?", r"\1", " ".join(text.lower().replace("–", "-").split()))
    try:
        parse(span)
    except ValueError:
        return hours_text.spans(text)
    return [span]


def _read(texts: tuple[str, ...]) -> tuple[str, ...]:
    spans = tuple(span for text in texts for span in _spans(text))
    if len(spans) > MAX_SPANS:
        raise ValueError(f"there are more than {MAX_SPANS} spans of hours")
    return spans


_Text = Annotated[str, Field(max_length=200)]
Hours = Annotated[tuple[_Text, ...], Field(max_length=MAX_SPANS), AfterValidator(_read)]


def refuse_ambiguous(typed: Iterable[str] | None, stored: Collection[str] | None = None) -> None:
    """For hours from a person. A stored `9:00-5:00` runs overnight, and goes on doing so."""
    for span in typed or ():
        if span not in (stored or ()):
            hours_text.spans(span)


def within(hours: Iterable[str], local: datetime, holidays: Container[date]) -> bool:
    """Whether the wall clock at `local` is within `hours`.

    A holiday is not its weekday. An overnight span belongs to the day on which it starts. When
    the clocks change, an hour that repeats counts both times, and one that is skipped is lost.
    """
    minute = local.hour * 60 + local.minute
    for span in map(parse, hours):
        for days_ago in (0, 1):
            began = local.date() - timedelta(days_ago)
            day = HOLIDAY if began in holidays else WEEK[began.weekday()]
            if day in span.days and span.start_min <= minute + days_ago * DAY_MIN < span.end_min:
                return True
    return False


def minutes(hours: Iterable[str] | None) -> int:
    """As a set, with a bit for each minute of each kind of day. None is always."""
    return _minutes(("daily",) if hours is None else tuple(hours))


@lru_cache(1024)
def _minutes(hours: tuple[str, ...]) -> int:
    found = 0
    for span in map(parse, hours):
        bits = (1 << span.end_min) - (1 << span.start_min)
        for number, (yesterday, today) in enumerate(_DAY_PAIRS):
            own = bits & _WHOLE_DAY if today in span.days else 0
            found |= (own | (bits >> DAY_MIN if yesterday in span.days else 0)) << number * DAY_MIN
    return found


def among(some_minutes: int, local: datetime, holidays: Container[date]) -> bool:
    """As `within`, for such a set."""
    days = local.date() - timedelta(1), local.date()
    yesterday, today = (HOLIDAY if day in holidays else WEEK[day.weekday()] for day in days)
    first = _DAY_PAIRS.index((yesterday, today)) * DAY_MIN
    return bool(some_minutes >> first + local.hour * 60 + local.minute & 1)


def spans_of(some_minutes: int) -> list[str]:
    """For a person to read. Minutes that count only next to a holiday are left out."""
    days_of: dict[tuple[int, int], list[str]] = {}
    for number, day in enumerate((*WEEK, HOLIDAY)):
        bits = f"{some_minutes >> number * DAY_MIN & _WHOLE_DAY:0{DAY_MIN}b}"[::-1]
        for run in re.finditer("1+", bits):
            days_of.setdefault(run.span(), []).append(day)
    return [
        _day_range(days)
        + f" {start // 60:02}:{start % 60:02}-{end // 60:02}:{end % 60:02}"
        * (end - start < DAY_MIN)
        for (start, end), days in days_of.items()
    ]


def _day_range(days: list[str]) -> str:
    if len(days) > len(WEEK):
        return "daily"
    runs = [list(run) for chosen, run in groupby(WEEK, days.__contains__) if chosen]
    parts = [f"{run[0]}-{run[-1]}" if run[2:] else ",".join(run) for run in runs]
    return ",".join(parts + [HOLIDAY] * (HOLIDAY in days))
