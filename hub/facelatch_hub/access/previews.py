"""What a change would give or take: everyone's permissions before it, against those after."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from facelatch.cli.options import counted
from facelatch.door.hours import spans_of
from facelatch_hub.access import permissions, policy
from facelatch_hub.access.groups import GroupDetails
from facelatch_hub.access.permissions import Holder, Permission, Shortfall, permission, shortfall
from facelatch_hub.access.policy import Entrance
from facelatch_hub.assignments import door_sets
from facelatch_hub.assignments.entitlements import Rights
from facelatch_hub.common import formatting
from facelatch_hub.models import Card, Door, Group, Person

Standing = tuple[str, Holder]
"""Someone's entitlement, and the rest that a door asks of them."""


class Access:
    """Everyone's permissions under one set of groups and doors, as they are or as they might be."""

    def __init__(
        self, rights: Rights | None = None, entrances: Mapping[Door, Entrance] | None = None
    ) -> None:
        self.rights = rights or Rights()
        self.entrances = policy.entrances() if entrances is None else entrances

    @cached_property
    def _alike(self) -> dict[Entrance, int]:
        found = defaultdict[Entrance, int](int)
        for door, entrance in self.entrances.items():
            found[entrance] |= 1 << door.pk
        return found

    def of(self, standing: Standing) -> list[tuple[Permission, int]]:
        """Each with its set of doors."""
        entitlement, holder = standing
        return [
            (permission(holder, hours, entrance), doors & its_doors)
            for hours, doors in self.rights.given_by(entitlement).items()
            for entrance, its_doors in self._alike.items()
            if doors & its_doors
        ]

    def gains(self, before: Standing, after: Standing) -> list[str]:
        """From a change to one person."""
        if before == after:
            return []
        found = [each for each, _, _ in _shortfalls(self.of(after), self.of(before))]
        told = {
            "another door": any(each.whole for each in found),
            "an earlier first day": any(each.early_days for each in found),
            "a later last day": any(each.late_days for each in found),
            "a shorter freeze": any(each.frozen_days for each in found),
            "more hours": any(each.minutes for each in found),
            "their card alone is enough": any(each.ways for each in found),
        }
        return [words for words, gained in told.items() if gained]


def of_group(group: Group, details: GroupDetails | None) -> list[str]:
    """Who would lose what, in sentences, if it had these details. None is its removal."""
    before, rights = Access(), Rights()
    listed = Door.objects.filter(name__in=details.doors if details else ())
    doors = door_sets.of(listed.values_list("pk", flat=True))
    everywhere, hours = (details.all_doors, details.hours) if details else (False, None)
    rights.suppose(group.pk, rights.all_doors if everywhere else doors, hours)
    return _losses(group.people.all(), before, Access(rights, before.entrances), equipped=True)


def of_settings(names: policy.Names, values: Mapping[str, Any]) -> list[str]:
    """Who would lose what, in sentences, by `policy.change_settings`."""
    before, entrances = Access(), policy.supposed_entrances(names, values)
    if entrances == before.entrances:
        return []
    return _losses(Person.objects.all(), before, Access(before.rights, entrances), equipped=False)


def doors_needing_face(person: Person) -> dict[str, str]:
    """The doors that would refuse them without their face. By name, with the reason."""
    faceless = Holder.of(person)._replace(has_face=False, consents=False)
    after = permissions.of_person(person, faceless)
    entrances, access = policy.entrances([door.pk for door in after]), faceless.access(None)
    return {
        door.name: entrances[door].rules.needs_face(access) or may.why_not
        for door, may in after.items()
        if may.why_not
    }


def _shortfalls(
    more: list[tuple[Permission, int]], less: list[tuple[Permission, int]]
) -> Iterator[tuple[Shortfall, str, int]]:
    """Each with why the lesser refuses them, and its set of doors."""
    elsewhere = Permission(), ~sum(doors for _, doors in less)
    for one, doors in more:
        for other, its_doors in (*less, elsewhere):
            if doors & its_doors and (found := shortfall(one, other)):
                yield found, other.why_not, doors & its_doors


def _losses(people: QuerySet[Person], before: Access, after: Access, equipped: bool) -> list[str]:
    """Someone who keeps a door, but must show more at it, has lost nothing."""
    losers = defaultdict[tuple[int, str], list[str]](list)
    for standing, names in _by_standing(people, equipped).items():
        lost = defaultdict[str, int](int)
        for found, why, doors in _shortfalls(before.of(standing), after.of(standing)):
            if found.whole:
                lost[f", since {why}" if why else ""] |= doors
            elif found.minutes:
                hours = spans_of(found.minutes)
                lost[f" ({formatting.hours(hours) if hours else 'next to holidays'})"] |= doors
        for how, doors in lost.items():
            losers[doors, how] += names
    return [
        f"{counted(len(names), 'person loses', 'people lose')} "
        f"{formatting.listed([door.name for door in before.entrances if doors >> door.pk & 1])}"
        f"{how}: {formatting.listed(sorted(names, key=str.casefold))}."
        for (doors, how), names in sorted(losers.items(), key=lambda pair: (-len(pair[1]), pair[0]))
    ]


def _by_standing(people: QuerySet[Person], equipped: bool) -> dict[Standing, list[str]]:
    """The names of those who have access now or later."""
    cards = Card.objects.filter(person=OuterRef("pk"), status=Card.Status.ACTIVE)
    current = people.filter(assignment__refused=False).exclude(valid_until__lt=timezone.localdate())
    rows = current.annotate(
        with_face=Q(enrolled__isnull=False),
        with_card=Exists(cards),
        with_pin=Q(pin__isnull=False),
        consents=Q(consent_given__isnull=False),
    ).values_list(
        "name",
        "assignment__entitlement",
        "with_face",
        "with_card",
        "with_pin",
        "consents",
        "card_only",
    )
    found = defaultdict[Standing, list[str]](list)
    for name, entitlement, face, card, pin, consents, card_only in rows:
        holder = Holder(face, card, pin, consents, card_only)
        found[entitlement, holder.equipped() if equipped else holder].append(name)
    return found
