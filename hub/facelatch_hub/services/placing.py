"""Working out which doors should hold whom. Call these within `changing`, after the change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import ValidationError

from facelatch.door.access import Access, Consent
from facelatch.messages.sync import Member
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Door, Group, Person, Placement, Site
from facelatch_hub.services import cards

PEOPLE_AT_ONCE = 100

Hours = tuple[str, ...] | None
Item = TypeVar("Item")


class _Right(NamedTuple):
    doors: set[int]
    hours: Hours


def member(person: Person, hours: Iterable[str] | None, face_digest: str | None) -> Member:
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
    return Member(id=person.id, name=person.name, access=access, face=face_digest)


def place(site: Site, people: Iterable[UUID], doors: Collection[int] | None = None) -> None:
    """Bring these people's placements up to date: at every door, or just at `doors`."""
    site.refresh_from_db(fields=["version"])  # a nested change may have raised it
    serving = Door.objects.exclude(board=None)
    if doors is not None:
        serving = serving.filter(pk__in=doors)
    door_ids = set(serving.values_list("pk", flat=True))
    rights = _rights(door_ids)
    for some in batches(people, PEOPLE_AT_ONCE):
        held: dict[UUID, dict[int, Placement]] = defaultdict(dict)
        for placement in Placement.objects.filter(person__in=some, door__in=door_ids):
            held[placement.person_id][placement.door_id] = placement
        found = Person.objects.prefetch_related("groups").in_bulk(some)
        changed: list[Placement] = []
        for person_id in some:
            site.version += 1
            person = found.get(person_id)
            allowed = _allowed(person, rights) if person else {}
            changed += _withdraw(held[person_id], allowed, site.version)
            if person:
                changed += _offer(person, held[person_id], allowed, site.version)
        publish(site, changed)


def publish(site: Site, placements: list[Placement]) -> None:
    """Store placements whose versions were just raised, and wake their doors."""
    if not placements:
        return
    key = ["person", "door"]
    values = [f.name for f in Placement._meta.fields if not f.primary_key and f.name not in key]
    for placement in placements:
        placement.pk = None
    Placement.objects.bulk_create(
        placements, 1000, update_conflicts=True, unique_fields=key, update_fields=values
    )
    site.save(update_fields=["version"])
    urgent = {each.door_id for each in placements if each.urgent_version >= each.addition_version}
    adding = {each.door_id for each in placements if each.addition_version >= each.urgent_version}
    Door.objects.filter(pk__in=urgent).update(version=site.version, urgent_version=site.version)
    Door.objects.filter(pk__in=adding).update(version=site.version, addition_version=site.version)


def wake(site: Site, doors: QuerySet[Door]) -> None:
    """For a change of policy."""
    site.refresh_from_db(fields=["version"])
    site.version += 1
    site.save(update_fields=["version"])
    doors.update(version=site.version, urgent_version=site.version)


def remove(placement: Placement, version: int) -> Placement:
    placement.removed, placement.urgent_version = True, version
    placement.hours, placement.face_digest, placement.fingerprint = None, None, 0
    placement.withdrawn, placement.confirmed = timezone.now(), None
    return placement


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    everything = list(items)
    return (everything[start : start + size] for start in range(0, len(everything), size))


def _rights(door_ids: set[int]) -> dict[int, _Right]:
    listed: dict[int, set[int]] = defaultdict(set)
    for group_id, door_id in Group.doors.through.objects.values_list("group_id", "door_id"):
        listed[group_id].add(door_id)
    return {
        group.pk: _Right(
            door_ids if group.all_doors else listed[group.pk] & door_ids, _hours(group.hours)
        )
        for group in Group.objects.all()
    }


def _allowed(person: Person, rights: dict[int, _Right]) -> dict[int, Hours]:
    """The hours at each door. Groups add up; a person's own hours replace them all."""
    if not person.enabled or has_lapsed(person):
        return {}
    allowed: dict[int, Hours] = {}
    for group in person.groups.all():
        doors, hours = rights[group.pk]
        for door_id in doors:
            so_far = allowed.get(door_id, ())
            always = hours is None or so_far is None
            allowed[door_id] = None if always else tuple(sorted({*(so_far or ()), *(hours or ())}))
    return allowed if person.hours is None else dict.fromkeys(allowed, _hours(person.hours))


def has_lapsed(person: Person) -> bool:
    """Doors end a validity by their own calendars. The hub allows for one that is a day behind."""
    return bool(person.valid_until and (timezone.localdate() - person.valid_until).days > 1)


def _withdraw(
    held: dict[int, Placement], allowed: dict[int, Hours], version: int
) -> Iterator[Placement]:
    for door_id, placement in held.items():
        if door_id not in allowed and not placement.removed:
            yield remove(placement, version)


def _offer(
    person: Person, held: dict[int, Placement], allowed: dict[int, Hours], version: int
) -> Iterator[Placement]:
    face = person.face_digest
    prints = {hours: member(person, hours, face).fingerprint for hours in set(allowed.values())}
    for door_id, hours in allowed.items():
        was = held.get(door_id) or Placement(door_id=door_id, person=person, removed=True)
        if not was.removed and was.fingerprint == prints[hours]:
            continue
        if was.removed or face not in (None, was.face_digest):
            was.addition_version = version
        if not was.removed:
            was.urgent_version = version
        if was.face_digest and not face:
            was.withdrawn, was.confirmed = timezone.now(), None
        elif was.addition_version == version:
            was.withdrawn = was.confirmed = None
        was.removed, was.hours, was.face_digest = False, hours, face
        was.fingerprint = prints[hours]
        yield was


def _hours(stored: list[str] | None) -> Hours:
    return None if stored is None else tuple(stored)
