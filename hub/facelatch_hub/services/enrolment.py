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
from facelatch_hub.boot import current
from facelatch_hub.errors import HubError, NotFound
from facelatch_hub.models import Command, Face, Person, Role, Sitting
from facelatch_hub.services import commands, doors, faces, people
from facelatch_hub.services.acting import Actor, changing
from facelatch_hub.services.placing import place

SITTING_S = 120
CONFIRM_WITHIN = timedelta(minutes=30)

State = Sitting.State
_CHECKING = "checking the views"


def start(actor: Actor, person_id: UUID | str, door_name: str) -> Sitting:
    """Returns at once: `get` it again until it is ready or has failed."""
    with changing(actor, Role.OPERATOR):
        person, door = _consenting(person_id), doors.get(door_name)
        command = commands.queue(actor, door, "enrol", SITTING_S)
        actor.record("enrolment_started", door=door, person=person.id)
        return Sitting.objects.create(person=person, command=command, hint="waiting for the door")


def from_captures(actor: Actor, person_id: UUID | str, captures: Iterable[Path]) -> Sitting:
    """Returns a sitting that is ready to confirm."""
    actor.require(Role.OPERATOR)
    _consenting(person_id)
    with faces.recognizing(everyone=False) as recognizer:
        enrolment = recognizer.enrol(chain.from_iterable(map(read_capture, captures)))
    with changing(actor, Role.OPERATOR):
        sitting = Sitting.objects.create(person=_consenting(person_id))
        actor.record("enrolment_started", "from captures", person=sitting.person_id)
        receive(sitting, pack(enrolment.to_bytes(), timezone.now()))
    examine(sitting.pk)
    return get(sitting.pk)


def get(sitting_id: UUID) -> Sitting:
    related = Sitting.objects.select_related("person", "look_alike", "command__door")
    sitting = related.filter(pk=sitting_id).first()
    if sitting is None:
        raise NotFound(f"there is no enrolment with the id {sitting_id}")
    if sitting.state == State.SITTING and sitting.command:
        command = commands.settled(sitting.command)
        if command.finished and _close(sitting, State.FAILED, command.detail, State.SITTING):
            sitting.refresh_from_db()
    double_gone = sitting.same_face and not (sitting.look_alike and sitting.look_alike.enrolled)
    if double_gone and _in(sitting, State.READY).update(state=State.TAKEN, hint=_CHECKING):
        sitting.refresh_from_db()
    overdue = timezone.now() - sitting.started > CONFIRM_WITHIN
    if overdue and _close(sitting, State.FAILED, "nobody confirmed it in time"):
        sitting.refresh_from_db()
    return sitting


def preview(actor: Actor, sitting_id: UUID) -> Enrolment:
    """The views of a sitting that is ready, for showing to whoever is to confirm it."""
    actor.require(Role.OPERATOR)
    return faces.opened(_taken(_ready(sitting_id)))


def confirm(actor: Actor, sitting_id: UUID, *, add: bool = False) -> Person:
    """The face takes the place of any earlier one, or is added to it as a second look."""
    actor.require(Role.OPERATOR)
    while True:  # so that two sittings of one face cannot both succeed
        sitting, seen = _ready(sitting_id), _enrolled_so_far()
        face = _taken(sitting)
        with faces.recognizing(everyone=True) as recognizer:
            double = resemblance(recognizer, faces.opened(face), str(sitting.person_id)).double
            if add and not double:
                face = _joined(sitting.person, face, recognizer)
        with changing(actor, Role.OPERATOR) as site:
            if _enrolled_so_far() != seen:
                continue
            if double:
                raise HubError(f"this face is already enrolled as {people.get(double).name}")
            person = _consenting(_ready(sitting_id).person_id)
            faces.store(person, face.model_copy(update={"enrolled": timezone.now()}))
            _close(sitting, State.CONFIRMED, "")
            for other in person.sittings.filter(state__in=Sitting.OPEN).defer("face"):
                cancel(actor, other.pk)  # or it could later replace the one just confirmed
            actor.record("face_enrolled", person=person.id)
            place(site, [person.id])
            return person


def cancel(actor: Actor, sitting_id: UUID) -> None:
    with changing(actor, Role.OPERATOR):
        sitting = get(sitting_id)
        if not _close(sitting, State.CANCELLED, ""):
            return
        actor.record("enrolment_cancelled", person=sitting.person_id)
        if sitting.command and sitting.state == State.SITTING:
            unsent = Command.objects.filter(pk=sitting.command.pk, state=Command.State.WAITING)
            door = sitting.command.door
            if not unsent.update(state=Command.State.EXPIRED) and door.board and door.board.online:
                commands.queue(actor, door, "cancel")


def receive(sitting: Sitting, face: PackedFace) -> None:
    """Only a sitting that is still waiting for its views takes them."""
    _in(sitting, State.SITTING).update(
        state=State.TAKEN, face=_encrypted(sitting, face), hint=_CHECKING, fraction=1
    )


def examine(sitting_id: UUID) -> None:
    """Make the template, and see whom it is like. A door's own template is not trusted."""
    sitting = Sitting.objects.filter(pk=sitting_id, state=State.TAKEN).first()
    if sitting is None:
        return
    try:
        findings = _findings(sitting)
    except FacelatchError as error:
        _close(sitting, State.FAILED, str(error))
    else:
        _in(sitting, State.TAKEN).update(state=State.READY, hint="", **findings)


def _findings(sitting: Sitting) -> dict[str, Any]:
    enrolment, own_id = faces.opened(_taken(sitting)), str(sitting.person_id)
    with faces.recognizing(everyone=True) as recognizer:
        face = faces.with_template(pack(enrolment.to_bytes(), timezone.now()), recognizer)
        whole = enrolled_faces(enrolment, recognizer.model.reference)[0]
        found = resemblance(recognizer, enrolment, own_id)
    return {
        "face": _encrypted(sitting, face),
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
    both = faces.opened(faces.packed(earlier)).joined(second)
    return faces.with_template(pack(both.to_bytes(), timezone.now()), recognizer)


def _consenting(person_id: UUID | str) -> Person:
    person = people.get(person_id)
    if why := consent_refusal(person.name, person.consent_given):
        raise HubError(why)
    return person


def _ready(sitting_id: UUID) -> Sitting:
    sitting = get(sitting_id)
    if sitting.state != State.READY:
        why = f": {sitting.hint}" if sitting.state == State.FAILED else ""
        raise HubError(f"the enrolment is not ready but {sitting.state}{why}")
    return sitting


def _enrolled_so_far() -> object:
    return Face.objects.aggregate(Count("pk"), Max("person__enrolled"))


def _in(sitting: Sitting, *states: str) -> QuerySet[Sitting]:
    return Sitting.objects.filter(pk=sitting.pk, state__in=states)


def _close(sitting: Sitting, state: str, hint: str, *only_from: str) -> bool:
    return bool(_in(sitting, *only_from or Sitting.OPEN).update(state=state, hint=hint, face=None))


def _encrypted(sitting: Sitting, face: PackedFace) -> bytes:
    return current().keys.encrypt(face.model_dump_json().encode(), f"sitting {sitting.pk}")


def _taken(sitting: Sitting) -> PackedFace:
    assert sitting.face
    text = current().keys.decrypt(sitting.face, f"sitting {sitting.pk}")
    return PackedFace.model_validate_json(text)
