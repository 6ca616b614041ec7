"""Who may open which door, and why someone would be refused."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from heapq import merge

from django.utils import timezone

from facelatch.door.access import Access
from facelatch.door.machine import DoorState
from facelatch.door.rules import Rules, Ruling
from facelatch_hub.access import policy
from facelatch_hub.assignments import assignments
from facelatch_hub.common import formatting
from facelatch_hub.doors import fleet
from facelatch_hub.doors.fleet import DoorView
from facelatch_hub.models import Door, Group, Person
from facelatch_hub.reports.report import Scope, Table, limited, who

_SHOWN = "name", "employee_number", "hours", "valid_from", "valid_until", "enrolled", "card", "pin"


def access(scope: Scope) -> Table:
    columns = [
        "Door",
        "Person",
        "Employee number",
        "Group",
        "Hours",
        "First day",
        "Last day",
        "Has",
    ]
    views = [
        view for view in fleet.overview(scope.door.name if scope.door else None) if view.door.board
    ]
    doors = sorted((view.door for view in views), key=lambda door: door.name)
    rows = limited(_rights(doors, scope))
    notes = []
    if behind := [view.door.name for view in views if view.sync != "in step"]:
        notes.append(
            f"Not yet confirmed by {formatting.listed(behind)}, where others may still get in."
        )
    return Table(columns, rows, notes)


def _rights(doors: list[Door], scope: Scope) -> Iterator[list[str]]:
    """In a fixed number of queries."""
    groups_at = defaultdict(set)
    for door_id, group_id in Group.doors.through.objects.values_list("door", "group"):
        groups_at[door_id].add(group_id)
    known = Group.objects.in_bulk()
    everywhere = {each.pk for each in known.values() if each.all_doors}
    memberships = Person.groups.through.objects.filter(person__enabled=True)
    memberships = memberships.exclude(person__valid_until__lt=timezone.localdate())
    if scope.person:
        memberships = memberships.filter(person=scope.person)
    if scope.door:
        memberships = memberships.filter(group__in=everywhere | groups_at[scope.door.pk])
    ordered = memberships.order_by("person__name_key", "person", "group__name")
    shown = ordered.select_related("person").only("group_id", *(f"person__{k}" for k in _SHOWN))
    members = defaultdict(list)
    for rank, each in enumerate(shown):
        members[each.group_id].append((rank, each.person, known[each.group_id]))
    for door in doors:
        for _, person, group in merge(*(members[one] for one in everywhere | groups_at[door.pk])):
            dates = [str(person.valid_from or ""), str(person.valid_until or "")]
            has = {"face": person.enrolled, "card": person.has_card, "PIN": person.has_pin}
            credentials = ", ".join(name for name, held in has.items() if held) or "nothing yet"
            hours = formatting.hours(group.hours if person.hours is None else person.hours)
            own = "" if person.hours is None else " (their own)"
            yield [door.name, *who(person), group.name, hours + own, *dates, credentials]


def why(scope: Scope) -> Table:
    """By the rule that the door itself applies, to what the hub wants it to hold."""
    assert scope.person and scope.door
    person, view = scope.person, fleet.overview(scope.door.name)[0]
    rows = [
        [way, "admitted" if ruling.granted else "refused", formatting.sentence(ruling.reason)]
        for way, ruling in rulings(person, view, scope.at)
    ]
    notes = ["It goes by today's people, groups and settings, whatever the time asked for."]
    if view.door.board and view.sync != "in step":
        notes.append("The door has not confirmed the latest changes, and may decide otherwise.")
    notes += [f"Alert at this door: {alert.detail}." for alert in view.alerts]
    return Table(["By", "They would be", "Why"], rows, notes)


def rulings(person: Person, view: DoorView, at: datetime | None = None) -> list[tuple[str, Ruling]]:
    """For each way in. Without `at`, as the door and its clock stand now."""
    held = assignments.access_at(person, view.door)
    if held is None:
        return [("Face or card", Ruling(False, why_not_held(person, view.door)))]
    held = held.model_copy(update={"valid_from": person.valid_from}) if at else held
    rules, status = policy.rules_of(view.door), view.report.status if view.report else None
    in_doubt = at is None and status is not None and status.clock == "untrusted"
    now = None if in_doubt else at or timezone.now()
    door = DoorState(lockdown=view.door.lockdown or bool(status and status.mode == "lockdown"))

    def by_face(door: DoorState) -> Ruling:
        ruling = rules.on_face(str(person.id), held, door, now)
        return (
            ruling
            if person.enrolled or not ruling.granted
            else Ruling(False, "they have no face enrolled")
        )

    card = rules.on_card(held, door, now)
    if (card.granted or card.needs_face) and not held.cards:
        card = Ruling(False, "they have no card that works")
    ways = [("Face", by_face(door)), ("Card", card)]
    if card.needs_face:
        ways = [("Card and face", by_face(replace(door, card_holder=str(person.id))))]
    return [(way, _with_pin(ruling, rules, held)) for way, ruling in ways]


def _with_pin(ruling: Ruling, rules: Rules, held: Access) -> Ruling:
    if not (ruling.granted and rules.require_pin):
        return ruling
    if held.pin is None:
        return Ruling(False, "this door needs a PIN, and they have none")
    return Ruling(True, "access granted, once they have typed their PIN")


def why_not_held(person: Person, door: Door) -> str:
    if door.board is None:
        return "the door is revoked"
    if person.left:
        return f"they left on {timezone.localdate(person.left)}"
    if not person.enabled:
        return "their access is switched off"
    if assignments.has_lapsed(person):
        return f"access ended on {person.valid_until}"
    if theirs := sorted(group.name for group in person.groups.all()):
        return f"none of their groups has this door: they are in {formatting.listed(theirs)}"
    return "they are in no group"
