"""In which ways a change to a person's details gives them more access."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import lru_cache, reduce
from operator import or_

from facelatch.door.hours import DAY_MIN, HOLIDAY, WEEK, parse
from facelatch_hub.access import groups
from facelatch_hub.models import Group
from facelatch_hub.people.person_details import Details


def widenings(before: Details, after: Details, known: Mapping[str, Group]) -> Iterator[str]:
    def hours_in_groups(details: Details) -> list[int]:
        theirs = [known[groups.key(name)].hours for name in details.groups] or [None]
        return [
            _minutes(_tupled(each) if details.hours is None else details.hours) for each in theirs
        ]

    if not before.enabled:
        yield "switched on"
    if set(after.groups) - set(before.groups):
        yield "another group"
    if (after.valid_from or date.min) < (before.valid_from or date.min):
        yield "an earlier first day"
    if (after.valid_until or date.max) > (before.valid_until or date.max):
        yield "a later last day"
    if after.hours != before.hours and any(
        new & ~old for new in hours_in_groups(after) for old in hours_in_groups(before)
    ):
        yield "more hours"
    if set(after.cards) - set(before.cards):
        yield "another card"
    if after.card_only and not before.card_only:
        yield "their card alone is enough"


def same_times(one: Iterable[str] | None, other: Iterable[str] | None) -> bool:
    """However the hours are spelt. None is always."""
    return _minutes(_tupled(one)) == _minutes(_tupled(other))


def _tupled(hours: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if hours is None else tuple(hours)


@lru_cache(1024)
def _minutes(hours: tuple[str, ...] | None) -> int:
    """One bit for each minute, with two days' worth for each day on which a span can begin."""
    if hours is None:
        return -1
    bits = (
        ((1 << period.end_min) - (1 << period.start_min)) << (2 * DAY_MIN * number)
        for period in map(parse, hours)
        for number, day in enumerate((*WEEK, HOLIDAY))
        if day in period.days
    )
    return reduce(or_, bits, 0)
