"""Whether one value of a setting admits no more than another. Pure.

A door's limits on its hub and the hub's review both decide by this what counts as narrowing.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from facelatch.door.hours import minutes

_MODES = ("card-and-face", "face", "face-or-card")  # strictest first
_PASSBACK = ("hard", "soft", "off")


def hours_within(hours: Iterable[str] | None, outer: Iterable[str] | None) -> bool:
    """None is always."""
    return not minutes(hours) & ~minutes(outer)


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
