"""The event log. A page walks an index, and nothing is counted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, When
from django.utils import timezone
from pydantic import BaseModel, Field

from facelatch_hub.common import exporting
from facelatch_hub.common.authorisation import take_turn
from facelatch_hub.common.validation import storable
from facelatch_hub.doors import doors
from facelatch_hub.errors import Invalid
from facelatch_hub.models import AuditEntry, Event
from facelatch_hub.people.person_details import name_key

LOCKDOWNS = ("lockdown", "lockdown_lifted")
COLUMNS = (
    "time",
    "door",
    "result",
    "what",
    "person",
    "person_id",
    "reason",
    "method",
    "score",
    "employee_number",
    "direction",
)


class EventOut(BaseModel):
    id: int
    time: datetime
    door: str
    result: Event.Result
    what: str = Field(description="A decision's outcome, or an event's name")
    person: str | None = Field(description="Null once they are erased")
    person_id: UUID | None
    reason: str
    method: str
    score: float | None
    employee_number: str | None
    direction: str
    entry_id: str = Field(description="The door's own, which stays the same after a restore")

    @classmethod
    def of(cls, event: Event) -> "EventOut":
        return cls(id=event.pk, entry_id=event.entry_id, **as_row(event))


@dataclass(frozen=True)
class Filter:
    door: str | None = None
    person: UUID | None = None
    result: Event.Result | None = None
    what: str | None = None  # an outcome such as `spoof`, or an event such as `forced_open`
    since: datetime | None = None
    until: datetime | None = None
    text: str | None = None  # in what happened, the reason or the person's name

    def events(self) -> QuerySet[Event]:
        if any(time and not 1900 < time.year < 9999 for time in (self.since, self.until)):
            raise Invalid("a time must lie between the years 1900 and 9999")
        wanted: dict[str, Any] = {
            "door": self.door and doors.get(self.door),
            "person": self.person,
            "result": self.result,
            "what": self.what and storable(self.what),
            "time__gte": self.since,
            "time__lt": self.until,
        }
        found = Event.objects.filter(**{key: value for key, value in wanted.items() if value})
        if text := storable(self.text or "", 200):
            named = Q(person__name_key__contains=name_key(text))
            found = found.filter(Q(what__icontains=text) | Q(reason__icontains=text) | named)
        return found


def append(rows: list[Event]) -> None:
    """Each once. Writers take turns, or a cursor could pass an id that is yet to be committed."""
    with transaction.atomic():
        take_turn(b"events")
        Event.objects.bulk_create(rows, ignore_conflicts=True)


def following(chosen: Filter, after: int, limit: int) -> list[Event]:
    """In the order of their arrival, so that the backlog of a door that was away is not missed."""
    ids = list(chosen.events().filter(pk__gt=after).order_by("pk").values_list("pk")[:limit])
    picked = Event.objects.filter(pk__in=[pk for (pk,) in ids])
    return list(picked.select_related("door", "person").order_by("pk"))


def page(chosen: Filter, before: int | None = None, limit: int = 50) -> list[Event]:
    """Newest first. For the next page, pass the last event's id as `before`."""
    events = chosen.events()
    if before is not None:
        time = Event.objects.filter(pk=before).values_list("time", flat=True).first()
        if time is None:
            return []
        events = events.filter(Q(time__lt=time) | Q(pk__lt=before), time__lte=time)
    # The page is picked alone, or the planner might start from the doors and sort every event.
    ids = list(events.order_by("-time", "-pk").values_list("pk", flat=True)[:limit])
    picked = Event.objects.filter(pk__in=ids).select_related("door", "person")
    return list(picked.annotate(ordered_by=_ordered_by()).order_by("-time", "-pk"))


def _ordered_by() -> Case:
    return Case(*(When(what=what, then=_who_ordered(what)) for what in LOCKDOWNS))


def _who_ordered(what: str) -> Subquery:
    """A lockdown or a lift. An order accounts only for the first such event that follows it."""
    event = {name: OuterRef(OuterRef(name)) for name in ("pk", "door", "received")}
    since = Event.objects.filter(
        what=what, received__gte=OuterRef("time"), received__lte=event["received"]
    )
    # Sums have no index, so the search starts from the time, and not from all the door's events.
    earlier = since.alias(at=F("door") + 0, number=F("pk") + 0)
    earlier = earlier.filter(at=event["door"], number__lt=event["pk"])
    orders = AuditEntry.objects.filter(
        door=OuterRef("door"), action__in=LOCKDOWNS, time__lte=OuterRef("received")
    )
    by = Case(When(~Exists(earlier), action=what, then="actor"))
    return Subquery(orders.order_by("-pk").annotate(by=by).values("by")[:1])


def update_statistics() -> None:
    """Without them SQLite may walk every grant to find one person's. PostgreSQL keeps its own."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA analysis_limit = 20000")
            cursor.execute(f"ANALYZE {Event._meta.db_table}")


def everything(chosen: Filter) -> Iterator[Event]:
    """Newest first, a page in memory at a time."""
    before = None
    while events := page(chosen, before, 500):
        yield from events
        before = events[-1].pk


def as_row(event: Event) -> dict[str, Any]:
    person = event.person
    named = {
        "door": event.door.name,
        "person": person and person.name,
        "employee_number": person and person.employee_number,
    }
    return {key: named[key] if key in named else getattr(event, key) for key in COLUMNS}


def as_csv(events: Iterable[Event]) -> Iterator[str]:
    def cells(event: Event) -> Iterable[object]:
        time = timezone.localtime(event.time).isoformat(timespec="milliseconds")
        return (as_row(event) | {"time": time}).values()

    return exporting.as_csv(COLUMNS, map(cells, events))
