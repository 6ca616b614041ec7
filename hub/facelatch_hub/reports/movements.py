"""Who passed where, who is inside, and each day's first in and last out."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice
from typing import NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Q, Subquery
from django.utils import timezone

from facelatch_hub.boot import current
from facelatch_hub.common import formatting, times
from facelatch_hub.doors import fleet
from facelatch_hub.events import events, passage
from facelatch_hub.models import Door, Event, Person, Sides
from facelatch_hub.reports.report import ERASED, MAX_ROWS, Scope, Table, limited, too_large, who

UNUSED_WITHIN = timedelta(hours=1)  # far longer than any release
MOST_DOORS_NAMED = 10


class _Grant(NamedTuple):
    time: datetime
    what: str
    door_id: int
    person_id: UUID | None
    direction: str
    method: str
    door: str
    name: str | None
    employee_number: str | None

    @property
    def who(self) -> list[str]:
        return [self.name or ERASED, self.employee_number or ""]


def passages(scope: Scope) -> Table:
    rows = limited(
        [
            times.local(event.time),
            event.door,
            event.direction if opened else "did not open it",
            *event.who,
            event.method.replace("+", " and "),
        ]
        for event, opened in islice(_grants(scope, MAX_ROWS * 2, scope.latest), scope.latest)
    )
    cut = f"These are the latest {len(rows):,}. The CSV and the page to print hold them all."
    columns = ["Time", "Door", "Way", "Person", "Employee number", "By"]
    return Table(columns, rows[::-1], [cut] * (len(rows) == scope.latest) + _gaps(scope))


def attendance(scope: Scope) -> Table:
    """Without a door given, those between two areas are left out: nobody leaves the site there."""
    indoors = (
        set()
        if scope.door
        else set(Sides.objects.exclude(outer=None).values_list("door", flat=True))
    )
    days: dict[tuple[date, UUID | None], list[str]] = {}
    for event, opened in _grants(scope, 10 * MAX_ROWS):  # newest first
        if opened and event.door_id not in indoors:
            time = timezone.localtime(event.time)
            new = [f"{time:%F}", *event.who, "", "", "", ""]
            row = days.setdefault((time.date(), event.person_id), new)
            if event.direction == "in":
                row[3:5] = f"{time:%T}", event.door
            elif row is new:
                row[5:7] = f"{time:%T}", event.door
    columns = ["Day", "Person", "Employee number", "First in", "In at", "Last out", "Out at"]
    rows = limited(sorted(days.values(), key=lambda row: (row[0], row[1].casefold())))
    note = "Last out is empty unless the day's last passage was outwards, past a reader."
    return Table(columns, rows, [note, *_gaps(scope)])


def inside(scope: Scope) -> Table:
    rows = limited(
        [str(each.area), *who(each.person), times.local(each.since), str(each.door or "")]
        for each in passage.inside(scope.area)
    )
    note = "Anyone who followed someone in is missing. Anyone who left past no reader is listed."
    by_area = "; ".join(f"{area} {n:,}" for area, n in Counter(row[0] for row in rows).items())
    note = f"Head count: {len(rows):,}{f' ({by_area})' if rows else ''}. {note}"
    if not Sides.objects.exists():
        note = "No door leads into an area yet, so the hub does not know who is inside."
    columns = ["Area", "Person", "Employee number", "Since", "Through"]
    return Table(columns, rows, [note, *_gaps(scope)])


def _grants(scope: Scope, most: int, latest: int | None = None) -> Iterator[tuple[_Grant, bool]]:
    """Newest first, each with whether the door opened, as far as the door can tell."""
    until = scope.until + UNUSED_WITHIN if scope.until else None
    person = scope.person.id if scope.person else None
    door = scope.door.name if scope.door else None
    moves = events.Filter(door, person, since=scope.since, until=until).events()
    moves = moves.filter(Q(result=Event.Result.GRANTED) | Q(what=passage.UNUSED))
    if latest and scope.until:  # or the hour past the end could fill the page
        moves = moves.filter(Q(time__lt=scope.until) | Q(what=passage.UNUSED))
    if not latest and moves.values("pk")[most : most + 1].exists():
        raise too_large(f"would read over {most:,} events")
    # Subqueries, since with a join the planner might start from the doors and sort every event.
    whose_row = Person.objects.filter(pk=OuterRef("person"))
    rows = moves.order_by("-time", "-pk").values_list(
        *_Grant._fields[:6],
        Subquery(Door.objects.filter(pk=OuterRef("door")).values("name")),
        *(Subquery(whose_row.values(key)) for key in ("name", "employee_number")),
    )
    unused: set[tuple[int, UUID | None]] = set()
    for event in map(_Grant._make, rows[: latest and 3 * latest].iterator()):
        whose = event.door_id, event.person_id
        if event.what == passage.UNUSED:
            unused.add(whose)
            continue
        if scope.until is None or event.time < scope.until:
            yield event, whose not in unused
        unused.discard(whose)


def _gaps(scope: Scope) -> list[str]:
    notes, kept = [], timedelta(current().config.retention.event_days)
    if scope.since and scope.since < timezone.now() - kept:
        notes.append(f"Events are kept for {kept.days:,} days, so the earliest may be gone.")
    unheard = [
        view.door.name
        for view in fleet.overview(scope.door.name if scope.door else None)
        if view.connection == "offline" or (view.report and view.report.status.backlog)
    ]
    if unheard:
        doors = formatting.listed(unheard, MOST_DOORS_NAMED)
        notes.append(f"The latest events may not have arrived from {doors}.")
    return notes
