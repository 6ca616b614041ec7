"""Another system follows the events: by a cursor, or by signed webhooks."""

import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count

import pytest

from hub_rig import ADMIN, add_person  # isort: skip (it boots Django)

from django.db import connection, transaction
from django.test import Client
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from broker import HOST
from facelatch.messages import log
from facelatch_hub.accounts import accounts
from facelatch_hub.alerts import webhooks
from facelatch_hub.doors import doors
from facelatch_hub.models import WebhookCursor
from facelatch_hub.people import people
from facelatch_hub.sync import ingest
from waiting import eventually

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


def test_a_cursor_from_before_a_restore_misses_nothing_after_it(database, follow, command):
    command("backup", "old.backup")
    happen("lost")
    assert follow() == ["lost"]
    command("restore", "old.backup", "--replace")
    happen("later")
    assert follow() == ["later"]


@pytest.fixture
def receiver():
    """On loopback. It keeps each request, and answers with the last of `answers` that is left."""

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.got.append((self.path, body, dict(self.headers)))
            self.send_response(server.answers.pop() if server.answers else 204)
            self.end_headers()

    with HTTPServer((HOST, 0), Hook) as server, ThreadPoolExecutor(1) as thread:
        server.got, server.answers, server.url = [], [], f"http://{HOST}:{server.server_port}"
        thread.submit(server.serve_forever, 0.05)
        yield server
        server.shutdown()


def test_a_running_hub_signs_what_each_webhook_asked_for(open_broker, new_rig, receiver, command):
    hooks = {"all": {"url": f"{receiver.url}/all"}}
    hooks["phone"] = {"url": f"{receiver.url}/phone", "types": ["door.doorbell"]}
    rig = new_rig(broker={"url": open_broker.url, "managed": False}, webhooks=hooks)
    secrets = {name: command("webhooks", "--secret", name).strip() for name in hooks}
    doors.add(ADMIN, "front"), happen("from_before")
    rig.serve()
    ids = [happen(True, person=add_person("Zoë", employee_number="7")), happen("doorbell")]
    eventually(lambda: len(receiver.got) == 3)
    taken = {name: [] for name in hooks}
    for path, body, headers in receiver.got:
        taken[path[1:]].append(Webhook(secrets[path[1:]]).verify(body, headers))
        with pytest.raises(WebhookVerificationError):
            Webhook(secrets["all" if path == "/phone" else "phone"]).verify(body, headers)
    grant, ring = taken["all"]
    assert taken["phone"] == [ring] and ring["text"] == "Door front: doorbell"
    assert (grant["type"], grant["data"]["employee_number"]) == ("decision.granted", "7")
    assert [each["data"]["entry_id"] for each in (grant, ring)] == ids


def test_a_failing_webhook_is_tried_again_in_order_and_names_nobody_erased(
    database, new_rig, receiver, tmp_path
):
    file = tmp_path / "secret"
    new_rig(webhooks={"hook": {"url": receiver.url, "secret_file": str(file)}})
    doors.add(ADMIN, "front"), webhooks.begin(), file.write_text("short")
    person, receiver.answers = add_person("forgotten"), [302, 500]
    ids = [happen(False, person=person), happen("exit")]

    def retry():
        WebhookCursor.objects.update(due=timezone.now())
        webhooks.send_due("hook"), webhooks.send_due("hook")
        return webhooks.trouble()

    assert retry() is None and "must hold whsec_" in WebhookCursor.objects.get().failure
    file.write_text(secret := f"whsec_{'A' * 32}")
    assert retry() is None and "hook: " in retry()
    people.erase(ADMIN, person.id)
    assert retry() is None
    assert [headers["Webhook-Id"] for *_, headers in receiver.got] == [ids[0]] * 3 + ids[1:]
    assert Webhook(secret).verify(*receiver.got[2][1:])["data"]["person"] is None
