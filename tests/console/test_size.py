"""With 10,000 people and a million events, list pages ask as often as with a few, and scan none."""

import uuid
from datetime import timedelta

from console_site import furnish  # isort: skip (it boots Django)

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from facelatch_hub.models import AuditEntry, Event, Group, Journal, Person
from facelatch_hub.services import doors
from hub_rig import ADMIN

PEOPLE, EVENTS, DOORS, APART_S = 10_000, 1_000_000, 20, 30
STEPS_A_TICK = 1000


def grow():
    for number in range(DOORS - 1):
        doors.add(ADMIN, f"door-{number}")
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("PRAGMA cache_size = -500000")
        names = {uuid.UUID(int=n): f"member-{n}" for n in range(PEOPLE)}
        crowd = Person.objects.bulk_create(Person(pk, name, name) for pk, name in names.items())
        Group.objects.get(name="All doors").people.add(*crowd)
        AuditEntry.objects.bulk_create(AuditEntry(actor="a", person=each) for each in crowd)
        start = timezone.now() - timedelta(seconds=EVENTS * APART_S + 60)
        cursor.execute(
            f"""INSERT INTO hub_event
            (journal_id, seq, entry_id, door_id, time, received, result, what, person_id,
                reason, method, direction, ms)
            WITH RECURSIVE upto(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM upto LIMIT {EVENTS})
            SELECT {Journal.objects.first().pk}, n + 1, '', 1 + n % {DOORS},
                datetime({start.timestamp()} + n * {APART_S}, 'unixepoch'), '2026-01-01',
                iif(n % 13, 'granted', 'refused'), iif(n % 13, 'match', 'unknown'),
                iif(n % 13, printf('%032x', n % {PEOPLE}), NULL), '', 'face', 'in', 100 FROM upto"""
        )


def cost(client, address):
    """Queries, and the steps that SQLite took over them. Neither depends on the machine."""
    ticks = []
    connection.connection.set_progress_handler(lambda: ticks.append(1), STEPS_A_TICK)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(address).status_code == 200
    connection.connection.set_progress_handler(None, 0)
    return len(queries), len(ticks) * STEPS_A_TICK


def test_list_pages_stay_quick_on_a_large_site(client_of):
    addresses, client = furnish("member-x"), client_of("administrator")
    lists = [addresses[name] for name in ("doors", "door", "people", "person", "groups", "audit")]
    lists += ["/doors/front?over=week", "/people?q=member&page=150", "/people?group=member-x"]
    lists += ["/events", "/events?door=front", "/events?outcome=refused"]
    lists += ["/events?door=front&outcome=admitted", "/events?until=2100-01-01T00:00"]
    few = {address: cost(client, address)[0] for address in lists}
    grow()
    assert Person.objects.count() > PEOPLE and Event.objects.count() > EVENTS
    rare = ["/events?outcome=alarms", "/events?door=front&outcome=spoof", "/events?name=member-777"]
    rare += [f"/events?name=member-777&{more}" for more in ("outcome=admitted", "door=front")]
    rare += ["/events?name=member-777&outcome=refused", "/events?door=front&outcome=alarms"]
    rare += ["/events?name=member-x"]  # whom most doors do not know
    many = {each: cost(client, each) for each in [*lists, *rare, "/events?before=500000"]}
    assert {address: many[address][0] for address in lists} == few
    assert max(few.values()) <= 20
    # Reading through every event takes several steps for each.
    assert {address: steps for address, (_, steps) in many.items() if steps >= EVENTS} == {}
