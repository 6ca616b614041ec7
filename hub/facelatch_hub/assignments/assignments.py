"""Working out which doors should hold whom. Call these within `changing`.

A person has one assignment, however many doors there are, and only a change to that person
rewrites it. Whatever a change takes away is written down as withdrawals.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import reduce
from importlib.metadata import version
from itertools import chain
from operator import or_
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone
from pydantic import ValidationError

from facelatch.door.access import Access, Consent
from facelatch.door.hours import MAX_SPANS
from facelatch.messages.sync import Erased, Member, bucket_of
from facelatch_hub.assignments import door_sets, entitlements
from facelatch_hub.assignments.entitlements import Doors, Hours, Rights
from facelatch_hub.boot import current
from facelatch_hub.common import cards, restrictions
from facelatch_hub.common.authorisation import batches
from facelatch_hub.errors import Invalid
from facelatch_hub.models import (
    Assignment,
    Board,
    Card,
    Door,
    Group,
    Person,
    Revision,
    Site,
    Withdrawal,
)

PEOPLE_AT_ONCE = 500
URGENT_PEOPLE = 10  # what a change takes from no more than these goes to all its doors at once
# Fingerprints follow the shape of `Member`, so they are taken anew by each version of the hub.
SOFTWARE = version("facelatch")

Kind = Withdrawal.Kind
_Withdrawn = dict[tuple[Kind, int], list[str]]
"""People's ids in hex, by what they lose and at which doors."""


class _Held(NamedTuple):
    """A person as the doors should hold them."""

    doors: Doors
    fingerprint: int = 0
    has_face: bool = False
    refused: bool = False

    @property
    def anywhere(self) -> int:
        return sum(self.doors.values())


def member(person: Person, hours: Iterable[str] | None, refused: bool = False) -> Member:
    """The door needs to know that consent was given, but not the note."""
    try:
        access = Access(
            **cards.access_keys(person),
            enabled=not refused,
            card_only=person.card_only,
            **person.period._asdict(),
            hours=None if hours is None else tuple(hours),
            longer_release=person.longer_release,
            consent=Consent(given_at=person.consent_given) if person.consent_given else None,
            retention_days=person.retention_days,
        )
    except ValidationError:
        raise _too_many_spans(person) from None
    access = access.as_of(person.added)
    return Member(id=person.id, name=person.name, access=access, face=person.face_digest)


def hours_by_door(person: Person) -> dict[int, Hours]:
    """At each door that their groups give them now. None is always."""
    assignment = Assignment.objects.filter(person=person, refused=False).first()
    given = Rights().given_by(assignment.entitlement) if assignment else {}
    return {door: hours for hours, doors in given.items() for door in door_sets.ids(doors)}


def people_at(door: Door) -> QuerySet[Person]:
    its_groups = Group.objects.filter(Q(all_doors=True) | Q(doors=door))
    members = Person.groups.through.objects.filter(group__in=its_groups).values("person")
    return Person.objects.filter(pk__in=members, assignment__refused=False)


def assign(
    site: Site,
    people: Iterable[UUID],
    *,
    edited: bool = True,
    erased: Erased | None = None,
    lose_a_card: Collection[UUID] = (),
) -> None:
    """After a change to these people: bring their assignments up to date, and tell their doors.

    `edited` says that the people themselves have changed, and not just their groups or the date.
    """
    _refresh(site)
    rights, buckets = Rights(), set[int]()
    # A whole site's new cards would be millions of removals to list.
    lose_a_card = lose_a_card if len(lose_a_card) <= URGENT_PEOPLE else ()
    withdrawn: _Withdrawn = defaultdict(list)
    concerned = rights.all_doors if erased else 0
    # The hub cannot know whom a door under review holds, so that is told of every edit.
    unknown = _under_review() if edited else 0
    for some in batches(dict.fromkeys(people), PEOPLE_AT_ONCE):
        stored, found = Assignment.objects.in_bulk(some), Person.objects.in_bulk(some)
        Card.load(found.values())
        group_ids, changed = defaultdict(list), dict[UUID, Assignment | None]()
        memberships = Person.groups.through.objects.filter(person__in=some)
        for person_id, group_id in memberships.values_list("person_id", "group_id"):
            group_ids[person_id].append(group_id)
        for person_id in some:
            person, old = found.get(person_id), stored.get(person_id)
            new = _assignment(person, group_ids[person_id])
            before, after = _held(old, rights), _held(new, rights)
            if person and _overflows(after):
                raise _too_many_spans(person)
            if _contents(old) != _contents(new):
                changed[person_id] = new
            taken = _taken(before, after, unknown, barred=not (person and person.enabled))
            if person_id in lose_a_card:
                taken = [(Kind.CARD if kind == Kind.CHANGED else kind, at) for kind, at in taken]
            for what in taken or [(Kind.CHANGED, 0)] * bool(erased):
                withdrawn[what].append(person_id.hex)
            concerned |= _differing(before, after) | unknown
        Assignment.objects.filter(pk__in=changed.keys() & stored.keys()).delete()
        Assignment.objects.bulk_create(filter(None, changed.values()))
        buckets.update(map(bucket_of, changed))
    withdrawn = _amendments_as_one(withdrawn) if edited else withdrawn
    _publish(site, concerned, withdrawn, buckets=buckets, erased=erased)


def assign_everyone(site: Site) -> None:
    assign(site, Person.objects.values_list("pk", flat=True), edited=False)


@contextmanager
def regranting(site: Site, group: Group) -> Iterator[None]:
    """Around a change to this group's doors or hours, or its removal."""
    old_rights, by_entitlement = Rights(), defaultdict(list)
    # As text, since making 50,000 UUIDs would take longer than all the rest.
    members = Assignment.objects.filter(person__groups=group)
    for entitlement, text in members.values_list("entitlement", Cast("pk", TextField())):
        by_entitlement[entitlement].append(text.replace("-", ""))
    yield
    _refresh(site)
    new_rights, withdrawn, concerned = Rights(), defaultdict[tuple[Kind, int], list[str]](list), 0
    for entitlement, people in by_entitlement.items():
        before, after = (_Held(each.given_by(entitlement)) for each in (old_rights, new_rights))
        if _overflows(after):
            raise _too_many_spans(Person.objects.get(pk=people[0]))
        for what in _taken(before, after, 0, barred=False):
            withdrawn[what] += people
        concerned |= _differing(before, after)
    _publish(site, concerned, withdrawn, regranted=True)


def note_new_rights(site: Site) -> None:
    """After a door or a group is added, which takes nothing from anyone."""
    _refresh(site)
    _publish(site, 0, {}, regranted=True)


def withdraw(site: Site, people: Collection[UUID], door: Door) -> None:
    """From a door under review, which was found to hold them."""
    if people:
        _refresh(site)
        there = door_sets.of([door.pk])
        _publish(site, there, {(Kind.REMOVED, there): [one.hex for one in people]})


def wake(doors: QuerySet[Door], **changes: object) -> None:
    """Give these doors a new revision: until each reports it, nothing there counts as confirmed."""
    # In one order, since a lockdown does this too, without the site's lock.
    locked = Door.objects.filter(pk__in=doors.values("pk")).select_for_update(no_key=True)
    if ids := list(locked.order_by("pk").values_list("pk", flat=True)):
        revision = Revision.objects.create(id=secrets.token_hex(8))
        Door.objects.filter(pk__in=ids).update(revision=revision.pk, **changes)


def has_lapsed(person: Person) -> bool:
    """Doors end a validity by their own calendars. The hub allows for one that is a day behind."""
    return bool(person.valid_until and (timezone.localdate() - person.valid_until).days > 1)


def is_refused(person: Person) -> bool | None:
    """By their doors, which know them for a while longer. None once no door is to hold them."""
    if person.enabled and not has_lapsed(person):
        return False
    ended = person.valid_until if has_lapsed(person) else None
    since = (
        ended if person.enabled else person.suspended and min(person.suspended, ended or date.max)
    )
    days = current().config.retention.refused_days
    return True if since and days and (timezone.localdate() - since).days <= days else None


_VERSIONS = ["version", "rights_version", "bucket_versions"]


def _refresh(site: Site) -> None:
    site.refresh_from_db(fields=_VERSIONS)  # a nested change may have raised them


def _publish(
    site: Site,
    doors: int,
    withdrawn: _Withdrawn,
    *,
    buckets: Iterable[int] = (),
    erased: Erased | None = None,
    regranted: bool = False,
) -> None:
    if restrictions.is_replaying():
        # Under review an amendment is sent as a removal, and most doors have had this one.
        withdrawn = {what: people for what, people in withdrawn.items() if what[0] == Kind.REMOVED}
    urgent, withdrawals = sum(map(len, withdrawn.values())) <= URGENT_PEOPLE, []
    for (kind, where), people in withdrawn.items():
        for some in batches(sorted(people), Withdrawal.MOST_PEOPLE):
            site.version += 1
            withdrawals.append(
                Withdrawal(
                    version=site.version,
                    people=" ".join(some),
                    doors=door_sets.stored(where),
                    kind=kind,
                    urgent=urgent,
                    erased=erased.model_dump_json() if erased else None,
                )
            )
    Withdrawal.objects.bulk_create(withdrawals)
    site.version += 1
    for bucket in buckets:
        site.bucket_versions[str(bucket)] = site.version
    if regranted:
        site.rights_version = site.version
    site.save(update_fields=_VERSIONS)
    if doors:
        wake(Door.objects.filter(pk__in=door_sets.ids(doors)), version=site.version)


def _amendments_as_one(withdrawn: _Withdrawn) -> _Withdrawn:
    """Or each step of an import would leave a withdrawal for every group, for each door to sift."""
    amended = {doors: people for (kind, doors), people in withdrawn.items() if kind == Kind.CHANGED}
    if len(amended) <= URGENT_PEOPLE:
        return withdrawn
    rest = {what: people for what, people in withdrawn.items() if what[0] != Kind.CHANGED}
    return rest | {(Kind.CHANGED, reduce(or_, amended)): list(chain(*amended.values()))}


def _under_review() -> int:
    heard = Q(review=Board.Review.RESTORED) | Q(review=Board.Review.JOINED, joined__isnull=False)
    return door_sets.of(Board.objects.filter(heard, retired=None).values_list("door", flat=True))


def _assignment(person: Person | None, group_ids: list[int]) -> Assignment | None:
    if person is None or not group_ids or (refused := is_refused(person)) is None:
        return None
    one = member(person, None, refused)
    fingerprint, is_exact = one.fingerprint, one.access.period.is_exact
    return Assignment(
        person_id=person.id,
        entitlement=entitlements.of(group_ids, person.hours),
        refused=refused,
        has_face=person.face_digest is not None,
        bucket=bucket_of(person.id),
        fingerprint=fingerprint,
        rounding=one.in_whole_days().fingerprint - fingerprint if is_exact else 0,
    )


def _contents(assignment: Assignment | None) -> object:
    return assignment and (assignment.entitlement, assignment.fingerprint)


def _held(assignment: Assignment | None, rights: Rights) -> _Held:
    if assignment is None:
        return _Held({})
    doors = rights.given_by(assignment.entitlement)
    return _Held(doors, assignment.fingerprint, assignment.has_face, assignment.refused)


def _overflows(held: _Held) -> bool:
    return any(len(hours or ()) > MAX_SPANS for hours in held.doors)


def _too_many_spans(person: Person) -> Invalid:
    return Invalid(f"{person.name}'s groups add up to too many spans of hours")


def _differing(before: _Held, after: _Held) -> int:
    same = sum(doors & after.doors.get(hours, 0) for hours, doors in before.doors.items())
    either = before.anywhere | after.anywhere
    return either & ~same if before.fingerprint == after.fingerprint else either


def _taken(before: _Held, after: _Held, unknown: int, *, barred: bool) -> list[tuple[Kind, int]]:
    """The doors at which they lose something, or may."""
    # Whoever is suspended is first removed, which is quicker, and then comes back as refused.
    was, stays = before.anywhere, 0 if after.refused > before.refused else after.anywhere
    removed = (was | (unknown if barred else 0)) & ~stays
    face = was & stays if before.has_face and not after.has_face else 0
    changed = (_differing(before, after) & was | unknown) & ~removed & ~face
    kinds = (Kind.REMOVED, removed), (Kind.FACE, face), (Kind.CHANGED, changed)
    return [(kind, doors) for kind, doors in kinds if doors]
