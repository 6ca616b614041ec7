"""The doors' looks at people: which the hub asks for, and what becomes of them."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from facelatch.errors import FacelatchError
from facelatch.fleet.packing import pack
from facelatch.fleet.seal import Forgery
from facelatch.messages.looks import LookOffer, LookRequest, TakenLook
from facelatch.messages.sync import PackedFace
from facelatch_hub.assignments import assignments
from facelatch_hub.boot import current
from facelatch_hub.common.authorisation import SYSTEM, changing
from facelatch_hub.common.restrictions import keyed_hash
from facelatch_hub.credentials import agreement, faces, learning, self_enrolment
from facelatch_hub.credentials.agreement import Comparable
from facelatch_hub.models import Door, Look, Person, Role, SelfEnrolment, Site

# Once there are `MOST_KEPT`, no more are taken. If the oldest gave way, a borrower could wait out
# the holder's.
MOST_KEPT, MOST_AN_OCCASION = 16, 2

State, Purpose, AGREED = Look.State, Look.Purpose, SelfEnrolment.State.AGREED


def answer(door: Door, offer: LookOffer) -> LookRequest | None:
    if not (offer.code or _purpose(offer)):  # most admissions end here, without the lock
        return None
    with changing(SYSTEM, Role.ADMINISTRATOR):
        person = _code_holder(offer.code) if offer.code else _admitted(offer)
        purpose = Purpose.SCAN if offer.code else _purpose(offer)
        if not (
            person and purpose and person.enabled and door.pk in assignments.hours_by_door(person)
        ):
            return LookRequest(id=offer.id, ticket=None) if offer.code else None
        if offer.code:  # it counts as failed until its scan has come
            SelfEnrolment.objects.filter(person=person).update(code=None, scan_failed=True)
        look = Look.objects.create(
            person=person, door=door, purpose=purpose, by_card=offer.by_card, cards=_cards(person)
        )
    return LookRequest(id=offer.id, ticket=look.pk)


def receive(door: Door, taken: TakenLook) -> None:
    asked = Look.objects.filter(Look.awaited(), pk=taken.ticket, door=door)
    if taken.face:
        data = taken.face.model_dump_json().encode()
        face = current().keys.encrypt(data, f"look {taken.ticket}")
        known = asked.update(state=State.ARRIVED, face=face)
    else:
        known = asked.update(state=State.COMPANY if taken.company else State.SPENT)
    if not known:
        raise Forgery("it is a look that nobody is waiting for")


def examine_arrivals() -> None:
    for look in Look.objects.filter(state=State.ARRIVED).order_by("time")[:5]:
        try:
            _examine(look)
        except Exception as error:  # or one bad look would hold up all that follow
            _close(look, State.SPENT)
            if not isinstance(error, FacelatchError):
                raise


def prune() -> None:
    """Those that count towards an enrolment go with it."""
    idle = ~Q(purpose=Purpose.ENROL) | Q(state__in=[State.ASKED, State.SPENT])
    Look.objects.filter(idle, time__lt=timezone.now() - timedelta(1)).delete()


def occasions_so_far(person: Person) -> int:
    kept = person.looks.filter(state=State.KEPT, cards=_cards(person))
    return agreement.occasions(kept.values_list("time", flat=True), _apart())


def is_full(person: Person) -> bool:
    return person.looks.filter(state__in=Look.WITH_FACE, cards=_cards(person)).count() >= MOST_KEPT


def _admitted(offer: LookOffer) -> Person | None:
    return Person.objects.filter(Q(pk=offer.person), consent_version__isnull=False).first()


def _code_holder(code: str) -> Person | None:
    holding = self_enrolment.in_state(AGREED).filter(code=keyed_hash(code))
    found = holding.filter(code_expires__gt=timezone.now(), person__enrolled=None).first()
    return found.person if found and not Site.objects.get().restored else None


def _purpose(offer: LookOffer) -> Look.Purpose | None:
    """A restored hub may have yet to hear of a withdrawal."""
    if (person := _admitted(offer)) is None or Site.objects.get().restored:
        return None
    if person.enrolled:
        return Purpose.LEARN if learning.is_due(person, by_card=offer.by_card) else None
    if not (offer.by_card and self_enrolment.in_state(AGREED).filter(person=person).exists()):
        return None
    counted = Q(state__in=[*Look.WITH_FACE, State.COMPANY]) | Look.awaited()
    lately = person.looks.filter(counted, time__gt=timezone.now() - _apart()).count()
    return Purpose.ENROL if lately < MOST_AN_OCCASION and not is_full(person) else None


def _examine(look: Look) -> None:
    face, person = _packed(look), look.person
    if look.purpose == Purpose.SCAN:
        _propose(look, face, [look])
        return
    seen = faces.opened(face)
    if len(seen.views) != 1:
        raise FacelatchError("a look is one view")
    with faces.recognizing(everyone=True) as recognizer:
        if recognizer.already_enrolled(seen, str(person.id)):
            _close(look, State.COMPANY)
            return
    if look.purpose == Purpose.LEARN:
        learning.learn(look, seen)
        _close(look, State.SPENT)
        return
    theirs = person.looks.filter(purpose=Purpose.ENROL)
    theirs.exclude(cards=_cards(person)).delete()  # the card may never have been theirs
    company = list(theirs.filter(state=State.COMPANY).values_list("time", flat=True))
    kept = theirs.filter(Q(state=State.KEPT) | Q(pk=look.pk)).order_by("time")
    with faces.recognizing(everyone=True) as recognizer:
        rows = {Comparable(faces.opened(_packed(each)), recognizer): each for each in kept}
        timed = {each: timezone.localtime(row.time) for each, row in rows.items()}
        agreed = agreement.agreeing(timed, company, current().config.enrolment)
        whole = agreement.enrolment_of(agreed) if agreed else None
    if whole:
        _propose(look, pack(whole.to_bytes(), timezone.now()), [rows[each] for each in agreed])
    Look.objects.filter(pk=look.pk, state=State.ARRIVED).update(state=State.KEPT)


def _propose(look: Look, face: PackedFace, sources: list[Look]) -> None:
    """Unless consent, the cards or the face have changed meanwhile."""
    with changing(SYSTEM, Role.ADMINISTRATOR):
        waiting = self_enrolment.in_state(AGREED).filter(person__enrolled=None)
        found = waiting.filter(person__looks=look).first()
        if found and (not look.by_card or look.cards == _cards(found.person)):
            self_enrolment.propose(found.person, face, sources)
        else:
            _close(look, State.SPENT)


def _close(look: Look, state: Look.State) -> None:
    Look.objects.filter(pk=look.pk).update(state=state, face=None)


def _packed(look: Look) -> PackedFace:
    assert look.face
    return PackedFace.model_validate_json(current().keys.decrypt(look.face, f"look {look.pk}"))


def _cards(person: Person) -> str:
    return keyed_hash(" ".join(sorted(person.cards)))


def _apart() -> timedelta:
    return timedelta(hours=current().config.enrolment.apart_hours)
