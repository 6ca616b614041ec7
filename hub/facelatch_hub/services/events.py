"""Reading the event log. A page walks an index, and nothing is counted."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet

from facelatch_hub.errors import Invalid
from facelatch_hub.models import Event
from facelatch_hub.services import doors
from facelatch_hub.services.checking import storable

COLUMNS = ("time", "door", "result", "what", "person", "person_id", "reason", "method", "score")


@dataclass(frozen=True)
class Filter:
    door: str | None = None
    person: UUID | None = None
    result: Event.Result | None = None
    what: str | None = None  # an outcome such as `spoof`, or an event such as `forced_open`
    since: datetime | None = None
    until: datetime | None = None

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
        return Event.objects.filter(**{key: value for key, value in wanted.items() if value})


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
    return list(picked.order_by("-time", "-pk"))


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
    name = event.person.name if event.person else None
    named = {"door": event.door.name, "person": name}
    return {key: named[key] if key in named else getattr(event, key) for key in COLUMNS}


def as_csv(chosen: Filter) -> Iterator[str]:
    """Line by line, for a spreadsheet: with a byte-order mark, and no cell that is a formula."""
    yield "\ufeff" + _line(COLUMNS)
    for event in everything(chosen):
        row = as_row(event) | {"time": event.time.isoformat(timespec="milliseconds")}
        yield _line(tuple(row.values()))


def _line(cells: tuple[object, ...]) -> str:
    def inert(cell: object) -> object:
        formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠"))
        return f"'{cell}" if formula else cell

    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerow(map(inert, cells))
    return text.getvalue()
