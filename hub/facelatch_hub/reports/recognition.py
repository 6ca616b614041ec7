"""Whom the doors find hard to recognise, where and when the light is bad, and each cure."""

from collections import defaultdict
from datetime import timedelta
from statistics import mode
from typing import NamedTuple
from uuid import UUID

from django.db.models import Avg, Count, F, Q, QuerySet
from django.db.models.functions import ExtractHour

from facelatch_hub.common import formatting
from facelatch_hub.events import events, failed_faces
from facelatch_hub.events.failed_faces import RECOGNISED
from facelatch_hub.models import Door, Event, Person
from facelatch_hub.reports.report import Scope, Table, limited, who

FEWEST_MISSES, FEWEST_VISITS = 3, 5
OFTEN = 0.25  # of a person's tries, or of a door's in one hour of the day
FALLEN_TO, COMPARED_WITH = 0.8, timedelta(28)
DARK, BRIGHT = 45 / 255, 200 / 255  # the range that the camera's driver aims for

_SECOND_LOOK = "Enrol them as they look now, and keep it as a second look."
_MORE_LIGHT = "Check the infrared lamp, and that no sun or window is behind the visitor."
_LESS_LIGHT = "Shade the door from the sun, or dim the lamp."


class Advice(NamedTuple):
    cause: str
    cure: str


_FALLING = Advice("Their scores are falling.", _SECOND_LOOK)


def advice(failure: Event) -> Advice:
    if failure.brightness is not None and not DARK <= failure.brightness <= BRIGHT:
        how, cure = ("dark", _MORE_LIGHT) if failure.brightness < DARK else ("bright", _LESS_LIGHT)
        return Advice(f"It was too {how} at {failure.door.name}.", cure)
    cause, _, cue = failure.reason.partition(": ")  # as in `too far: come closer`
    cure = formatting.sentence(cue) if failure.what == "retry" and cue else _SECOND_LOOK
    return Advice(formatting.sentence(cause), cure)


def refused(scope: Scope) -> Table:
    chosen, misses = _events(scope), defaultdict[UUID, list[Event]](list)
    for person_id, failure in failed_faces.followed_by_card(chosen):
        misses[person_id].append(failure)
    assert scope.since
    before = events.Filter(scope.door.name if scope.door else None, until=scope.since).events()
    now, then = _scores(chosen), _scores(before.filter(time__gte=scope.since - COMPARED_WITH))
    found = {}
    for person_id in misses.keys() | now.keys():
        theirs, (visits, score) = misses[person_id], now.get(person_id, (0, 0.0))
        earlier_visits, earlier_score = then.get(person_id, (0, 0.0))
        often = len(theirs) >= max(FEWEST_MISSES, OFTEN * (len(theirs) + visits))
        compared = min(visits, earlier_visits) >= FEWEST_VISITS
        if often or (compared and score < FALLEN_TO * earlier_score):
            scores = f"{earlier_score:.2f} → {score:.2f}" * compared
            commonest = mode(map(advice, theirs)) if often else _FALLING
            found[person_id] = [str(len(theirs)), str(visits), scores, *commonest]
    people = Person.objects.in_bulk(found).values()
    worst_first = sorted(people, key=lambda each: (-len(misses[each.pk]), each.name_key))
    columns = ["Person", "Employee number", "Failed", "Recognised", "Mean score", "Cause", "Cure"]
    note = (
        "A failed face counts as theirs if their card came next at that door, within "
        f"{failed_faces.CARD_WITHIN.seconds} seconds. Scores are set against those of the "
        f"{COMPARED_WITH.days} days before. A new model changes everyone's."
    )
    return Table(columns, limited([*who(each), *found[each.pk]] for each in worst_first), [note])


def light(scope: Scope) -> Table:
    seen = _events(scope).exclude(brightness=None).values_list("door", ExtractHour("time"))
    counts = seen.annotate(
        tries=Count("pk"),
        dark=Count("pk", Q(brightness__lt=DARK)),
        bright=Count("pk", Q(brightness__gt=BRIGHT)),
        failed=Count("pk", failed_faces.FAILED),
    )
    names = dict(Door.objects.values_list("pk", "name"))
    rows = (
        [
            names[door],
            f"{hour:02}:00–{hour + 1:02}:00",
            *map(str, (tries, dark, bright, failed)),
            _MORE_LIGHT if dark >= bright else _LESS_LIGHT,
        ]
        for door, hour, tries, dark, bright, failed in counts
        if dark + bright >= max(FEWEST_MISSES, OFTEN * tries)
    )
    columns = ["Door", "Hour", "Faces", "Too dark", "Too bright", "Failed", "Cure"]
    return Table(columns, sorted(rows), ["A door that has only depth is never listed."])


def _events(scope: Scope) -> QuerySet[Event]:
    door = scope.door.name if scope.door else None
    return events.Filter(door, since=scope.since, until=scope.until).events()


def _scores(chosen: QuerySet[Event]) -> dict[UUID, tuple[int, float]]:
    """Each person's recognitions with the face that they have now, and their mean score."""
    theirs = chosen.filter(RECOGNISED, person__enrolled__lt=F("time")).values_list("person")
    rows = theirs.annotate(Count("pk"), Avg("score"))
    return {person_id: (count, score or 0.0) for person_id, count, score in rows}
