"""Doors that hold something other than what the hub would send, for an administrator to settle.

That is a door that brings its own people, or any door after the hub is restored from a backup.
Until then it keeps deciding as before, and takes only removals and lockdown.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from facelatch.errors import FacelatchError
from facelatch.fleet.packing import pack
from facelatch.gallery.person import GalleryError, clean_name
from facelatch.messages.sync import FIRST_ID, Addition, PackedFace
from facelatch_hub.boot import current
from facelatch_hub.errors import HubError
from facelatch_hub.models import Board, Discrepancy, Door, Erasure, Group, Person, Role
from facelatch_hub.services import doors, faces, groups, people
from facelatch_hub.services.acting import SYSTEM, Actor, changing
from facelatch_hub.services.checking import checked, storable
from facelatch_hub.services.placing import place, wake

Kind = Discrepancy.Kind


@dataclass(frozen=True)
class Affected:
    person_id: UUID
    name: str
    doors: list[str]


@dataclass(frozen=True)
class Review:
    ready: list[str]  # doors that have said whom they hold
    waiting: list[str]  # doors that have not; they stay under review
    would_regain: list[Affected]  # the hub would let them in where the door now does not
    would_revert: list[Affected]  # their card, hours or face would go back to the hub's
    only_at_doors: list[Affected]  # to be brought along, or else removed


def pending(door_name: str | None = None) -> Review:
    boards = _under_review(door_name)
    ready = _ready(boards)
    found: dict[str, dict[UUID, Affected]] = defaultdict(dict)
    differences = Discrepancy.objects.filter(door__board__in=ready).select_related("door")
    for each in differences.defer("handover").order_by("name", "door__name"):
        affected = Affected(each.person_id, each.name, [])
        found[each.kind].setdefault(each.person_id, affected).doors.append(each.door.name)
    return Review(
        [board.door.name for board in ready],
        [board.door.name for board in boards if board not in ready],
        *(list(found[kind].values()) for kind in (Kind.MISSING, Kind.DIFFERENT, Kind.EXTRA)),
    )


def approve(
    actor: Actor,
    door_names: Collection[str],
    *,
    bring: bool | None = None,
    keep_out: Collection[UUID] = (),
) -> None:
    """Let these doors follow the hub again. Pass the `ready` doors of the review that was shown.

    People in `keep_out` are disabled first. Those only at the doors are taken in if `bring`, in a
    group that opens just that door, and removed if not.
    """
    with changing(actor, Role.ADMINISTRATOR) as site:
        ready = {board.door.name: board for board in _ready(_under_review(None))}
        if not door_names:
            raise HubError("no door is ready for review")
        if unready := [name for name in door_names if name not in ready]:
            raise HubError(f"{unready[0]} is not ready for review")
        chosen = Door.objects.filter(name__in=door_names)
        extras = Discrepancy.objects.filter(door__in=chosen, kind=Kind.EXTRA)
        if bring is None and extras.exists():
            raise HubError("some people are only at the doors: bring them along, or drop them")
        for person_id in keep_out:
            people.change(actor, person_id, {"enabled": False})
        if bring:
            extras.update(kind=Kind.WANTED)
        Discrepancy.objects.filter(door__in=chosen).exclude(kind=Kind.WANTED).delete()
        for name in door_names:
            board = ready[name]
            told = {None: "", True: "its own people are brought", False: "its own are dropped"}
            actor.record("review_approved", told[bring], door=board.door)
            if board.latest and board.latest.policy.lockdown:  # a restore lifts no lockdown
                chosen.filter(name=name).update(lockdown=True)
            release_if_settled(board.door)
        site.restored = False
        site.save(update_fields=["restored"])
        wake(site, chosen)


def release_if_settled(door: Door) -> None:
    """A fresh comparison then repairs whatever differs."""
    if not door.discrepancies.exists():
        Board.objects.filter(pk=door.board_id).update(
            review=Board.Review.NONE, audit_after=FIRST_ID, unanswered=True
        )


def keep_handover(door: Door, person_id: UUID, person: Addition | None) -> None:
    """Only of someone who was asked for. `take_in` does the slow part."""
    asked = door.discrepancies.filter(person_id=person_id, kind=Kind.WANTED, handover=None)
    if person and person.member.id == person_id:
        data = person.model_dump_json().encode()
        asked.update(handover=current().keys.encrypt(data, f"handover of {person_id}"))
    elif asked.delete()[0]:
        release_if_settled(door)


def take_in(discrepancy: Discrepancy) -> None:
    assert discrepancy.handover
    text = current().keys.decrypt(discrepancy.handover, f"handover of {discrepancy.person_id}")
    addition, door = Addition.model_validate_json(text), discrepancy.door
    notes: list[str] = []
    face, double = _examined(addition, notes)
    with changing(SYSTEM, Role.ADMINISTRATOR) as site:
        if not Discrepancy.objects.filter(pk=discrepancy.pk).delete()[0]:
            return
        if not Erasure.objects.filter(pk=discrepancy.person_id).exists():
            person = _known(addition, double) or _new(addition, face, notes)
            if double and double != str(person.id):
                notes.append(f"the face is like that of {double}")
            person.groups.add(_own_group(door))
            SYSTEM.record("person_brought", "; ".join(notes), door=door, person=person.id)
            place(site, [person.id])
        release_if_settled(door)


def _examined(addition: Addition, notes: list[str]) -> tuple[PackedFace | None, str | None]:
    """The face, signed, and whose it already is."""
    if addition.face is None:
        return None, None
    try:
        enrolment = faces.opened(addition.face)
    except FacelatchError as error:
        notes.append(f"without a face, since {error}")
        return None, None
    with faces.recognizing(everyone=True) as recognizer:
        # Retention starts anew: the hub cannot know when they last came in.
        face = faces.signed(pack(enrolment.to_bytes(), timezone.now()), recognizer)
        return face, recognizer.already_enrolled(enrolment, str(addition.member.id))


def _known(addition: Addition, double: str | None) -> Person | None:
    """The same id, or else the same name with the same face or card, from another door."""
    member = addition.member
    namesakes = Person.objects.filter(name_key=people.name_key(storable(member.name)))
    if same_id := Person.objects.filter(pk=member.id).first():
        return same_id
    if addition.face:
        return namesakes.filter(pk=double).first() if double else None
    return namesakes.filter(card=member.access.card).first() if member.access.card else None


def _new(addition: Addition, face: PackedFace | None, notes: list[str]) -> Person:
    member, consent = addition.member, addition.member.access.consent
    values = member.access.model_dump(exclude={"v", "consent"})
    try:
        values["name"] = clean_name(member.name)
    except GalleryError:
        values["name"] = str(member.id)
    if values["card"] and Person.objects.filter(card=values["card"]).exists():
        values["card"] = None
        notes.append("without a card, since someone else has that number")
    person = Person(id=member.id)
    if consent:
        person.consent_given, person.consent_note = consent.given_at, storable(consent.note)
    people.store(person, checked(people.Details, values))
    if face:
        faces.store(person, face)
    return person


def _own_group(door: Door) -> Group:
    """A group of that name that someone has since widened would give more than they had."""
    known, number = groups.by_name(), 1
    while True:
        name = f"Brought from {door.name}" + (f" {number}" if number > 1 else "")
        plain = groups.GroupDetails(name=name, doors=(door.name,))
        group = known.get(groups.key(name)) or groups.add(SYSTEM, plain.model_dump())
        if groups.GroupDetails.of(group) == plain:
            return group
        number += 1


def _under_review(door_name: str | None) -> QuerySet[Board]:
    boards = Board.objects.filter(retired=None).exclude(review=Board.Review.NONE)
    boards = boards.exclude(door__discrepancies__kind=Kind.WANTED)
    if door_name:
        boards = boards.filter(door=doors.get(door_name))
    return boards.select_related("door").order_by("door__name")


def _ready(boards: QuerySet[Board]) -> list[Board]:
    return [board for board in boards if board.audited and board.audit_after is None]
