"""Whether one setting, or one person's rules, admits no more than another. Pure.

A door's limits on its hub and the hub's review both decide by this what counts as narrowing.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

from facelatch.door.access import Access
from facelatch.door.hours import parse

_MODES = ("card-and-face", "face", "face-or-card")  # strictest first
_PASSBACK = ("hard", "soft", "off")


def hours_within(hours: Iterable[str] | None, outer: Iterable[str] | None) -> bool:
    """None is always. A span is compared with those that start on its own day."""
    if outer is None:
        return True
    inside, outside = _minutes(["daily"] if hours is None else hours), _minutes(outer)
    return all(minutes <= outside[day] for day, minutes in inside.items())


_NO_LOOSER: dict[str, Callable[[Any, Any], bool]] = {
    "mode": lambda new, old: _MODES.index(new) <= _MODES.index(old),
    "require_pin": operator.ge,
    "anti_passback": lambda new, old: _PASSBACK.index(new) <= _PASSBACK.index(old),
    "passback_reset_s": operator.ge,
    "require_consent": operator.ge,
    "hold_open": hours_within,
    "stranger_chance": operator.le,
    "release_s": operator.le,
    "longer_release_s": operator.le,
    "held_open_s": operator.le,
}


def no_looser(key: str, new: Any, old: Any) -> bool:
    """A setting with no order, such as the time zone, may widen access by any change."""
    return _NO_LOOSER[key](new, old) if key in _NO_LOOSER else bool(new == old)


def limits_kept(new: Access, old: Access) -> bool:
    """Whether `new` admits someone only on the days and in the hours that `old` does."""
    return (
        new.enabled <= old.enabled
        and new.card_only <= old.card_only
        and (new.valid_from or date.min) >= (old.valid_from or date.min)
        and (new.valid_until or date.max) <= (old.valid_until or date.max)
        and hours_within(new.hours, old.hours)
    )


def _minutes(hours: Iterable[str]) -> dict[str, set[int]]:
    by_day = defaultdict[str, set[int]](set)
    for span in map(parse, hours):
        for day in span.days:
            by_day[day].update(range(span.start_min, span.end_min))
    return by_day
