"""Unlock and hold-open, through a broker that may keep, repeat and delay them."""

import json
import uuid
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from facelatch.config import Config
from facelatch.fleet.limits import in_force
from facelatch.messages.commands import Command as WireCommand
from facelatch.messages.policy import Adjustments, Policy
from facelatch_hub.access import policy
from facelatch_hub.doors import commands
from facelatch_hub.errors import HubError
from facelatch_hub.models import AuditEntry, Board, Command, Event
from hub_rig import ADMIN, OPERATOR
from waiting import eventually


def outcome(*asked):
    sent = commands.send(OPERATOR, "front", *asked)
    eventually(lambda: commands.get(sent.pk).finished)
    return commands.get(sent.pk)


def sealed(**changes):
    """A command as the hub would make it now, for a test to deliver as it likes."""
    board = Board.objects.get(door__name="front")
    fields = {
        "id": uuid.uuid4(),
        "door": "front",
        "action": "unlock",
        "sender": "test",
        "expires": timezone.now() + timedelta(hours=1),
        "connection": board.latest.connection,
        "deadline_s": 1e6,
    }
    message = board.seal.close(WireCommand(**fields | changes), "to-door")
    return f"facelatch/front/to-door/{board.id}", message


def test_both_are_off_until_the_door_s_own_config_allows_them(rig):
    door = rig.door()
    for asked in (["unlock"], ["hold_open", 5]):
        command = outcome(*asked)
        assert command.state == "refused" and f"hub.allow_{asked[0]}" in command.detail
    assert door.released == []
    eventually(lambda: Event.objects.filter(what="command_refused").count() == 2)


def test_a_command_is_done_answered_and_logged_with_its_sender(rig, database):
    door = rig.door(allow_unlock=True, allow_hold_open=True, max_hold_open_s=60)
    assert [outcome("unlock").state, outcome("hold_open", 60).state] == ["done", "done"]
    assert "max_hold_open_s" in outcome("hold_open", 61).detail
    assert door.released == [None, 60]
    eventually(lambda: Event.objects.filter(what="command", reason="unlock, sent by operator"))
    assert AuditEntry.objects.get(action="unlock").actor == "operator"


def test_a_command_works_once_even_across_a_restart(rig, open_broker):
    door, publisher = rig.door(allow_unlock=True, allow_hold_open=True), open_broker.listen("-")
    unlock = sealed()
    for _ in range(3):
        publisher.client.publish(*unlock, qos=1).wait_for_publish(60)
    assert outcome("hold_open", 1).state == "done"
    assert door.released == [None, 1]

    earlier_run = Board.objects.get().run
    door.close()
    door = rig.start(door.home)
    eventually(lambda: (board := Board.objects.get()).run != earlier_run and board.online)
    publisher.client.publish(*unlock, qos=1).wait_for_publish(60)
    assert outcome("hold_open", 2).state == "done"
    assert door.released == [2]


def test_retained_late_and_another_door_s_commands_do_nothing(rig, open_broker):
    door, publisher = rig.door(allow_unlock=True, allow_hold_open=True), open_broker.listen("-")
    publisher.client.publish(*sealed(), qos=1, retain=True).wait_for_publish(60)
    past = timezone.now() - timedelta(seconds=1)
    for fault in ({"expires": past}, {"deadline_s": 0}, {"door": "lab"}):
        publisher.client.publish(*sealed(**fault), qos=1).wait_for_publish(60)
    assert outcome("hold_open", 1).state == "done"
    assert door.released == [1]


def test_a_command_never_waits_for_a_door_or_for_the_hub(rig):
    door = rig.door(allow_unlock=True)
    rig.stop()
    command = commands.send(OPERATOR, "front", "unlock")
    Command.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert commands.get(command.pk).state == "expired"
    rig.serve().door("lab")
    assert door.released == []

    door.close()
    eventually(lambda: rig.view().connection == "offline")
    with pytest.raises(HubError, match="not online"):
        commands.send(OPERATOR, "front", "unlock")


def test_a_door_keeps_its_own_setting_where_the_hub_s_is_past_its_limits(rig):
    door = rig.door()
    asked = {"timezone": "Asia/Tokyo", "stranger_chance": 0.01, "hold_open": ["daily"]}
    policy.change_settings(ADMIN, None, asked)
    [alert] = eventually(lambda: rig.view().alerts)
    assert "max_stranger_chance" in alert.detail and "allow_hold_open" in alert.detail
    assert door.config.rules.timezone == "Asia/Tokyo" and rig.view().sync == "behind"
    assert not all(rules.scheduled_open(timezone.now()) for rules in door.calendars)
    assert door.config.recognition.stranger_chance == 1e-3

    policy.change_settings(ADMIN, None, {"hold_open": None})
    policy.change_settings(ADMIN, ["front"], {"stranger_chance": 1e-5})
    eventually(lambda: not rig.view().alerts and rig.view().sync == "in step")
    door.close()
    rig.stop()
    assert rig.start(door.home).config.recognition.stranger_chance == 1e-5


@pytest.mark.parametrize(
    ("asked", "refused"),
    [
        ({"release_s": 30, "held_open_s": 300, "hold_open": []}, []),
        ({"release_s": 31, "longer_release_s": 31}, ["release_s", "longer_release_s"]),
        ({"held_open_s": 301}, ["held_open_s"]),
        ({"timezone": "Asia/Tokyo", "holidays": ["2027-01-01"]}, ["timezone"]),
        ({"hold_open": ["mon 09:30-10:00"], "holidays": ["2027-01-01"]}, []),
        ({"hold_open": ["mon 09:30-11:00"]}, ["hold_open"]),
        ({"mode": "face-or-card"}, ["mode"]),
        ({"timezone": "Mars/Olympus"}, ["timezone"]),
    ],
)
def test_no_setting_lets_the_hub_open_a_door_for_longer_than_it_allows(asked, refused):
    lock = {"chip": "board", "line": 1, "release_level": "high"}
    own = Config(lock=lock, rules={"hold_open": ["mon 09:00-10:00"], "timezone": "UTC"})
    settings = Adjustments.model_validate_json(json.dumps(asked))
    found = in_force(own, Policy(settings=settings))
    assert [problem.split()[0] for problem in found.problems] == refused
    assert [key for key in asked if getattr(found.settings, key) is None] == refused
    assert found.config.rules.mode == "face" and found.config.lock.release_s <= 30
    monday = datetime(2027, 3, 1, tzinfo=ZoneInfo("UTC"))
    for moment in (monday + timedelta(minutes=15 * step) for step in range(96)):
        held = all(rules.scheduled_open(moment) for rules in found.calendars)
        assert held <= own.rules.scheduled_open(moment)


def test_a_command_does_not_wait_for_a_clock_that_went_back(rig):
    rig.door(allow_unlock=True)
    rig.stop()
    command = commands.send(OPERATOR, "front", "unlock")
    Command.objects.update(expires=timezone.now() + timedelta(hours=1))
    assert commands.get(command.pk).state == "expired"
