"""Who may open which door, and why someone would be refused."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import merge

from django.utils import timezone

from facelatch_hub.access import permissions, policy
from facelatch_hub.access.permissions import Holder, permission
from facelatch_hub.access.policy import Entrance
from facelatch_hub.common import formatting
from facelatch_hub.doors import fleet
from facelatch_hub.models import Card, Door, Group, Person
from facelatch_hub.reports.report import Scope, Table, limited, who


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
        "Enters by",
    ]
    views = [
        view for view in fleet.overview(scope.door.name if scope.door else None) if view.door.board
    ]
    rows = limited(_rights(policy.entrances([view.door.pk for view in views]), scope))
    notes = []
    if locked := sorted(view.door.name for view in views if view.door.lockdown):
        notes.append(f"A lockdown keeps everyone out of {formatting.listed(locked)} for now.")
    if behind := [view.door.name for view in views if view.sync != "in step"]:
        notes.append(
            f"Not yet confirmed by {formatting.listed(behind)}, where others may still get in."
        )
    return Table(columns, rows, notes)


def _rights(entrances: dict[Door, Entrance], scope: Scope) -> Iterator[list[str]]:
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
    shown = list(ordered.select_related("person"))
    people = {each.person_id: each.person for each in shown}
    Card.load(people.values())
    members, holders = defaultdict(list), {key: Holder.of(each) for key, each in people.items()}
    for rank, each in enumerate(shown):
        members[each.group_id].append((rank, people[each.person_id], known[each.group_id]))
    for door, entrance in entrances.items():
        for _, person, group in merge(*(members[one] for one in everywhere | groups_at[door.pk])):
            dates = [person.period.begins, person.period.ends]
            has = {"face": person.enrolled, "card": person.has_card, "PIN": person.has_pin}
            credentials = ", ".join(name for name, held in has.items() if held) or "nothing yet"
            hours = group.hours if person.hours is None else person.hours
            may = permission(holders[person.pk], None if hours is None else tuple(hours), entrance)
            when = formatting.hours(hours) + " (their own)" * (person.hours is not None)
            when = ", but ".join(filter(None, [when, person.period.freeze]))
            when = f"Refused for now: {may.refusal_now}. " * bool(may.refusal_now) + when
            when, how = (f"Refused: {may.refusal}", "") if may.refusal else (when, may.how)
            yield [door.name, *who(person), group.name, when, *dates, credentials, how]


def why(scope: Scope) -> Table:
    """By the rule that the door itself applies, to what the hub wants it to hold."""
    assert scope.person and scope.door
    person, view = scope.person, fleet.overview(scope.door.name)[0]
    rows = [
        [way, "admitted" if ruling.granted else "refused", formatting.sentence(ruling.reason)]
        for way, ruling in permissions.at_moment(person, view.door, scope.at)
    ]
    notes = ["It goes by today's people, groups and settings, whatever the time asked for."]
    if view.door.board and view.sync != "in step":
        notes.append("The door has not confirmed the latest changes, and may decide otherwise.")
    notes += [f"Alert at this door: {alert.detail}." for alert in view.alerts]
    return Table(["By", "They would be", "Why"], rows, notes)
