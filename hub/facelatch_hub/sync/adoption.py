"""Taking in the people that a door hands over: each once, and with no more access than they had."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from facelatch.errors import FacelatchError
from facelatch.fleet.packing import pack
from facelatch.gallery.person import GalleryError, clean_name
from facelatch.messages.sync import HandedOver, Member, PackedFace
from facelatch_hub.access import groups, permissions, policy
from facelatch_hub.access.permissions import Holder, permission, shortfall
from facelatch_hub.assignments.assignments import assign, wake
from facelatch_hub.backups import replay
from facelatch_hub.boot import current
from facelatch_hub.common import cards, restrictions
from facelatch_hub.common.authorisation import SYSTEM, changing
from facelatch_hub.common.restrictions import State
from facelatch_hub.common.validation import checked, storable
from facelatch_hub.credentials import faces
from facelatch_hub.models import (
    AuditEntry,
    Board,
    Discrepancy,
    Door,
    Erasure,
    Group,
    Person,
    Role,
    Site,
)
from facelatch_hub.people import edits, people
from facelatch_hub.people.person_details import Details, name_key

Kind = Discrepancy.Kind


class _Question(Exception):
    """For an administrator. The door stays under review, and keeps the person as they are."""

    def __init__(self, kind: Kind, match: Person) -> None:
        self.kind, self.match = kind, match


def release_if_settled(door: Door) -> None:
    """The ordinary comparison then makes the door hold what the hub wants."""
    if not door.discrepancies.exists():
        Board.objects.filter(pk=door.board_id).update(review=Board.Review.NONE, audit_after=None)
    wake(Door.objects.filter(pk=door.pk))


def keep_handover(door: Door, person_id: UUID, person: HandedOver | None) -> None:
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
    handed, notes = HandedOver.model_validate_json(text), list[str]()
    face, double = _examined(handed, notes)
    with changing(SYSTEM, Role.ADMINISTRATOR) as site:
        row = Discrepancy.objects.filter(pk=discrepancy.pk, kind=Kind.WANTED)
        if not row.exists():
            return
        try:
            if not Erasure.objects.filter(pk=discrepancy.person_id).exists():
                with transaction.atomic():
                    _bring(site, discrepancy, handed.member, face, double, notes)
            row.delete()
        except _Question as question:
            row.update(kind=question.kind, match=question.match, handover=None)
        release_if_settled(discrepancy.door)


def _bring(
    site: Site,
    asked: Discrepancy,
    member: Member,
    face: PackedFace | None,
    double: Person | None,
    notes: list[str],
) -> None:
    door, known = asked.door, _known(asked, member, face is not None, double)
    logged = restrictions.on_people([member.id]).get(str(member.id), {})
    person = known or _new(site, door, member, logged, notes)
    if double and double != person:
        notes.append(f"the face is like that of {double.id}")
    if face and not person.face_digest and not _gave_up_face(person, logged):
        if (consent := member.access.consent) and not person.consent_given:
            person.consent_given, person.consent_note = consent.given_at, storable(consent.note)
        faces.store(person, face)
    if not (known or person.left):
        person.groups.add(_own_group(door, None))
    elif known and member.access.enabled and not known.left:
        known.groups.add(_own_group(door, member.access.hours))
    assign(site, [person.id], edited=False)
    if known and not asked.accepted and _gains(known, door, member):
        raise _Question(Kind.CONFLICT, known)
    SYSTEM.record("person_brought", "; ".join(notes), door=door, person=person.id)


def _examined(handed: HandedOver, notes: list[str]) -> tuple[PackedFace | None, Person | None]:
    """The face with its template, and whose it already is."""
    if handed.face is None:
        return None, None
    try:
        enrolment = faces.opened(handed.face)
    except FacelatchError as error:
        notes.append(f"without a face, since {error}")
        return None, None
    with faces.recognizing(everyone=True) as recognizer:
        # Retention starts anew: the hub cannot know when they last came in.
        face = faces.with_template(pack(enrolment.to_bytes(), timezone.now()), recognizer)
        double = recognizer.already_enrolled(enrolment, str(handed.member.id))
    return face, Person.objects.filter(pk=double).first() if double else None


def _known(
    asked: Discrepancy, member: Member, has_face: bool, double: Person | None
) -> Person | None:
    """The same id; or the same name with the same face or card. Less than that is a question."""
    if same_id := Person.objects.filter(pk=member.id).first():
        return same_id
    if asked.same_person is not None:
        return asked.match if asked.same_person else None
    key = name_key(storable(member.name))
    held = (cards.holder(card) for card in (*member.access.cards, *member.access.lost_cards))
    by_card = next(filter(None, held), None)
    if double and double.name_key == key:
        return double
    another_face = has_face and (double or (by_card and by_card.face_digest))
    if by_card and by_card.name_key == key and not another_face:
        return by_card
    namesakes = Person.objects.filter(name_key=key).order_by("added")
    untold = namesakes.filter(face_digest=None) if has_face else namesakes
    if candidate := double or by_card or untold.first():
        raise _Question(Kind.DOUBT, candidate)
    return None


def _gains(person: Person, door: Door, member: Member) -> bool:
    """Whether the hub's record would admit them where the door's own does not."""
    held, entrance = member.access, policy.entrances([door.pk]).get(door)
    given = permissions.of_person(person, Holder.of(person).equipped()).get(door)
    if given is None or entrance is None:
        return False
    if person.id == member.id:  # the hub's record is the older, from a backup
        same = (person.face_digest, cards.pin_of(person)) == (member.face, held.pin)
        if not same or not set(person.cards) <= set(held.cards):
            return True
    limits = held.card_only, held.period, held.enabled
    had = permission(Holder.with_everything(*limits), held.hours, entrance)
    return bool(shortfall(given, had)) or bool(set(person.cards) & set(held.lost_cards))


def _gave_up_face(person: Person, logged: State) -> bool:
    erased = AuditEntry.objects.filter(person=person, action="face_erased")
    return bool(logged.get("face_erased")) or erased.exists()


def _new(site: Site, door: Door, member: Member, logged: State, notes: list[str]) -> Person:
    """With the cards and PIN that the door holds, less any card that is taken."""
    access = member.access
    values = access.model_dump(include=Details.model_fields.keys() - set(cards.KEYS))
    try:
        values["name"] = clean_name(member.name)
    except GalleryError:
        values["name"] = str(member.id)
    restored = door.board and door.board.review == Board.Review.RESTORED
    person = Person(id=member.id, awaited_number=logged.get("number", "" if restored else None))
    if access.consent and not logged.get("face_erased"):
        person.consent_given = access.consent.given_at
        person.consent_note = storable(access.consent.note)
    cards.set_pin(person, access.pin)
    formats = cards.formats_at(door)
    free = [card for card in (*access.cards, *access.lost_cards) if not cards.holder(card)]
    details = checked(Details, values).with_cards([card for card in access.cards if card in free])
    if details.cards != access.cards:
        notes.append("without a card, since someone else has that number")
    lost = [card for card in access.lost_cards if card in free]
    with restrictions.replaying():  # which also keeps the door from being told to drop them
        edits.store(SYSTEM, site, [edits.Edit(person, None, details, lost_cards=lost)], formats)
        replay.on_people(site, {str(person.pk): logged})
    return people.get(person.pk)


def _own_group(door: Door, hours: tuple[str, ...] | None) -> Group:
    """A group of that name that someone has since widened would give more than they had."""
    known, number = groups.by_name(), 1
    while True:
        name = f"Brought from {door.name}" + (f" {number}" if number > 1 else "")
        plain = groups.GroupDetails(name=name, doors=(door.name,), hours=hours)
        if (group := known.get(groups.key(name))) is None:
            group = groups.add(SYSTEM, plain.model_dump(exclude={"hours"}))
            group.hours = hours  # as the door reads them, even where a typed one would be in doubt
            group.save()
            return group
        if groups.GroupDetails.of(group) == plain:
            return group
        number += 1
