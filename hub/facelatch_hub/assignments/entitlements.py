"""What a person's groups add up to: which doors, in which hours.

People are stored with their entitlement, and not with the doors that it gives. So adding a door
or editing a group rewrites nobody.
"""

import json
from collections import defaultdict
from collections.abc import Iterable

from facelatch_hub.assignments import door_sets
from facelatch_hub.models import Door, Group

Hours = tuple[str, ...] | None
"""None is always."""

Doors = dict[Hours, int]
"""A set of doors (see `door_sets`) for each set of hours. No door is in two."""


def of(group_ids: Iterable[int], own_hours: Iterable[str] | None) -> str:
    """The same text for all who have the same groups and the same hours of their own."""
    return json.dumps([sorted(group_ids), _hours(own_hours)], separators=(",", ":"))


class Rights:
    """The doors and hours of every group, as they were when this was made."""

    def __init__(self) -> None:
        self.all_doors = door_sets.of(Door.objects.values_list("pk", flat=True))
        listed = defaultdict[int, int](int)
        for group_id, door_id in Group.doors.through.objects.values_list("group_id", "door_id"):
            listed[group_id] |= 1 << door_id
        self._groups = {
            group_id: (self.all_doors if everywhere else listed[group_id], _hours(hours))
            for group_id, everywhere, hours in Group.objects.values_list("pk", "all_doors", "hours")
        }
        self._known: dict[str, Doors] = {}

    def given_by(self, entitlement: str) -> Doors:
        if entitlement not in self._known:
            group_ids, own_hours = json.loads(entitlement)
            by_hours = defaultdict[Hours, int](int)
            for doors, hours in filter(None, map(self._groups.get, group_ids)):
                by_hours[hours if own_hours is None else tuple(own_hours)] |= doors
            self._known[entitlement] = _added_up(by_hours)
        return self._known[entitlement]

    def suppose(self, group_id: int, doors: int, hours: Hours) -> None:
        self._groups[group_id], self._known = (doors, hours), {}

    def hours_at(self, entitlement: str, door_id: int) -> list[Hours]:
        """One item, or none where it does not give that door."""
        given = self.given_by(entitlement)
        return [hours for hours, doors in given.items() if doors >> door_id & 1]


def _added_up(by_hours: dict[Hours, int]) -> Doors:
    """Where groups share a door, their hours add up."""
    so_far: Doors = {}
    for hours, doors in by_hours.items():
        parts, rest = [], doors
        for earlier, theirs in so_far.items():
            both = None if hours is None or earlier is None else (*earlier, *hours)
            parts += [(earlier, theirs & ~doors), (both, theirs & doors)]
            rest &= ~theirs
        so_far = defaultdict(int)
        for spans, some in (*parts, (hours, rest)):
            if some:
                so_far[None if spans is None else tuple(sorted(set(spans)))] |= some
    return dict(so_far)


def _hours(stored: Iterable[str] | None) -> Hours:
    return None if stored is None else tuple(stored)
