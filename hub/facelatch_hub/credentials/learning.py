"""Enrolments that keep up. Doors get the first enrolment with the latest looks joined to it."""

from datetime import datetime, timedelta
from uuid import UUID

from django.utils import timezone

from facelatch.face.enrolment import Enrolment
from facelatch.fleet.packing import pack
from facelatch.messages.sync import LEARNED_LOOKS
from facelatch.recognizer import Recognizer
from facelatch_hub.assignments.assignments import assign, hours_by_door
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import SYSTEM, Actor, changing
from facelatch_hub.credentials import agreement, consent, faces
from facelatch_hub.credentials.agreement import MOST_LEARNED, Comparable
from facelatch_hub.models import Board, Face, Look, Person, Role
from facelatch_hub.people import people

# Each look that is learned sends the face to all their doors again. Whoever falls back on their
# card may have been refused, and so waits less.
PAUSE, PAUSE_BY_CARD = timedelta(7), timedelta(1)
TRIES_A_DAY = 2


def times(person: Person) -> list[datetime]:
    """Of their learned looks, oldest first."""
    learned = Face.objects.filter(person=person).values_list("learned", flat=True).first()
    return list(map(datetime.fromisoformat, learned or ()))


def is_due(person: Person, *, by_card: bool) -> bool:
    if not (person.enrolled and consent.covers_learning(person)):
        return False
    now, last = timezone.now(), max([person.enrolled, *times(person)])
    if now - last < (PAUSE_BY_CARD if by_card else PAUSE):
        return False
    tries = person.looks.filter(by_card=by_card, time__gt=now - timedelta(1))
    return tries.count() < TRIES_A_DAY


def learn(look: Look, seen: Enrolment) -> None:
    """If it matches the first enrolment well enough."""
    person = look.person
    face = Face.objects.select_related("person").filter(person=person).first()
    if face is None or not person.enrolled or not _doors_take_looks():
        return
    anchor, current = faces.opened(faces.anchor(face)), faces.opened(faces.packed(face))
    with faces.recognizing(everyone=True) as recognizer:
        pair = Comparable(seen, recognizer), Comparable(anchor, recognizer)
        threshold = _strictest_threshold(person, recognizer)
        if not agreement.may_learn(*pair, str(person.id), threshold, by_card=look.by_card):
            return
        joined = agreement.with_learned(anchor, current, seen)
        if recognizer.already_enrolled(joined, str(person.id)):
            return
        new = faces.with_template(pack(joined.to_bytes(), person.enrolled), recognizer)
    with changing(SYSTEM, Role.ADMINISTRATOR) as site:
        unchanged = Person.objects.filter(looks=look, face_digest=face.person.face_digest).first()
        # A door under review is sent a change to someone as their removal.
        reviewing = Board.objects.filter(retired=None, joined__isnull=False)
        if reviewing.exclude(review=Board.Review.NONE).exists():
            return
        if unchanged and consent.covers_learning(unchanged):
            learned = [*face.learned, look.time.isoformat()][-MOST_LEARNED:]
            faces.store(unchanged, new, faces.anchor(face), learned)
            SYSTEM.record("look_learned", door=look.door, person=person.id)
            assign(site, [person.id])


def drop(actor: Actor, person_id: UUID | str) -> Person:
    """Their doors go back to the first enrolment."""
    with changing(actor, Role.OPERATOR) as site:
        person = people.get(person_id)
        person.looks.filter(purpose=Look.Purpose.LEARN).delete()
        if (face := Face.objects.filter(person=person).first()) and face.learned:
            faces.store(person, faces.anchor(face))
            actor.record("looks_dropped", person=person.id)
            restrictions.note("person", person.id, looks_dropped=True)
            assign(site, [person.id])
    return person


def _doors_take_looks() -> bool:
    """Any door may be given this person later, and an older one could not read their face."""
    reports = (board.latest for board in Board.objects.filter(retired=None))
    return all(LEARNED_LOOKS in report.features for report in reports if report)


def _strictest_threshold(person: Person, recognizer: Recognizer) -> float:
    """Of their doors, as if each held everyone. So nobody is learned whom one would refuse."""
    boards = Board.objects.filter(door__in=list(hours_by_door(person)), retired=None)
    chances = [board.latest.in_force.stranger_chance for board in boards if board.latest]
    chance = min(filter(None, [*chances, recognizer.stranger_chance]))
    return recognizer.model.calibration.threshold(len(recognizer.templates), chance)
