"""Enrolment: at a door or from captures, then examined, and stored once someone confirms it."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from facelatch.capture.reader import read_capture
from facelatch.control.enrolment_checks import consent_refusal, resemblance
from facelatch.errors import FacelatchError
from facelatch.face.enrolled import enrolled_faces
from facelatch.face.enrolment import Enrolment
from facelatch.fleet.packing import pack
from facelatch.messages.sync import PackedFace
from facelatch.recognizer import Recognizer
from facelatch_hub.assignments.assignments import assign
from facelatch_hub.boot import current
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.credentials import faces
from facelatch_hub.doors import commands, doors
from facelatch_hub.errors import HubError, NotFound
from facelatch_hub.models import EnrolmentSession, Face, Person, Role
from facelatch_hub.people import people

SCAN_S = 120
CONFIRM_WITHIN = timedelta(minutes=30)

State = EnrolmentSession.State
_CHECKING = "checking the views"


def start(actor: Actor, person_id: UUID | str, door_name: str) -> EnrolmentSession:
    """Returns at once: `get` it again until it is ready or has failed."""
    with changing(actor, Role.OPERATOR):
        person, door = _consenting(person_id), doors.get(door_name)
        command = commands.queue(actor, door, "enrol", SCAN_S)
        actor.record("enrolment_started", door=door, person=person.id)
        return EnrolmentSession.objects.create(
            person=person, command=command, hint="waiting for the door"
        )


def from_captures(
    actor: Actor, person_id: UUID | str, captures: Iterable[Path]
) -> EnrolmentSession:
    """Returns a session that is ready to confirm."""
    actor.require(Role.OPERATOR)
    _consenting(person_id)
    with faces.recognizing(everyone=False) as recognizer:
        enrolment = recognizer.enrol(chain.from_iterable(map(read_capture, captures)))
    with changing(actor, Role.OPERATOR):
        session = EnrolmentSession.objects.create(person=_consenting(person_id))
        actor.record("enrolment_started", "from captures", person=session.person_id)
        receive(session, pack(enrolment.to_bytes(), timezone.now()))
    examine(session.pk)
    return get(session.pk)


def get(session_id: UUID) -> EnrolmentSession:
    related = EnrolmentSession.objects.select_related("person", "look_alike", "command__door")
    session = related.filter(pk=session_id).first()
    if session is None:
        raise NotFound(f"there is no enrolment with the id {session_id}")
    if session.state == State.SITTING and session.command:
        command = commands.settled(session.command)
        if command.finished and _close(session, State.FAILED, command.detail, State.SITTING):
            session.refresh_from_db()
    double_gone = session.same_face and not (session.look_alike and session.look_alike.enrolled)
    if double_gone and _in(session, State.READY).update(state=State.TAKEN, hint=_CHECKING):
        session.refresh_from_db()
    overdue = not session.unattended and timezone.now() - session.started > CONFIRM_WITHIN
    if overdue and _close(session, State.FAILED, "nobody confirmed it in time"):
        session.refresh_from_db()
    return session


def preview(actor: Actor, session_id: UUID) -> Enrolment:
    """The views of a session that is ready, for showing to whoever is to confirm it."""
    actor.require(Role.OPERATOR)
    return faces.opened(_taken(_ready(session_id)))


def confirm(actor: Actor, session_id: UUID, *, add: bool = False) -> Person:
    """The face takes the place of any earlier one, or is added to it as a second look."""
    actor.require(Role.OPERATOR)
    while True:  # so that two sessions of one face cannot both succeed
        session, seen = _ready(session_id), _enrolled_so_far()
        face = _taken(session)
        with faces.recognizing(everyone=True) as recognizer:
            double = resemblance(recognizer, faces.opened(face), str(session.person_id)).double
            if add and not double:
                face = _joined(session.person, face, recognizer)
        with changing(actor, Role.OPERATOR) as site:
            if _enrolled_so_far() != seen:
                continue
            if double:
                raise HubError(f"this face is already enrolled as {people.get(double).name}")
            person = _consenting(_ready(session_id).person_id)
            faces.store(person, face.model_copy(update={"enrolled": timezone.now()}))
            _close(session, State.CONFIRMED, "")
            for other in person.enrolment_sessions.filter(state__in=EnrolmentSession.OPEN).defer(
                "face"
            ):
                cancel(actor, other.pk)  # or it could later replace the one just confirmed
            actor.record("face_enrolled", person=person.id)
            assign(site, [person.id])
            return person


def cancel(actor: Actor, session_id: UUID) -> None:
    with changing(actor, Role.OPERATOR):
        session = get(session_id)
        if not _close(session, State.CANCELLED, ""):
            return
        actor.record("enrolment_cancelled", person=session.person_id)
        if session.command and session.state == State.SITTING:
            commands.cancel(actor, session.command)


def fail(session: EnrolmentSession, why: str) -> None:
    _close(session, State.FAILED, why)


def receive(session: EnrolmentSession, face: PackedFace) -> None:
    """Only a session that is still waiting for its views takes them."""
    _in(session, State.SITTING).update(
        state=State.TAKEN, face=_encrypted(session, face), hint=_CHECKING, fraction=1
    )


def examine(session_id: UUID) -> None:
    """Make the template, and see whom it is like. A door's own template is not trusted."""
    session = EnrolmentSession.objects.filter(pk=session_id, state=State.TAKEN).first()
    if session is None:
        return
    try:
        findings = _findings(session)
    except FacelatchError as error:
        _close(session, State.FAILED, str(error))
    else:
        _in(session, State.TAKEN).update(state=State.READY, hint="", **findings)


def _findings(session: EnrolmentSession) -> dict[str, Any]:
    enrolment, own_id = faces.opened(_taken(session)), str(session.person_id)
    with faces.recognizing(everyone=True) as recognizer:
        face = faces.with_template(pack(enrolment.to_bytes(), timezone.now()), recognizer)
        whole = enrolled_faces(enrolment, recognizer.model.reference)[0]
        found = resemblance(recognizer, enrolment, own_id)
    return {
        "face": _encrypted(session, face),
        "views": face.views,
        "pictures": face.pictures,
        "noise_mm": float(whole.noise_mm),
        "covered": float(whole.covered),
        "look_alike": Person.objects.filter(pk=found.look_alike).first()
        if found.look_alike
        else None,
        "same_face": found.double is not None,
        "matches_earlier": found.matches_earlier,
    }


def _joined(person: Person, face: PackedFace, recognizer: Recognizer) -> PackedFace:
    earlier, second = Face.objects.filter(person=person).first(), faces.opened(face)
    if earlier is None or str(person.id) not in recognizer.templates:
        raise HubError(f"{person.name} has no earlier face to add this one to")
    if not recognizer.same_person(second, str(person.id)):
        raise HubError(f"this face does not match {person.name}'s, so it can only replace it")
    both = faces.opened(faces.anchor(earlier)).joined(second)
    return faces.with_template(pack(both.to_bytes(), timezone.now()), recognizer)


def _consenting(person_id: UUID | str) -> Person:
    person = people.get(person_id)
    if why := consent_refusal(person.name, person.consent_given):
        raise HubError(why)
    return person


def _ready(session_id: UUID) -> EnrolmentSession:
    session = get(session_id)
    if session.state != State.READY:
        why = f": {session.hint}" if session.state == State.FAILED else ""
        raise HubError(f"the enrolment is not ready but {session.state}{why}")
    return session


def _enrolled_so_far() -> object:
    return Face.objects.aggregate(Count("pk"), Max("person__enrolled"))


def _in(session: EnrolmentSession, *states: str) -> QuerySet[EnrolmentSession]:
    return EnrolmentSession.objects.filter(pk=session.pk, state__in=states)


def _close(session: EnrolmentSession, state: str, hint: str, *only_from: str) -> bool:
    return bool(
        _in(session, *only_from or EnrolmentSession.OPEN).update(state=state, hint=hint, face=None)
    )


def _encrypted(session: EnrolmentSession, face: PackedFace) -> bytes:
    return current().keys.encrypt(face.model_dump_json().encode(), _context(session))


def _taken(session: EnrolmentSession) -> PackedFace:
    assert session.face
    text = current().keys.decrypt(session.face, _context(session))
    return PackedFace.model_validate_json(text)


def _context(session: EnrolmentSession) -> str:
    """Stored faces are bound to these very words."""
    return f"sitting {session.pk}"
