"""A year of events at a large site, and what each page then costs. No figure depends on speed."""

import uuid
from datetime import timedelta
from typing import NamedTuple

from console_site import add_event, furnish  # isort: skip (it boots Django)

from django.db import connection, transaction
from django.utils import timezone

from facelatch_hub.assignments import assignments
from facelatch_hub.doors.doors import add as add_door
from facelatch_hub.events.events import update_statistics
from facelatch_hub.models import AuditEntry, Board, Door, Event, Group, Journal, Person, Site
from facelatch_hub.reports.catalogue import KINDS
from hub_rig import ADMIN

YEAR_S = 365 * 86_400
STEPS_A_TICK = 1000
STEPS_AN_EVENT = 3  # the fewest in which SQLite passes over one
NO_PAGES = "export-events", "face", "confirm", "cancel"  # all events, a picture, and two posts


class Cost(NamedTuple):
    queries: int
    events_read: int
    scans: list[str]  # the plans that read the table of events through


def addresses():
    """Furnishes a hub with a handful of events. Returns every page, and each way to filter."""
    named = furnish("member-x")
    add_door(ADMIN, "back")  # which does not know them
    add_event(result="refused", what="unknown")
    add_event("back", result="refused", what="unknown")
    last = add_event(result="event", what="lockdown")
    found = [address for name, address in named.items() if name not in NO_PAGES]
    found += ["/doors/front?over=week", "/people?q=member&page=150", "/people?group=member-x"]
    outcomes = "", "visits", "admitted", "refused", "unknown", "spoof", "alarms", "all"
    narrowings = "", "door=front", "name=member-x", "name=member-x&door=front", "since=1d"
    found += [f"/events?outcome={each}&{more}" for each in outcomes for more in narrowings]
    found += ["/events?until=2100-01-01T00:00", f"/events?before={last.pk}"]
    for name, kind in KINDS.items():
        values = {"person": "member-x", "door": "front"}
        needed = "&".join(f"{key}={values[key]}" for key in kind.needs)
        more = [f"{key}={values[key]}" for key in values if key in kind.takes and not needed]
        found += [f"/reports?report={name}&{each}" for each in (needed, *more)]
    return found


def grow(events, people, doors):
    """One event in 13 is a refusal. The newest are a lockdown of every door."""
    with transaction.atomic():
        for number in range(doors - 2):
            door = Door.objects.create(name=f"door-{number}")
            door.board = Board.objects.create(door=door, invited_until=timezone.now())
            door.save()
        names = {uuid.UUID(int=n): f"member-{n}" for n in range(people)}
        crowd = Person.objects.bulk_create(Person(pk, name, name) for pk, name in names.items())
        Group.objects.get(name="All doors").people.add(*crowd)
        assignments.assign_everyone(Site.objects.get())
        AuditEntry.objects.bulk_create(AuditEntry(actor="a", person=each) for each in crowd)
        _add_events(events, people, doors)
        for door in Door.objects.all():
            AuditEntry.objects.create(actor="a", action="lockdown", door=door)
            add_event(door.name, result="event", what="lockdown")
    update_statistics()
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # which its autovacuum would soon do


def _add_events(count, people, doors):
    start_s = (timezone.now() - timedelta(seconds=YEAR_S + 60)).timestamp()
    time_s, person = f"{start_s} + n * {YEAR_S / count}", f"(n * 7919) % {people}"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size = -500000")
            time, person = f"datetime({time_s}, 'unixepoch')", f"printf('%032x', {person})"
        else:
            time, person = f"to_timestamp({time_s})", f"lpad(to_hex({person}), 32, '0')::uuid"
        cursor.execute(
            f"""INSERT INTO hub_event
            (journal_id, seq, entry_id, door_id, time, received, result, what, person_id,
                reason, method, direction, ms)
            WITH RECURSIVE upto(n) AS
                (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM upto WHERE n < {count})
            SELECT {Journal.objects.first().pk}, n + 1, '', 1 + n % {doors}, {time}, {time},
                CASE WHEN n % 13 = 0 THEN 'refused' WHEN n % 13 = 1 THEN 'event' ELSE 'granted' END,
                CASE n % 13 WHEN 0 THEN 'unknown' WHEN 1 THEN 'doorbell' ELSE 'match' END,
                CASE WHEN n % 13 > 1 THEN {person} END, '', 'face', 'in', 100 FROM upto"""
        )


def cost(client, address):
    asked = []

    def note(execute, sql, values, many, context):
        asked.append((sql, values))
        return execute(sql, values, many, context)

    with connection.execute_wrapper(note):
        answer = client.get(address)
    assert answer.status_code < 500, address
    explain = _on_sqlite if connection.vendor == "sqlite" else _on_postgresql
    table = f'"{Event._meta.db_table}"'
    read = [explain(*each) for each in asked if each[0].startswith("SELECT") and table in each[0]]
    return Cost(len(asked), sum(n for n, _ in read), [plan for _, plans in read for plan in plans])


def _on_sqlite(sql, values):
    """It does not count rows, so this is the most that its steps could have passed over."""
    ticks = []
    with connection.cursor() as cursor:
        plan = [row[3] for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}", values).fetchall()]
        connection.connection.set_progress_handler(lambda: ticks.append(1), STEPS_A_TICK)
        cursor.execute(sql, values).fetchall()
        connection.connection.set_progress_handler(None, 0)
    # A scan of an index is a walk in its order, which ends when the page is full.
    scans = [step for step in plan if step.startswith("SCAN hub_event") and "INDEX" not in step]
    return len(ticks) * STEPS_A_TICK // STEPS_AN_EVENT, scans


def _on_postgresql(sql, values):
    def nodes(node):
        yield node
        for child in node.get("Plans", ()):
            yield from nodes(child)

    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {sql}", values)
        [[[found]]] = cursor.fetchall()
    ours = [each for each in nodes(found["Plan"]) if each.get("Relation Name") == "hub_event"]
    rows = (
        (each["Actual Rows"] + each.get("Rows Removed by Filter", 0)) * each["Actual Loops"]
        for each in ours
    )
    return int(sum(rows)), [sql for each in ours if each["Node Type"] == "Seq Scan"]
