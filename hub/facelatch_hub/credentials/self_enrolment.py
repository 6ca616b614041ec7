"""A member's way from an invitation to an enrolled face, with no operator at the door.

invited ─agree─▶ agreed ─looks that agree, or a scan─▶ checking ─confirm─▶ enrolled
"""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from facelatch.messages.looks import CODE_DIGITS
from facelatch.messages.sync import PackedFace
from facelatch_hub.boot import current
from facelatch_hub.common.authorisation import SYSTEM, Actor, changing
from facelatch_hub.common.restrictions import keyed_hash
from facelatch_hub.credentials import consent, enrolment, learning
from facelatch_hub.errors import HubError
from facelatch_hub.models import EnrolmentSession, Look, MemberMail, Person, Role, SelfEnrolment
from facelatch_hub.people import people
from facelatch_hub.people.edits import require_present

INVITATION_LASTS = timedelta(30)
CODE_LASTS = timedelta(hours=24)
# A card that is reported lost this soon after it enrolled a face may have enrolled its finder's.
CARD_VOUCHES_AFTER = timedelta(14)

State, SessionState = SelfEnrolment.State, EnrolmentSession.State


def of(person: Person) -> SelfEnrolment | None:
    return SelfEnrolment.objects.filter(person=person).first()


def in_state(*states: str) -> QuerySet[SelfEnrolment]:
    """Those that have not expired."""
    return SelfEnrolment.objects.filter(state__in=states, expires__gt=timezone.now())


def invite(actor: Actor, person: Person) -> SelfEnrolment:
    """Within `changing`. An enrolment that is under way goes on."""
    require_present(person)
    actor.record("invited", person=person.id)
    under_way = in_state(*SelfEnrolment.UNDER_WAY).filter(person=person).first()
    return under_way or _begin(person, State.INVITED, INVITATION_LASTS)


def may_answer(person: Person) -> bool:
    """Whether a link lets them agree. It never undoes a withdrawal: that takes a new invitation."""
    if person.enrolled or in_state(*SelfEnrolment.UNDER_WAY).filter(person=person).exists():
        return person.consent_version != consent.latest().version
    return in_state(*SelfEnrolment.UNANSWERED).filter(person=person).exists()


def agree(actor: Actor, person_id: UUID, version: int, note: str = "") -> Person:
    """From now on the doors look at them. Saying it again changes nothing."""
    with changing(actor, Role.OPERATOR):
        person, found = people.get(person_id), SelfEnrolment.objects.filter(pk=person_id).first()
        text = consent.get(version)
        state = found.state if found else None
        if state in (State.ENDED, State.DECLINED) and not person.consent_given:
            raise HubError(f"{person.name} has declined, or their consent has ended: invite them")
        begins = state in (None, State.INVITED) or person.consent_version != version
        if begins:
            person = people.record_consent(actor, person_id, note, version)
        if not text.covers_learning:
            person = learning.drop(actor, person_id)
        if begins and state not in SelfEnrolment.UNDER_WAY:
            lasts = timedelta(current().config.enrolment.days)
            begun = _begin(person, State.ENROLLED if person.enrolled else State.AGREED, lasts)
            person.links.filter(mailed_to="").update(expires=begun.expires)  # they get no other
    return person


def answer(actor: Actor, person_id: UUID, version: int, *, agrees: bool) -> None:
    """A member's own, to the text that they were shown."""
    with changing(actor, Role.OPERATOR):
        person, found = people.get(person_id), SelfEnrolment.objects.filter(pk=person_id)
        if not may_answer(person):
            return
        if agrees and version != consent.latest().version:
            raise HubError("the text has changed since you opened it: read it again")
        if agrees:
            found.filter(state=State.DECLINED).update(state=State.INVITED)
            agree(actor, person_id, version, "On their own page")
        elif found.filter(state=State.INVITED).exists():
            if not person.enrolled:
                people.erase_face(actor, person_id)
            found.update(state=State.DECLINED)
            actor.record("consent_declined", person=person_id)


def give_code(actor: Actor, person_id: UUID) -> tuple[str, datetime]:
    """With its expiry. It takes the place of any earlier one, and cannot be read back."""
    with changing(actor, Role.OPERATOR):
        person = people.get(person_id)
        if not (found := in_state(State.AGREED).filter(person=person).first()):
            raise HubError(f"{person.name} must first agree to an invitation, and have no face yet")
        while True:
            code = f"{secrets.randbelow(10**CODE_DIGITS):0{CODE_DIGITS}}"
            if not SelfEnrolment.objects.filter(code=keyed_hash(code)).exists():
                break
        found.code, found.scan_failed = keyed_hash(code), False
        found.code_expires = min(timezone.now() + CODE_LASTS, found.expires)
        found.save()
        actor.record("enrolment_code_given", person=person_id)
        return code, found.code_expires


def propose(person: Person, face: PackedFace, looks: Sequence[Look]) -> None:
    """Within `changing`. It is then examined like any scan, and the looks have done their job."""
    session = EnrolmentSession.objects.create(person=person, unattended=True)
    enrolment.receive(session, face)
    seen_at = [
        {"door": look.door.name, "time": look.time.isoformat(), "by_card": look.by_card}
        for look in looks
    ]
    person.looks.all().delete()
    theirs = SelfEnrolment.objects.filter(person=person)
    theirs.update(
        state=State.CHECKING, session=session, seen_at=seen_at, code=None, scan_failed=False
    )


def awaiting_an_operator() -> QuerySet[SelfEnrolment]:
    ready = in_state(State.CHECKING).filter(session__state=SessionState.READY)
    ready = ready.filter(session__same_face=False)
    confirms_all = current().config.enrolment.confirm
    return ready if confirms_all else ready.filter(session__look_alike__isnull=False)


def doubt_card(actor: Actor, person: Person) -> None:
    """Within `changing`, when a card is reported lost: someone else may have been using it."""
    found = of(person)
    person.looks.all().delete()
    learning.drop(actor, person.id)
    if not (found and found.session and any(each["by_card"] for each in found.seen_at)):
        return
    enrolment.fail(found.session, "the card was reported lost")
    latest = person.enrolment_sessions.filter(state=SessionState.CONFIRMED).order_by("started")
    recent = person.enrolled and timezone.now() - person.enrolled < CARD_VOUCHES_AFTER
    if recent and latest.defer("face").last() == found.session:
        people.erase_face(actor, person.id, "the card that had just enrolled it was lost")
        invite(actor, person)
        tell(person, MemberMail.Kind.INVITATION)


def tell(person: Person, kind: MemberMail.Kind) -> None:
    if person.email and current().config.alerts.email:
        MemberMail.objects.create(person=person, kind=kind)


def settle() -> None:
    """Carry each enrolment as far as it can go without anyone's help."""
    ready = in_state(State.CHECKING).filter(session__state=SessionState.READY)
    for found in ready.exclude(pk__in=awaiting_an_operator().values("pk")):
        assert found.session
        try:
            enrolment.confirm(SYSTEM, found.session.pk)
        except HubError as error:
            enrolment.fail(found.session, str(error))
    closed = Q(state=State.CHECKING) & ~Q(session__state__in=EnrolmentSession.OPEN)
    overdue = Q(expires__lte=timezone.now(), state__in=(State.INVITED, *SelfEnrolment.UNDER_WAY))
    enrolled = Q(state=State.AGREED, person__enrolled__isnull=False)
    due = SelfEnrolment.objects.filter(closed | overdue | enrolled)
    for person_id in due.values_list("pk", flat=True)[:20]:
        with changing(SYSTEM, Role.ADMINISTRATOR):
            if still_due := due.filter(pk=person_id).first():
                _conclude(still_due)


def _conclude(found: SelfEnrolment) -> None:
    person, session = found.person, found.session
    theirs = SelfEnrolment.objects.filter(pk=person.pk)
    if person.enrolled and found.state != State.INVITED:
        person.looks.all().delete()
        theirs.update(state=State.ENROLLED, code=None)
        tell(person, MemberMail.Kind.ENROLLED)
    elif found.expires <= timezone.now():
        people.end_self_enrolment(person, State.EXPIRED)
        SYSTEM.record("invitation_expired", person=person.id)
    elif session and session.state == SessionState.CANCELLED:
        people.end_self_enrolment(person)
    else:
        by_code = not any(each["by_card"] for each in found.seen_at)
        theirs.update(state=State.AGREED, session=None, seen_at=[], scan_failed=by_code)
        SYSTEM.record("self_enrolment_failed", person=person.id)


def _begin(person: Person, state: SelfEnrolment.State, lasts: timedelta) -> SelfEnrolment:
    people.end_self_enrolment(person)
    new = {"state": state, "expires": timezone.now() + lasts, "scan_failed": False}
    return SelfEnrolment.objects.update_or_create(person=person, defaults=new)[0]
