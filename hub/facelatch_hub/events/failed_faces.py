"""Tries by face that named nobody, and whose they probably were. Nothing is stored for this."""

from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from facelatch_hub.models import Event, Person

CARD_WITHIN = timedelta(seconds=30)
ENTRIES_BETWEEN = 10  # such as a bell, a pause and the release
RECENT, USUAL = timedelta(1), timedelta(7)
FEWEST_TRIES, FALL = 20, 0.2

FAILED = Q(
    result=Event.Result.REFUSED, what__in=("unknown", "spoof", "retry"), method__contains="face"
)
RECOGNISED = Q(what="match", method__contains="face")


class Miss(NamedTuple):
    person_id: UUID
    failure: Event


def followed_by_card(events: QuerySet[Event]) -> list[Miss]:
    """Newest first: a failed face, and then a card among `events` whose holder has a face."""
    earlier = Event.objects.filter(
        journal=OuterRef("journal"),
        seq__lt=OuterRef("seq"),
        seq__gte=OuterRef("seq") - ENTRIES_BETWEEN,
        direction="in",
    )
    earlier = earlier.exclude(result=Event.Result.EVENT).exclude(what="no_face")
    last_try = earlier.order_by("-seq").values("pk")[:1]
    cards = events.filter(what="match", method__in=("card", "card+pin"), direction="in")
    cards = cards.filter(person__enrolled__lt=F("time")).annotate(last_try=Subquery(last_try))
    rows = list(cards.order_by("-time").values_list("person", "time", "last_try"))
    tries = Event.objects.filter(FAILED, method="face", pk__in=cards.values("last_try"))
    failures = {each.pk: each for each in tries.select_related("door")}
    return [
        Miss(person_id, failure)
        for person_id, time, last in rows
        if (failure := failures.get(last)) and abs(time - failure.time) <= CARD_WITHIN
    ]


def of_person(person: Person, days: int = 30, most: int = 5) -> list[Event]:
    lately = Event.objects.filter(person=person, time__gte=timezone.now() - timedelta(days))
    return [each.failure for each in followed_by_card(lately)[:most]]


def falling_doors() -> dict[int, str]:
    """Those that recognise a much smaller share of their visitors than they did, by id."""
    now = timezone.now()
    usual, recent = _shares(now - RECENT - USUAL, now - RECENT), _shares(now - RECENT, now)
    return {
        door: f"{share:.0%} of faces were recognised in the last day, and {usual[door]:.0%} "
        "in the week before"
        for door, share in recent.items()
        if usual.get(door, 0) - share >= FALL
    }


def _shares(since: datetime, until: datetime) -> dict[int, float]:
    tries = Event.objects.filter(FAILED | RECOGNISED, time__gte=since, time__lt=until)
    counts = tries.values_list("door").annotate(Count("pk"), good=Count("pk", RECOGNISED))
    return {door: good / count for door, count, good in counts if count >= FEWEST_TRIES}
