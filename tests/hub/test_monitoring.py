"""The log, stored exactly once, and alerts."""

import json
import socketserver
import threading
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler

from django.utils import timezone

from broker import HOST
from facelatch.messages.log import DecisionBody, EventBody
from facelatch_hub.alerts import notifier
from facelatch_hub.models import Alert, Delivery, Event, Journal, Person
from facelatch_hub.people import people
from hub_rig import ADMIN, add_person
from mailbox_server import mailbox
from waiting import eventually


def visit(door, person=None):
    who = {"person": person.name, "person_id": str(person.id)} if person else {}
    body = DecisionBody(
        outcome="match" if person else "unknown", reason="why", granted=bool(person), **who
    )
    return door.journal.append(body, timezone.now())


def stored_seqs():
    entries = Event.objects.exclude(what="log_lost").order_by("seq")
    return list(entries.values_list("seq", flat=True))


def all_stored(door):
    eventually(lambda: Journal.objects.filter(complete_seq=door.journal.last_seq).exists())
    return stored_seqs() == list(range(1, door.journal.last_seq + 1))


def kinds(rig, name="front"):
    return {alert.kind for alert in rig.view(name).alerts}


def test_entries_are_stored_once_however_often_they_come(rig, open_broker, database):
    listener, door, person = open_broker.listen("facelatch/+/log"), rig.door(), add_person()
    entry = visit(door, person)
    eventually(lambda: any(each["seq"] == entry.seq for each in listener.on("log")))
    for message in 2 * listener.messages:
        listener.client.publish(message.topic, message.payload, qos=1).wait_for_publish(60)
    visit(door)
    assert all_stored(door)
    assert Person.objects.get().last_admitted == entry.time

    people.erase(ADMIN, person.id)
    event = Event.objects.select_related("person").get(result="granted")
    assert (event.person, event.person_id) == (None, person.id)


def test_the_broker_cannot_invent_or_change_an_entry(rig, open_broker):
    listener, door = open_broker.listen("facelatch/+/log"), rig.door()
    genuine = visit(door)
    [signed] = eventually(lambda: listener.on("log"))
    unsigned = {key: value for key, value in signed.items() if key != "signature"}
    for forged in (signed | {"seq": 2, "granted": True}, unsigned | {"seq": 2, "granted": True}):
        payload = json.dumps(forged, separators=(",", ":"))
        listener.client.publish("facelatch/front/log", payload, qos=1).wait_for_publish(60)
    assert visit(door).seq == genuine.seq + 1 == 2
    assert all_stored(door)
    assert not Event.objects.filter(result="granted").exists()


def test_what_was_sent_while_the_hub_was_away_is_asked_for_again(rig, database, monkeypatch):
    monkeypatch.setattr("facelatch.fleet.hub_client.MAX_BACKFILL", 7)
    door = rig.door()
    visit(door)
    assert all_stored(door)
    rig.stop()
    for _ in range(30):
        visit(door)
    eventually(lambda: not door.journal.backlog)
    rig.serve()
    assert all_stored(door)


def test_what_the_door_no_longer_has_is_counted_as_lost_and_no_longer_asked_for(rig):
    door = rig.door()
    visit(door)
    assert all_stored(door)
    rig.stop()
    for _ in range(5):
        visit(door)
    eventually(lambda: not door.journal.backlog)
    door.journal._db.run("DELETE FROM entries WHERE seq <= 4")
    rig.serve()
    eventually(lambda: "log_lost" in kinds(rig))
    assert stored_seqs() == [1, 5, 6]
    assert list(Journal.objects.values_list("complete_seq", "lost")) == [(6, 3)]


def test_each_kind_of_trouble_raises_one_alert_which_clears(open_broker, new_rig, monkeypatch):
    broker = {"url": open_broker.url, "managed": False}
    rig = new_rig(broker=broker, alerts={"silent_s": 3, "stale_s": 1}).serve()
    listener, door = open_broker.listen("facelatch-hub/alerts"), rig.door()

    door.alarms["camera"] = "no frames"
    monkeypatch.setattr(door.clock, "wall", lambda: timezone.now() + timedelta(hours=2))
    eventually(lambda: {"camera", "clock"} <= kinds(rig))
    door.alarms.clear()
    monkeypatch.delattr(door.clock, "wall")
    eventually(lambda: not kinds(rig))

    for name in ("forced_open", "forced_open_cleared", "held_open", "held_open_cleared"):
        door.note(EventBody(event=name))
    for _ in range(5):
        visit(door)
    eventually(lambda: {"forced_open", "held_open", "refusals"} <= kinds(rig))

    door.close()
    add_person()
    eventually(lambda: "silent" in kinds(rig))
    rig.start(door.home)
    eventually(lambda: not {"silent", "stale"} & kinds(rig))

    eventually(lambda: not Delivery.objects.exists())
    told = eventually(lambda: [m for m in listener.on("alerts") if m["kind"] == "camera"][1:])
    assert (told[0]["door"], told[0]["state"]) == ("front", "cleared")
    assert Alert.objects.filter(kind="forced_open").count() == 1
    assert not Alert.objects.filter(kind="stale").exists()


@contextmanager
def serving(handler):
    with socketserver.TCPServer((HOST, 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def test_each_duress_pin_is_an_alert_and_none_is_said_to_be_over(open_broker, new_rig):
    with mailbox() as (settings, mail):
        broker, email = (
            {"url": open_broker.url, "managed": False},
            settings | {"to": ["b@a.example"]},
        )
        rig = new_rig(broker=broker, alerts={"email": email}).serve()
        door, duress = rig.door(), Alert.objects.filter(kind="duress")
        for _ in range(2):
            door.journal.append(EventBody(event="duress"), timezone.now())
        eventually(lambda: len(mail) == 2)
        duress.update(raised=timezone.now() - timedelta(minutes=16))
        eventually(lambda: not duress.filter(cleared=None) and not Delivery.objects.exists())
        rig.stop()
    assert duress.count() == 2
    assert [each["Subject"] for each in mail] == [
        "Facelatch: Door front was opened with a duress PIN"
    ] * 2


def test_alerts_go_by_email_and_webhook_and_are_tried_again(open_broker, new_rig, monkeypatch):
    monkeypatch.setattr(notifier, "RETRY_AFTER", timedelta(seconds=0.2))
    posted, answers = [], [302]

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            posted.append((self.path, body["kind"], body["state"]))
            self.send_response(answers.pop() if answers else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_GET = do_POST

    with mailbox() as (settings, mail), serving(Hook) as http_port:
        email = settings | {"to": ["b@a.example"]}
        alerts = {"email": email, "webhook": f"http://{HOST}:{http_port}/hook"}
        rig = new_rig(broker={"url": open_broker.url, "managed": False}, alerts=alerts).serve()
        rig.door().alarms["camera"] = "no frames\r\nBcc: someone@else.example"
        eventually(lambda: posted[1:] and mail)
        rig.stop()
    assert posted[:2] == [("/hook", "camera", "raised")] * 2
    assert mail[0]["Subject"] == "Facelatch: Door front has no working camera"
    assert "Bcc" not in mail[0]
