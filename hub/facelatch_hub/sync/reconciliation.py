"""Listing how a door under review differs from the hub, a part of its holdings at a time."""

from collections.abc import Mapping
from uuid import UUID

from django.utils import timezone

from facelatch.door.access import Access
from facelatch.door.cards import MAX_CARDS, Formats
from facelatch.messages.sync import FIRST_ID, Holdings, Member
from facelatch_hub.assignments.assignments import member, withdraw
from facelatch_hub.assignments.entitlements import Rights
from facelatch_hub.backups import erasures, replay
from facelatch_hub.common import cards, restrictions
from facelatch_hub.common.authorisation import SYSTEM
from facelatch_hub.common.restrictions import State
from facelatch_hub.common.validation import storable
from facelatch_hub.models import (
    Assignment,
    Board,
    Card,
    Discrepancy,
    Erasure,
    LostErasure,
    Person,
    Site,
)
from facelatch_hub.people import edits
from facelatch_hub.people.person_details import Details, name_key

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
        *Assignment.objects.filter(pk__in=held, refused=True).values_list("pk", flat=True),
    }
    if restored:
        barred |= _outdated(site, held)
    withdraw(site, barred, door)  # that needs nobody's permission
    desired = _desired(board, holdings)
    found = {}
    for person_id in (held.keys() | desired.keys()) - barred:
        theirs, ours = held.get(person_id), desired.get(person_id)
        if theirs and not ours:
            found[person_id] = Kind.EXTRA, storable(theirs.name)
        elif ours and theirs and not theirs.access.enabled and ours.access.enabled:
            found[person_id] = Kind.MISSING, ours.name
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


def _outdated(site: Site, held: Mapping[UUID, Member]) -> set[UUID]:
    """Those for whom the door has missed a restriction. The hub first learns any that it missed."""
    states, formats = restrictions.on_people(held), cards.site_formats()
    known = Person.objects.prefetch_related("groups", "card_rows").in_bulk(list(held))
    erased = dict(LostErasure.objects.filter(pk__in=held).values_list("pk", "face_only"))
    found = set()
    for person_id, theirs in held.items():
        state, person = states.get(str(person_id), {}), known.get(person_id)
        if _is_restricted(theirs.access, state, formats):
            found.add(person_id)
        if person is None:
            continue
        with restrictions.replaying():
            _learn_cards(site, person, theirs.access, state, formats)
        forms = (cards.alike(card, formats) for card in theirs.access.cards)
        if person.lost_cards and any(each & {*person.lost_cards} for each in forms):
            found.add(person_id)
        # Looks may have been learned since, but any other face would have needed a new consent.
        consent = theirs.access.consent
        same_consent = theirs.face and consent and consent.given_at == person.consent_given
        same_face = theirs.face == person.face_digest or same_consent
        if person_id in erased and (not erased[person_id] or same_face):
            found.add(person_id)
    return found


def _is_restricted(access: Access, state: State, formats: Formats) -> bool:
    held, logged = access.period, replay.logged_period(state)
    old_card = "cards" in state and not all(
        replay.is_logged(c, state, formats) for c in access.cards
    )
    overstays = held.last > logged.last or not held.freezes_as_long_as(logged)
    return state.get("enabled") is False or overstays or old_card


def _learn_cards(
    site: Site, person: Person, access: Access, state: State, formats: Formats
) -> None:
    """Those that the door knows to be lost, and new ones for which the log vouches."""
    if person.left or (
        {*access.cards} <= {*person.cards} and {*access.lost_cards} <= {*person.lost_cards}
    ):
        return
    forms = {form for card in access.lost_cards for form in cards.alike(card, formats)}
    free = [card for card in (*access.cards, *access.lost_cards) if not cards.holder(card, formats)]
    lost = [*person.lost_cards, *(card for card in person.cards if card in forms)]
    live = [card for card in person.cards if card not in lost]
    live += [
        card for card in access.cards if card in free and replay.is_logged(card, state, formats)
    ]
    lost += [card for card in access.lost_cards if card in free]
    before = Details.of(person)
    edit = edits.Edit(person, before, before.with_cards(live[:MAX_CARDS]), None, replay.AGAIN, lost)
    edits.store(SYSTEM, site, [edit], formats)


def _shortened(holdings: Holdings) -> Holdings:
    """A door with few people covers the ids of many at the hub, which takes the lock too long."""
    later = Assignment.objects.filter(pk__gt=holdings.after).order_by("pk")
    last = later.values_list("pk", flat=True)[PEOPLE_AT_ONCE - 1 :].first()
    if last is None or (holdings.through and holdings.through <= last):
        return holdings
    people = tuple(each for each in holdings.people if each.id <= last)
    return holdings.model_copy(update={"through": last, "people": people})


def _desired(board: Board, holdings: Holdings) -> dict[UUID, Member]:
    within = Assignment.objects.filter(person__gt=holdings.after, refused=False)
    within = within.select_related("person")
    if holdings.through:
        within = within.filter(person__lte=holdings.through)
    rights = Rights()
    Card.load(each.person for each in within)
    whole_days = bool(board.latest and board.latest.takes_whole_days)
    return {
        each.person_id: one.in_whole_days() if whole_days else one
        for each in within
        for hours in rights.hours_at(each.entitlement, board.door_id)
        for one in [member(each.person, hours)]
    }


def _namesakes(extras: dict[UUID, str]) -> dict[UUID, Person]:
    """Whom the hub has under each one's name, but another id."""
    keys = {one: name_key(name) for one, name in extras.items()}
    known = {each.name_key: each for each in Person.objects.filter(name_key__in=keys.values())}
    return {one: known[key] for one, key in keys.items() if key in known and known[key].id != one}
