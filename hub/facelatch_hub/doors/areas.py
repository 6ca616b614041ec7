"""Areas, and which door leads from which to which."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.db.models import BigIntegerField, Case, F, Q, When
from pydantic import Field

from facelatch.door.passback import PassbackMode
from facelatch.door.settings import Settings
from facelatch_hub.assignments.assignments import wake
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import Actor, changing, differences
from facelatch_hub.common.validation import Name, checked, storable
from facelatch_hub.doors import doors
from facelatch_hub.errors import Invalid, NotFound
from facelatch_hub.models import Area, Door, Presence, Role, Sides

OFF_SITE = "outside"
RULES = {"anti_passback": "anti_passback", "reset_s": "passback_reset_s"}  # and a door's names


class AreaDetails(Settings):
    name: Name
    anti_passback: PassbackMode = "off"
    reset_s: float = Field(
        12 * 3600, ge=1, le=7 * 24 * 3600, description="After which someone may go in again"
    )

    @classmethod
    def of(cls, area: Area) -> "AreaDetails":
        return cls.model_validate(area, from_attributes=True)


def get(name: str) -> Area:
    key = storable(name).strip().casefold()
    if area := next((each for each in Area.objects.all() if each.name.casefold() == key), None):
        return area
    raise NotFound(f"there is no area called {name}")


def add(actor: Actor, values: Mapping[str, Any]) -> Area:
    with changing(actor, Role.ADMINISTRATOR):
        details = checked(AreaDetails, values)
        actor.record("area_added", details.name, changes=differences({}, details.model_dump()))
        return _store(Area(), details)


def change(actor: Actor, name: str, values: Mapping[str, Any]) -> Area:
    """Keys that `values` lacks stay as they are."""
    with changing(actor, Role.ADMINISTRATOR):
        area = get(name)
        before = AreaDetails.of(area).model_dump()
        after = checked(AreaDetails, before | dict(values))
        if changes := differences(before, after.model_dump()):
            _store(area, after)
            restrictions.note("area", area.pk, **_rules(area))
            actor.record("area_changed", area.name, changes=changes)
            wake(Door.objects.filter(sides__inner=area))
    return area


def remove(actor: Actor, name: str) -> None:
    with changing(actor, Role.ADMINISTRATOR):
        area = get(name)
        if sides := Sides.objects.filter(Q(inner=area) | Q(outer=area)).first():
            raise Invalid(f"the door {sides.door} leads to or from {area}: change that first")
        actor.record("area_removed", area.name)
        area.delete()


def connect(actor: Actor, door_name: str, outer: str | None, inner: str | None) -> Door:
    """An `outer` of None is off site. With no `inner`, the door moves nobody."""
    with changing(actor, Role.ADMINISTRATOR):
        door, outer = doors.get(door_name), None if (outer or "").lower() == OFF_SITE else outer
        before = sides_of(door)
        if inner is None:
            Sides.objects.filter(door=door).delete()
        else:
            areas = {"outer": get(outer) if outer else None, "inner": get(inner)}
            if areas["outer"] == areas["inner"]:
                raise Invalid("a door leads from one area to another", "inner")
            was = Sides.objects.filter(door=door).first()
            now, _ = Sides.objects.update_or_create(door=door, defaults=areas)
            if was:
                _move_people(was, now)
        if (after := sides_of(door)) != before:
            changes = {"from": [before[0], after[0]], "to": [before[1], after[1]]}
            actor.record("door_connected", door=door, changes=changes)
            wake(Door.objects.filter(pk=door.pk))
    return door


def _move_people(was: Sides, now: Sides) -> None:
    """Whoever last passed this door is on the same side of it. Nobody comes off the muster list."""
    moves = {was.inner_id: now.inner_id, was.outer_id: now.outer_id}
    cases = [When(area=old, then=new) for old, new in moves.items() if old and new]
    moved = Case(*cases, default=F("area"), output_field=BigIntegerField())
    Presence.objects.filter(door=now.door_id).update(area=moved)


def sides_of(door: Door) -> tuple[str | None, str | None]:
    """The names of its outer and inner areas."""
    found = Sides.objects.filter(door=door).values_list("outer__name", "inner__name")
    return found.first() or (None, None)


def behind(area_id: int, outer_id: int | None = None) -> set[int]:
    """This area, and all that lie further in, short of `outer_id`."""
    inward = defaultdict(list)
    for outer, inner in Sides.objects.values_list("outer", "inner"):
        inward[outer].append(inner)
    found, waiting = set(), [area_id]
    while waiting:
        if (each := waiting.pop()) not in found and each != outer_id:
            found.add(each)
            waiting += inward[each]
    return found


def passback_rules(door: Door) -> dict[str, Any]:
    """Keys of the door's `Rules`: those of the area that it leads into."""
    try:
        sides = door.sides
    except Sides.DoesNotExist:
        return {}
    return _rules(sides.inner)


def _rules(area: Area) -> dict[str, Any]:
    return {name: getattr(area, key) for key, name in RULES.items()}


def _store(area: Area, details: AreaDetails) -> Area:
    others = Area.objects.exclude(pk=area.pk).values_list("name", flat=True)
    if details.name.casefold() in (OFF_SITE, "none", *map(str.casefold, others)):
        raise Invalid(f"the name {details.name} is taken", "name")
    area.name, area.reset_s = details.name, details.reset_s
    area.anti_passback = details.anti_passback
    area.save()
    return area
