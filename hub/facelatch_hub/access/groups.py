"""A group lets its people through its doors, in its hours."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from facelatch.door.hours import Hours
from facelatch.door.settings import Settings
from facelatch_hub.assignments.assignments import note_new_rights, regranting
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import Actor, changing, differences
from facelatch_hub.common.validation import Name, check_hours, checked
from facelatch_hub.errors import Invalid, NotFound
from facelatch_hub.models import Door, Group, Role

SEPARATORS = ",;|"


class GroupDetails(Settings):
    name: Name
    doors: tuple[Name, ...] = Field((), max_length=2000)
    all_doors: bool = Field(False, description="Those added later too")
    hours: Hours | None = Field(None, description="Null is always")

    @field_validator("name")
    @classmethod
    def _fits_a_list(cls, name: str) -> str:
        if any(sign in name for sign in SEPARATORS):
            raise ValueError(f"it cannot hold any of {SEPARATORS} since those part groups in a CSV")
        return name

    @classmethod
    def of(cls, group: Group) -> "GroupDetails":
        doors = tuple(sorted(door.name for door in group.doors.all()))
        return cls(name=group.name, doors=doors, all_doors=group.all_doors, hours=group.hours)


def by_name() -> dict[str, Group]:
    """Under `key`: case does not count."""
    return {key(group.name): group for group in Group.objects.all()}


def key(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def get(name: str, as_field: str | None = None) -> Group:
    if group := by_name().get(key(name)):
        return group
    raise Invalid(missing(name), as_field) if as_field else NotFound(missing(name))


def missing(name: str) -> str:
    return f"there is no group called {name}"


def add(actor: Actor, values: Mapping[str, Any]) -> Group:
    """`values` are keys of `GroupDetails`."""
    with changing(actor, Role.ADMINISTRATOR) as site:
        group = _store(actor, "group_added", Group(), checked(GroupDetails, values))
        note_new_rights(site)
    return group


def change(actor: Actor, name: str, values: Mapping[str, Any]) -> Group:
    """Keys that `values` lacks stay as they are."""
    with changing(actor, Role.ADMINISTRATOR) as site:
        group = get(name)
        with regranting(site, group):
            _store(actor, "group_changed", group, revised(group, values))
    return group


def revised(group: Group, values: Mapping[str, Any]) -> GroupDetails:
    return checked(GroupDetails, GroupDetails.of(group).model_dump() | dict(values))


def remove(actor: Actor, name: str) -> None:
    """Its people stay, without the doors that it gave them."""
    with changing(actor, Role.ADMINISTRATOR) as site:
        group = get(name)
        was = _state(group) | {"people": group.people.count()}
        actor.record("group_removed", group.name, changes=differences(was, {}))
        restrictions.note("group", group.pk, removed=True)
        with regranting(site, group):
            group.delete()  # its id stays in their entitlements, and is never used again


def _store(actor: Actor, action: str, group: Group, details: GroupDetails) -> Group:
    if by_name().get(key(details.name), group).pk != group.pk:
        raise Invalid(f"there is already a group called {details.name}", "name")
    doors = Door.objects.in_bulk(details.doors, field_name="name")
    if unknown := [name for name in details.doors if name not in doors]:
        raise Invalid(f"there is no door called {unknown[0]}", "doors")
    check_hours(details.hours, group.hours)
    before = _state(group) if group.pk else {}
    group.name, group.all_doors, group.hours = details.name, details.all_doors, details.hours
    group.save()
    group.doors.set(doors.values())
    if changes := differences(before, _state(group)):
        actor.record(action, group.name, changes=changes)
    if before and changes.keys() & {"doors", "all_doors"}:
        restrictions.note("group", group.pk, doors=None if group.all_doors else details.doors)
    if before and "hours" in changes:
        restrictions.note("group", group.pk, hours=details.hours)
    return group


def _state(group: Group) -> dict[str, Any]:
    return GroupDetails.of(group).model_dump(mode="json")
