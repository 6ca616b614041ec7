"""Listing how a door under review differs from the hub, a part of its holdings at a time."""

from uuid import UUID

from django.utils import timezone

from facelatch.messages.sync import FIRST_ID, Holdings, Member
from facelatch_hub.assignments.assignments import member, withdraw
from facelatch_hub.assignments.entitlements import Rights
from facelatch_hub.backups import erasures
from facelatch_hub.common.validation import storable
from facelatch_hub.models import Board, Discrepancy, Erasure, Person, Placement, Site
from facelatch_hub.people.person_details import name_key

PEOPLE_AT_ONCE = 1000

Kind = Discrepancy.Kind


def compare(site: Site, board: Board, holdings: Holdings) -> None:
    """Within `changing`. The caller saves the board."""
    door, restored = board.door, board.review == Board.Review.RESTORED
    if holdings.after == FIRST_ID:
        door.discrepancies.all().delete()
    if restored:
        erasures.note_lost(holdings.erased)
    holdings = _shortened(holdings)
    held = {each.id: each for each in holdings.people}
    barred = {
        *Erasure.objects.filter(pk__in=held).values_list("pk", flat=True),
        *Person.objects.filter(pk__in=held, enabled=False).values_list("pk", flat=True),
    }
    withdraw(site, barred, door)  # that needs nobody's permission
    wanted = _wanted(board, holdings)
    found = {}
    for person_id in (held.keys() | wanted.keys()) - barred:
        theirs, ours = held.get(person_id), wanted.get(person_id)
        if theirs and not ours:
            found[person_id] = Kind.EXTRA, storable(theirs.name)
        elif ours and theirs and ours.fingerprint != theirs.fingerprint:
            found[person_id] = Kind.DIFFERENT, ours.name
        elif ours and not theirs and restored:  # a door that joins is meant to gain people
            found[person_id] = Kind.MISSING, ours.name
    matches = _namesakes({one: name for one, (kind, name) in found.items() if kind == Kind.EXTRA})
    Discrepancy.objects.bulk_create(
        (
            Discrepancy(door=door, person_id=one, kind=kind, name=name, match=matches.get(one))
            for one, (kind, name) in found.items()
        ),
        batch_size=500,
        ignore_conflicts=True,
    )
    board.audit_after = holdings.through
    if holdings.through is None:
        board.audited = timezone.now()
        if not restored and not door.discrepancies.exists():
            board.review = Board.Review.NONE


def _shortened(holdings: Holdings) -> Holdings:
    """A door with few people covers the ids of many at the hub, which takes the lock too long."""
    later = Placement.objects.filter(pk__gt=holdings.after).order_by("pk")
    last = later.values_list("pk", flat=True)[PEOPLE_AT_ONCE - 1 :].first()
    if last is None or (holdings.through and holdings.through <= last):
        return holdings
    people = tuple(each for each in holdings.people if each.id <= last)
    return holdings.model_copy(update={"through": last, "people": people})


def _wanted(board: Board, holdings: Holdings) -> dict[UUID, Member]:
    within = Placement.objects.filter(person__gt=holdings.after).select_related("person")
    if holdings.through:
        within = within.filter(person__lte=holdings.through)
    rights = Rights()
    return {
        each.person_id: member(each.person, hours)
        for each in within
        for hours in rights.hours_at(each.entitlement, board.door_id)
    }


def _namesakes(extras: dict[UUID, str]) -> dict[UUID, Person]:
    """Whom the hub has under each one's name, but another id."""
    keys = {one: name_key(name) for one, name in extras.items()}
    known = {each.name_key: each for each in Person.objects.filter(name_key__in=keys.values())}
    return {one: known[key] for one, key in keys.items() if key in known and known[key].id != one}
