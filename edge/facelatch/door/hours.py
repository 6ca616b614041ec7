"""Weekly hours, written as in `mon-fri 08:00-18:00`, `sat,holiday 22:00-06:00` or `daily`."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
HOLIDAY = "holiday"
DAY_MIN = 24 * 60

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


def _checked(text: str) -> str:
    text = re.sub(r" ?([,-]) ?", r"\1", " ".join(text.lower().replace("–", "-").split()))
    parse(text)
    return text


Span = Annotated[str, Field(max_length=80), AfterValidator(_checked)]
Hours = Annotated[tuple[Span, ...], Field(max_length=50)]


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
