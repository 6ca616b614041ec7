"""Who would lose which doors, worked out before the change is made."""

from collections import defaultdict
from collections.abc import Collection

from facelatch_hub.models import Door, Group, Person


def of_narrowing(group: Group, kept: Collection[str] = ()) -> dict[tuple[str, ...], list[Person]]:
    """If the group had only the doors in `kept`: its people, by the doors that they would lose."""
    serving = set(Door.objects.exclude(board=None).values_list("name", flat=True))
    doors_of = {
        each.pk: serving if each.all_doors else serving & {door.name for door in each.doors.all()}
        for each in Group.objects.prefetch_related("doors")
    }
    losers: dict[tuple[str, ...], list[Person]] = defaultdict(list)
    if dropped := doors_of[group.pk] - set(kept):
        members = group.people.filter(enabled=True).order_by("name_key").prefetch_related("groups")
        for person in members.iterator(500):
            others = (doors_of[each.pk] for each in person.groups.all() if each.pk != group.pk)
            if lost := dropped.difference(*others):
                losers[tuple(sorted(lost))].append(person)
    return dict(losers)
