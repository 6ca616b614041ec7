"""Working out which doors should hold whom. Call these within `changing`, after the change.

A person has one placement for each set of hours that they have, however many doors there are.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from importlib.metadata import version
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import ValidationError

from facelatch.door.access import Access, Consent
from facelatch.messages.sync import Erased, Member, bucket_of
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Board, Door, Group, Person, Placement, Site, Stamp, Withdrawal
from facelatch_hub.services import cards, door_sets

PEOPLE_AT_ONCE = 500
# Fingerprints follow the shape of `Member`, so they are taken anew by each version of the hub.
SOFTWARE = version("facelatch")

Hours = tuple[str, ...] | None
Item = TypeVar("Item")
Kind = Withdrawal.Kind


class _Right(NamedTuple):
    doors: int  # see `door_sets`
    hours: Hours


def member(person: Person, hours: Iterable[str] | None) -> Member:
    """The door needs to know that consent was given, but not the note."""
    try:
        access = Access(
            **cards.access_keys(person),
            card_only=person.card_only,
            valid_from=person.valid_from,
            valid_until=person.valid_until,
            hours=None if hours is None else tuple(hours),
            longer_release=person.longer_release,
            consent=Consent(given_at=person.consent_given) if person.consent_given else None,
            retention_days=person.retention_days,
        )
    except ValidationError:
        raise Invalid(f"{person.name}'s groups add up to too many spans of hours") from None
    access = access.as_of(person.added)
    return Member(id=person.id, name=person.name, access=access, face=person.face_digest)


def hours_by_door(person: Person) -> dict[int, list[str] | None]:
    """At each door that should hold them. None is always."""
    rows = Placement.objects.filter(person=person).values_list("doors", "hours")
    return {door: hours for doors, hours in rows for door in door_sets.ids(door_sets.read(doors))}


def access_at(person: Person, door: Door) -> Access | None:
    """What that door is to know of them, or None if it is not to hold them."""
    hours = hours_by_door(person)
    return member(person, hours[door.pk]).access if door.pk in hours else None


def people_at(door: Door) -> QuerySet[Person]:
    sets = Placement.objects.values_list("doors", flat=True).distinct()
    ours = [doors for doors in sets if door_sets.holds(doors, door.pk)]
    return Person.objects.filter(placements__doors__in=ours)


def place(
    site: Site, people: Iterable[UUID], *, edited: bool = True, erased: Erased | None = None
) -> None:
    """Bring these people's placements up to date, and tell the doors that it concerns.

    `edited` says that the people themselves have changed, and not just their groups or doors.
    """
    site.refresh_from_db(fields=["version"])  # a nested change may have raised it
    everywhere = door_sets.of(Door.objects.values_list("pk", flat=True))
    rights, concerned = _rights(everywhere), everywhere if erased else 0
    # The hub cannot know whom a door under review holds, so that is told of every edit.
    unknown = _under_review() if edited else 0
    for some in batches(people, PEOPLE_AT_ONCE):
        held, group_ids = defaultdict(list), defaultdict(list)
        for placement in Placement.objects.filter(person__in=some):
            held[placement.person_id].append(placement)
        memberships = Person.groups.through.objects.filter(person__in=some)
        for person_id, group_id in memberships.values_list("person_id", "group_id"):
            group_ids[person_id].append(group_id)
        found = Person.objects.in_bulk(some)
        changed, fresh, withdrawals = [], list[Placement](), list[Withdrawal]()
        for person_id in some:
            person, before = found.get(person_id), held[person_id]
            after = _placements(person, [rights[one] for one in group_ids[person_id]])
            if _differing(before, after):
                changed.append(person_id)
                fresh += after
            taken = _taken(before, after, unknown, barred=not (person and person.enabled))
            concerned |= _differing(before, after) | unknown
            if erased and not taken:
                taken = {Kind.CHANGED: 0}
            withdrawals += (_withdrawal(site, person_id, *each, erased) for each in taken.items())
        Placement.objects.filter(person__in=changed).delete()
        Placement.objects.bulk_create(fresh)
        Withdrawal.objects.bulk_create(withdrawals)
    _publish(site, concerned)


def place_everyone(site: Site) -> None:
    place(site, Person.objects.values_list("pk", flat=True), edited=False)


def withdraw(site: Site, people: Collection[UUID], door: Door) -> None:
    """From a door under review, which was found to hold them."""
    if people:
        site.refresh_from_db(fields=["version"])
        there = door_sets.of([door.pk])
        withdrawals = [_withdrawal(site, one, Kind.REMOVED, there, None) for one in people]
        Withdrawal.objects.bulk_create(withdrawals)
        _publish(site, there)


def wake(doors: QuerySet[Door], **changes: object) -> None:
    """Give these doors a new stamp: until each reports it, nothing there counts as confirmed."""
    # In one order, since a lockdown does this too, without the site's lock.
    locked = Door.objects.filter(pk__in=doors.values("pk")).select_for_update(no_key=True)
    if ids := list(locked.order_by("pk").values_list("pk", flat=True)):
        stamp = Stamp.objects.create(id=secrets.token_hex(8))
        Door.objects.filter(pk__in=ids).update(stamp=stamp.pk, **changes)


def has_lapsed(person: Person) -> bool:
    """Doors end a validity by their own calendars. The hub allows for one that is a day behind."""
    return bool(person.valid_until and (timezone.localdate() - person.valid_until).days > 1)


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    everything = list(items)
    return (everything[start : start + size] for start in range(0, len(everything), size))


def _publish(site: Site, doors: int) -> None:
    site.version += 1
    site.save(update_fields=["version"])
    if doors:
        wake(Door.objects.filter(pk__in=door_sets.ids(doors)), version=site.version)


def _under_review() -> int:
    heard = Q(review=Board.Review.RESTORED) | Q(review=Board.Review.JOINED, joined__isnull=False)
    return door_sets.of(Board.objects.filter(heard, retired=None).values_list("door", flat=True))


def _rights(everywhere: int) -> dict[int, _Right]:
    listed = defaultdict[int, int](int)
    for group_id, door_id in Group.doors.through.objects.values_list("group_id", "door_id"):
        listed[group_id] |= door_sets.of([door_id])
    return {
        group.pk: _Right(everywhere if group.all_doors else listed[group.pk], _hours(group.hours))
        for group in Group.objects.all()
    }


def _placements(person: Person | None, rights: list[_Right]) -> list[Placement]:
    if person is None or not person.enabled or has_lapsed(person):
        return []
    if person.hours is not None:  # their own replace those of all their groups
        rights = [_Right(right.doors, _hours(person.hours)) for right in rights]
    return [
        Placement(
            person_id=person.id,
            doors=door_sets.stored(doors),
            hours=hours,
            has_face=person.face_digest is not None,
            bucket=bucket_of(person.id),
            fingerprint=member(person, hours).fingerprint,
        )
        for hours, doors in _added_up(rights).items()
    ]


def _added_up(rights: list[_Right]) -> dict[Hours, int]:
    """The doors for each set of hours. Where groups share a door, their hours add up."""
    so_far: dict[Hours, int] = {}
    for doors, hours in rights:
        parts, rest = [], doors
        for earlier, theirs in so_far.items():
            both = None if hours is None or earlier is None else (*earlier, *hours)
            parts += [(earlier, theirs & ~doors), (both, theirs & doors)]
            rest &= ~theirs
        so_far = defaultdict(int)
        for spans, some in (*parts, (hours, rest)):
            if some:
                so_far[None if spans is None else tuple(sorted(set(spans)))] |= some
    return so_far


def _doors(placements: Iterable[Placement]) -> int:
    return sum(door_sets.read(each.doors) for each in placements)  # they share no door


def _differing(before: list[Placement], after: list[Placement]) -> int:
    same = sum(
        door_sets.read(old.doors) & door_sets.read(new.doors)
        for old in before
        for new in after
        if old.fingerprint == new.fingerprint
    )
    return (_doors(before) | _doors(after)) & ~same


def _taken(
    before: list[Placement], after: list[Placement], unknown: int, *, barred: bool
) -> dict[Kind, int]:
    """The doors at which they lose something, or may."""
    removed = (_doors(before) | (unknown if barred else 0)) & ~_doors(after)
    had_face = _doors(each for each in before if each.has_face)
    face = had_face & _doors(each for each in after if not each.has_face)
    changed = (_differing(before, after) & _doors(before) | unknown) & ~removed & ~face
    kinds = {Kind.REMOVED: removed, Kind.FACE: face, Kind.CHANGED: changed}
    return {kind: doors for kind, doors in kinds.items() if doors}


def _withdrawal(
    site: Site, person_id: UUID, kind: Kind, doors: int, erased: Erased | None
) -> Withdrawal:
    site.version += 1
    return Withdrawal(
        version=site.version,
        person_id=person_id,
        bucket=bucket_of(person_id),
        doors=door_sets.stored(doors),
        kind=kind,
        erased=erased.model_dump_json() if erased else None,
    )


def _hours(stored: list[str] | None) -> Hours:
    return None if stored is None else tuple(stored)
