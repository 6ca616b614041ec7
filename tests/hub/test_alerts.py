"""Alerts for people: their words, their recipients, and mutes."""

import uuid
from datetime import timedelta
from itertools import count

import pytest

from hub_rig import ADMIN  # isort: skip (it boots Django)

from django.utils import timezone

from facelatch.messages import log
from facelatch_hub.alerts import alert_routing, alerts, notifier
from facelatch_hub.doors import doors
from facelatch_hub.models import Alert, Delivery, Mute
from facelatch_hub.sync import ingest
from mailbox_server import REFUSED, mailbox


@pytest.fixture
def mail(new_rig):
    with mailbox() as (settings, received):
        new_rig(alerts={"email": settings})
        doors.add(ADMIN, "front"), doors.add(ADMIN, "back")
        alert_routing.subscribe(ADMIN, "all@a.example", alert_routing.SEVERITIES)
        yield received


def with_faults(mail, *kinds, door="front"):
    """Returns the subjects of the mail that this sends."""
    mail.clear()
    alerts.settle({(doors.get(door).pk, kind): "the detail" for kind in kinds})
    notifier.turn()
    return [each["Subject"].removeprefix("Facelatch: ") for each in mail]


def test_one_outage_is_one_mail_that_says_what_to_do(mail):
    assert with_faults(mail, "silent") == ["Door front is not answering"]
    assert "Check its power and network cable." in mail[0].get_content()
    assert with_faults(mail, "silent", "stale") == []
    assert with_faults(mail, "stale") == ["Door front: “Not answering” is over"]
    assert with_faults(mail, "stale") == []
    Alert.objects.update(cleared=timezone.now() - timedelta(hours=1))
    assert with_faults(mail, "stale") == ["Door front has not taken the latest changes"]


def test_each_severity_has_its_own_recipients_and_its_own_queue(mail, command):
    command("alerts", "unsubscribe", "all@a.example")
    command("alerts", "subscribe", "guard@a.example", "--severity", "critical")
    command("alerts", "subscribe", REFUSED, "--severity", "notice")
    assert with_faults(mail, "paused", "camera", "forced_open") == ["Door front was forced open"]
    assert mail[0]["To"] == "guard@a.example"
    assert Delivery.objects.get(transport="email").severity == "notice"
    assert "Send someone to look" in command("status")
    assert "email address" in command("alerts", "subscribe", "a@b,c@d", ok=False)


def test_a_test_alert_says_where_it_went_or_why_not(mail, command):
    assert "all@a.example" in command("alerts", "test")
    assert "Nothing needs doing" in mail[0].get_content()
    command("alerts", "subscribe", REFUSED)
    assert REFUSED in command("alerts", "test", ok=False)


def test_a_mute_ends_by_itself_and_then_tells_what_is_still_wrong(mail, command):
    command("alerts", "mute", "2h", "--door", "front", "--reason", "new camera")
    assert with_faults(mail, "silent", "camera") == []
    assert Delivery.objects.filter(transport="mqtt").count() == 2
    assert with_faults(mail, "camera", "duress") == ["Door front was opened with a duress PIN"]
    assert "new camera" in command("status")
    assert not alert_routing.is_muted(doors.get("back").pk, "camera")
    Mute.objects.update(until=timezone.now())
    assert with_faults(mail, "camera") == ["Door front has no working camera"]
    assert with_faults(mail, "camera") == []
    assert "7 days" in command("alerts", "mute", "8d", "--all", ok=False)


def test_a_second_mute_does_not_cut_a_longer_one_short(mail):
    longer = alert_routing.mute(ADMIN, "front", timedelta(hours=8))
    assert alert_routing.mute(ADMIN, "front", timedelta(hours=1)).until == longer.until
    assert alert_routing.mute(ADMIN, "front", timedelta(hours=9)).until > longer.until


def test_a_caller_at_the_bell_is_one_mail_to_those_who_asked_for_it(new_rig, command):
    numbers = count(1)

    def entry(event, ago_s=0):
        stamp = {"id": str(uuid.uuid4()), "seq": next(numbers), "journal_id": "0" * 32}
        time = timezone.now() - timedelta(seconds=ago_s)
        return doors.get("front").board, log.Event(event=event, door="front", time=time, **stamp)

    def mailed(*entries):
        received.clear(), ingest.store(entries), notifier.turn()
        return [(each["To"], each["Subject"]) for each in received]

    with mailbox() as (settings, received):
        new_rig(alerts={"email": settings | {"to": ["office@a.example"]}})
        doors.add(ADMIN, "front")
        command("alerts", "subscribe", "all@a.example")
        command("alerts", "subscribe", "phone@a.example", "--severity", "bell")
        told = [("phone@a.example", "Facelatch: Door front has someone ringing")]
        assert mailed(entry("doorbell", 3600)) == []
        assert mailed(first := entry("doorbell"), second := entry("doorbell")) == told
        assert mailed(entry("doorbell")) == []
        assert mailed(entry("released")) == mailed(first, second) == []
        assert mailed(entry("doorbell")) == told
    assert not Alert.objects.exists()
