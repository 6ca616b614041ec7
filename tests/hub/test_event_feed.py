"""Another system follows the events: by a cursor, or by signed webhooks."""

import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from itertools import count

import pytest

from hub_rig import ADMIN  # isort: skip (it boots Django)

from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from facelatch.messages import log
from facelatch_hub.accounts import accounts
from facelatch_hub.doors import doors
from facelatch_hub.sync import ingest

_numbers = count(1)


def happen(what, ago_s=0, person=None):
    """At the front door. `what` is an event's name, or whether a decision is a grant."""
    stamp = {"id": str(uuid.uuid4()), "seq": next(_numbers), "journal_id": "0" * 32}
    stamp |= {"door": "front", "time": timezone.now() - timedelta(seconds=ago_s)}
    stamp |= {"person_id": person and str(person.id)}
    entry = (
        log.Event(event=what, **stamp)
        if isinstance(what, str)
        else log.Decision(outcome="match", granted=what, reason="card", **stamp)
    )
    ingest.store([(doors.get("front").board, entry)])
    return entry.id


@pytest.fixture
def follow(idle):
    """Returns what is new since the last call, two at a time."""
    doors.add(ADMIN, "front")
    token, cursor = accounts.add_token(ADMIN, "feed", "viewer"), [0]
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})
    assert client.get("/api/v1/events?after=0&before=9").status_code == 422

    def news():
        found = client.get("/api/v1/events", {"after": cursor[-1], "limit": 2}).json()
        cursor.extend(each["id"] for each in found)
        return [each["what"] for each in found]

    return news


def test_a_cursor_misses_no_event_of_a_door_that_was_away(database, follow):
    happen("one"), happen("two"), happen("three")
    assert [follow(), follow(), follow()] == [["one", "two"], ["three"], []]
    happen("backlog", ago_s=86_400)
    assert follow() == ["backlog"]


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_cursor_does_not_pass_an_event_that_another_worker_has_yet_to_commit(database, follow):
    def apart(work, *words):
        try:
            return work(*words)
        finally:
            connection.close()

    happen("first")
    with ThreadPoolExecutor() as others, transaction.atomic():
        happen("slow")
        wait([others.submit(apart, happen, "quick")], timeout=0.5)
        assert others.submit(apart, follow).result() == ["first"]
    assert follow() == ["slow", "quick"]
