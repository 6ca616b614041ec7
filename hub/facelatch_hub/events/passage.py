"""Who is inside: for the muster list, and for anti-passback."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field

from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.doors import areas
from facelatch_hub.models import Door, Event, Person, Presence, Role, Sides
from facelatch_hub.people import people

UNUSED = "grant_unused"
IN_FLIGHT = 10  # entries that a door sends at a time
LATEST_EVENTS = 50  # enough to see past a run of grants for which the door never opened


class Present(BaseModel):
    person_id: UUID
    name: str
    employee_number: str | None
    area: str
    since: datetime
    door: str | None


class Muster(BaseModel):
    people: list[Present]
    unheard_doors: list[str] = Field(description="Passages at these may be missing")


def muster(area: str | None = None) -> Muster:
    present = [
        Present(
            person_id=each.person_id,
            name=each.person.name,
            employee_number=each.person.employee_number,
            area=str(each.area),
            since=each.since,
            door=each.door.name if each.door else None,
        )
        for each in inside(area)
    ]
    return Muster(people=present, unheard_doors=[door.name for door in unheard_doors()])


def unheard_doors() -> list[Door]:
    """Those between areas that are offline, or still sending what happened while they were."""
    serving = Door.objects.filter(sides__isnull=False, board__joined__isnull=False)
    return [door for door in serving.select_related("board").order_by("name") if not _heard(door)]


def _heard(door: Door) -> bool:
    report = door.board.latest if door.board and door.board.online else None
    return report is not None and report.status.backlog < IN_FLIGHT


def inside(area: str | None = None) -> QuerySet[Presence]:
    """Everyone on site, or in this area and those behind it, by area and name.

    Anti-passback's reset takes nobody off this list.
    """
    found = Presence.objects.exclude(area=None).select_related("person", "area", "door")
    if area:
        found = found.filter(area__in=areas.behind(areas.get(area).pk))
    return found.order_by("area__name", "person__name_key", "person_id")


def forgive(actor: Actor, person_id: UUID | str | None = None, area: str | None = None) -> int:
    """Let them go in again. They stay on the muster list. Returns how many were inside."""
    with changing(actor, Role.OPERATOR):
        return _mark(actor, "passback_forgiven", person_id, area, {"forgiven": timezone.now()})


def sign_out(actor: Actor, person_id: UUID | str | None = None, area: str | None = None) -> int:
    """For those who left without a reader seeing it. Returns how many were inside."""
    with changing(actor, Role.OPERATOR):
        now = timezone.now()
        gone = {"area": None, "door": None, "since": now, "signed_out": now}
        return _mark(actor, "signed_out", person_id, area, gone)


def _mark(
    actor: Actor,
    action: str,
    person_id: UUID | str | None,
    area: str | None,
    values: Mapping[str, object],
) -> int:
    person = people.get(person_id).id if person_id else None
    chosen = inside(area).filter(person=person) if person else inside(area)
    if count := chosen.update(**values):
        actor.record(action, "" if person else f"{count} in {area or 'the site'}", person=person)
    return count


def movers(events: Iterable[Event]) -> set[UUID]:
    """Those whom these events may have taken from one area to another."""
    moves = [e for e in events if e.result == Event.Result.GRANTED or e.what == UNUSED]
    sided = set(Sides.objects.values_list("door", flat=True)) if moves else set()
    return {event.person_id for event in moves if event.person_id and event.door_id in sided}


def locate(person_ids: Iterable[UUID]) -> None:
    """Within `changing`. From the stored log, so entries may come late, twice or out of order."""
    sides = Sides.objects.in_bulk()
    for person_id in Person.objects.filter(pk__in=person_ids).values_list("pk", flat=True):
        presence = Presence.objects.filter(pk=person_id).first() or Presence(person_id=person_id)
        event = _last_passage(person_id, sides)
        if event is None or (presence.signed_out and _when(event) <= presence.signed_out):
            presence.area_id = presence.door_id = None
            presence.since = presence.signed_out or timezone.now()
        else:
            passed = sides[event.door_id]
            presence.area_id = passed.outer_id if event.direction == "out" else passed.inner_id
            presence.door_id, presence.since = event.door_id, _when(event)
        presence.save()


def _last_passage(person_id: UUID, door_ids: Iterable[int]) -> Event | None:
    moves = Q(result=Event.Result.GRANTED) | Q(what=UNUSED)
    latest = Event.objects.filter(moves, person=person_id, door__in=door_ids)
    events = latest.order_by("-time", "-pk")[:LATEST_EVENTS]
    unused = Counter[int]()
    for event in sorted(events, key=lambda each: (_when(each), each.seq), reverse=True):
        if event.what == UNUSED:
            unused[event.door_id] += 1
        elif unused[event.door_id]:
            unused[event.door_id] -= 1
        else:
            return event
    return None


def _when(event: Event) -> datetime:
    """A door whose clock is ahead must not have the last word for ever."""
    return min(event.time, event.received)
