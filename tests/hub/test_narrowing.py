"""Whatever narrows access takes effect, and stays so: the real daemon and its lock, with a hub."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime, timedelta, timezone
from unittest.mock import Mock

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from facelatch.fleet import hub_client
from facelatch.home import Home
from facelatch.messages.sealed import SealedMessage, to_door, to_hub
from facelatch_hub.access import groups, lockdown, policy
from facelatch_hub.assignments import removals
from facelatch_hub.common.authorisation import changing
from facelatch_hub.doors import commands, doors
from facelatch_hub.models import Assignment, Board, Door, Withdrawal
from facelatch_hub.people import people
from facelatch_hub.worker.monitor import AlertMonitor
from fakes import FakeClock
from hub_rig import ADMIN, add_person, names_at
from waiting import eventually
from wired_door import FailingDisk

ALWAYS_OPEN = '[rules]\nhold_open = ["daily"]\n'
CARD_AND_FACE = '[bench]\n[rules]\nmode = "card-and-face"\nholidays = [2027-12-25]\n'


@pytest.fixture
def disk():
    with FailingDisk() as failing:
        yield failing


def alerts(rig):
    return {alert.kind: alert.detail for alert in rig.view().alerts}


def stays_locked(door):
    """Through several rounds of whatever might open it."""
    releases = door.relay.count(True)
    for _ in range(10):
        door.turn(10)
        time.sleep(0.02)
    return not door.relay[-1] and door.relay.count(True) == releases


def append(home, text):
    home.config.write_text(home.config.read_text() + text)
    return home


@pytest.mark.parametrize("hold", ["by command", "by its own hours", "cleared by the hub"])
def test_a_revoked_door_locks_and_stays_locked(rig, wired, hold):
    home = rig.joined_home("front", allow_hold_open=True)
    door = wired(home, FakeClock(datetime.now(timezone.utc)), ALWAYS_OPEN * (hold != "by command"))
    rig.in_step()
    if hold == "by command":
        commands.send(ADMIN, "front", "hold_open", 3600)
    eventually(lambda: door.relay[-1])
    if hold == "cleared by the hub":
        policy.change_settings(ADMIN, None, {"hold_open": []})
        eventually(lambda: not door.relay[-1])
    doors.revoke(ADMIN, "front")
    eventually(lambda: "revoked" in door.status.alarms.get("hub", "") and not door.relay[-1])
    assert stays_locked(door)
    door.close()
    rig.stop()
    assert stays_locked(wired(home))


def test_a_door_that_has_lost_the_hub_s_policy_keeps_no_hours_until_it_hears_it(rig, wired):
    door = wired(rig.joined_home("front"), more=ALWAYS_OPEN)
    eventually(lambda: door.relay[-1])
    door.close()
    rig.stop()
    door.home.gallery.unlink()
    door = wired(door.home)
    assert stays_locked(door)
    rig.serve()
    eventually(lambda: door.relay[-1])


def test_a_door_revoked_on_a_full_disk_admits_nobody_and_erases_when_it_can(
    rig, wired, disk, open_broker
):
    add_person(face="member-1")
    door = wired(rig.joined_home("front"))
    rig.in_step()
    disk.full.add(door.home.gallery)
    doors.revoke(ADMIN, "front")
    eventually(lambda: "revoked" in door.status.alarms.get("hub", ""))
    assert door.people() and not door.admits("member-1")
    door.close()
    open_broker.stop()
    door = wired(door.home)
    assert door.people() and not door.admits("member-1")
    disk.full.clear()
    eventually(lambda: not door.people())


def test_a_removal_that_cannot_be_stored_outlasts_a_restart(rig, wired, disk):
    leaver, _ = add_person("leaver", "member-1"), add_person("stayer", "member-2")
    door = wired(rig.joined_home("front"))
    rig.in_step()
    disk.full.add(door.home.gallery)
    people.change(ADMIN, leaver.id, {"enabled": False})
    eventually(lambda: "sync" in alerts(rig))
    assert removals.listed() and rig.view().sync == "behind"
    rig.stop()
    door.close()
    disk.full.clear()
    door = wired(door.home)
    assert not door.admits("leaver") and "sync" in door.status.alarms
    rig.serve().in_step()
    assert (door.admits("leaver"), door.admits("stayer")) == (False, True)


def test_two_boards_from_one_home_both_obey_and_neither_is_confirmed(rig, tmp_path):
    person, first = add_person(), rig.door()
    first.close()
    copy = Home(shutil.copytree(first.home.folder, tmp_path / "copy"))
    boards = rig.start(first.home), rig.start(copy)
    eventually(lambda: "copied" in alerts(rig))
    people.erase(ADMIN, person.id)
    lockdown.set_lockdown(ADMIN, None, True)
    for board in boards:
        eventually(lambda board=board: not names_at(board) and board.status().mode == "lockdown")
    assert (rig.view().sync, len(removals.listed())) == ("behind", 1)

    rig.start(rig.joined_home("front", doors.replace(ADMIN, "front")))
    rig.in_step()
    eventually(lambda: not alerts(rig) and not removals.listed())


def test_an_older_image_catches_up_on_a_board_that_boots_into_the_past(rig, wired, tmp_path):
    person, door = add_person(face="member-1"), wired(rig.joined_home("front"))
    rig.in_step()
    door.close()
    image, door = door.copy(tmp_path / "image"), wired(door.home)
    people.erase(ADMIN, person.id)
    rig.in_step()
    door.close()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: 86_400.0)
        door = wired(image, FakeClock(datetime(1970, 1, 2, tzinfo=timezone.utc), False))
    eventually(lambda: rig.view().report.time.year == 1970 and not door.people())
    rig.in_step()
    assert "copied" not in alerts(rig)


def test_a_replacement_board_gets_the_policy_that_was_on_the_old_one_s_card(rig, wired):
    add_person(face="member-1", card="7")
    rig.start(append(rig.joined_home("front"), CARD_AND_FACE))
    rig.in_step()

    bare = wired(rig.joined_home("front", doors.replace(ADMIN, "front")))
    eventually(lambda: any(each.face for each in bare.people()))
    assert not bare.admits("member-1")
    assert "no card reader: it admits no face" in eventually(lambda: alerts(rig).get("settings"))
    assert rig.view().sync == "behind"

    with_reader = append(rig.joined_home("front", doors.replace(ADMIN, "front")), "[bench]\n")
    door = rig.start(with_reader)
    rig.in_step()
    assert (door.config.rules.mode, len(door.config.rules.holidays)) == ("card-and-face", 1)
    policy.change_settings(ADMIN, ["front"], {"mode": None})
    rig.in_step()
    assert door.config.rules.mode == "face"


@pytest.mark.parametrize("allowed", [False, True])
def test_the_hub_loosens_the_mode_only_where_the_installer_allows_it(rig, allowed):
    door = rig.start(append(rig.joined_home("front", allow_looser_mode=allowed), CARD_AND_FACE))
    policy.change_settings(ADMIN, None, {"mode": "face-or-card"})
    eventually(lambda: (report := rig.view().report) and report.policy.settings.mode)
    assert door.config.rules.mode == ("face-or-card" if allowed else "card-and-face")
    eventually(lambda: rig.view().sync == "in step" if allowed else "settings" in alerts(rig))


def test_hours_are_the_site_s_at_a_board_on_utc(open_broker, new_rig, wired):
    broker = {"url": open_broker.url, "managed": False}
    rig = new_rig(broker=broker, timezone="America/Los_Angeles").serve()
    add_person(face="member-1", hours=["daily 09:00-17:00"])
    door = wired(rig.joined_home("front"), FakeClock(datetime(2027, 3, 1, 10, tzinfo=timezone.utc)))
    rig.in_step()
    assert not door.admits("member-1")  # at 02:00
    door.turn(8 * 3600)
    assert door.admits("member-1")


def test_a_door_added_during_a_lockdown_of_the_site_is_locked_down(rig):
    lockdown.set_lockdown(ADMIN, None, True)
    assert rig.door("front").status().mode == "lockdown"
    lockdown.set_lockdown(ADMIN, ["front"], False)
    assert rig.door("lab").status().mode == "normal"


def test_a_lifted_lockdown_opens_nothing_by_hours_that_went_with_it(rig, wired):
    door = wired(rig.joined_home("front", allow_hold_open=True))
    policy.change_settings(ADMIN, None, {"hold_open": ["daily"]})
    eventually(lambda: door.relay[-1])
    lockdown.set_lockdown(ADMIN, None, True)
    rig.in_step()
    rig.stop()  # so that one page brings both changes
    releases = door.relay.count(True)
    policy.change_settings(ADMIN, None, {"hold_open": None})
    lockdown.set_lockdown(ADMIN, None, False)
    rig.serve().in_step()
    assert stays_locked(door) and door.relay.count(True) == releases


def test_the_hub_ends_a_hold_without_leave_and_without_a_journal(rig, wired, disk, command):
    door = wired(rig.joined_home("front"), more=ALWAYS_OPEN)
    rig.in_step()
    eventually(lambda: door.relay[-1])
    disk.full.add(door.home.journal)
    assert "is not held open" in command("hold-open", "front", "off")
    disk.full.clear()
    assert stays_locked(door)


@contextmanager
def long_change():
    """It keeps the site's lock and SQLite's turn to write."""
    begun, done = threading.Event(), threading.Event()

    def change():
        with closing(connection), changing(ADMIN, ADMIN.role):
            add_person("imported")
            begun.set()
            done.wait(120)

    with ThreadPoolExecutor(2) as threads:
        threads.submit(change)
        assert begun.wait(60)
        try:
            yield threads
        finally:
            done.set()


def test_a_lockdown_waits_for_no_other_change(open_broker, new_rig, database):
    def lock_down():
        with closing(connection):
            lockdown.set_lockdown(ADMIN, None, True)

    rig = new_rig(broker={"url": open_broker.url, "managed": False}).serve()
    door = rig.door()
    with long_change() as threads:
        ordered = threads.submit(lock_down)
        eventually(lambda: door.status().mode == "lockdown")
    ordered.result()
    rig.in_step()
    assert names_at(door) == ["imported"]
    assert door.status().mode == "lockdown" and not lockdown.notices()


def test_a_door_is_not_silent_while_its_reports_wait_for_the_database(rig):
    def kinds(waited_s):
        recorder = Mock(caught_up_s=time.monotonic() - waited_s)
        AlertMonitor(Mock(opened_at=time.monotonic() - 7200), recorder).turn()
        return set(alerts(rig))

    rig.door()
    rig.stop()
    Board.objects.update(last_seen=F("last_seen") - timedelta(hours=1))
    assert "silent" not in kinds(waited_s=3600) and "silent" in kinds(waited_s=0)


def test_a_lockdown_whose_command_died_is_kept(rig, monkeypatch):
    door = rig.door()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(lockdown, "_store", Mock(side_effect=KeyboardInterrupt))
        lockdown.set_lockdown(ADMIN, ["front"], True)
    eventually(lambda: door.status().mode == "lockdown")
    lockdown.adopt_notices(older_than_s=0)
    assert doors.get("front").lockdown and not lockdown.notices()


def test_editing_a_group_writes_no_more_for_many_doors_than_for_one(idle):
    def rows_and_queries():
        before = Withdrawal.objects.count()
        hours = None if groups.get("All doors").hours else ["mon"]
        with CaptureQueriesContext(connection) as queries:
            groups.change(ADMIN, "All doors", {"hours": hours})
        return Assignment.objects.count(), Withdrawal.objects.count() - before, len(queries)

    doors.add(ADMIN, "front")
    for number in range(10):
        add_person(f"person-{number}")
    at_one = rows_and_queries()
    Door.objects.bulk_create(Door(name=f"door-{number}") for number in range(200))
    assert rows_and_queries() == at_one and at_one[:2] == (10, 1)


def test_a_message_that_is_signed_and_not_understood_is_an_alarm_at_both_ends(
    rig, open_broker, monkeypatch, command
):
    person = add_person()
    door, publisher = rig.door(), open_broker.listen("-").client
    board = doors.get("front").board
    publisher.publish(to_door("front", board.id), board.seal.close(SealedMessage(), "to-door"))
    assert "this door does not understand" in eventually(lambda: alerts(rig).get("protocol"))
    assert "protocol" in door.status().alarms and names_at(door) == ["member-1"]
    monkeypatch.setattr(hub_client, "MISUNDERSTANDING_S", 0)
    eventually(lambda: not alerts(rig))

    door.close()
    publisher.publish(to_hub("front"), door.hub_client._seal.close(SealedMessage(), "to-hub"))
    assert "the hub does not understand" in eventually(lambda: alerts(rig).get("protocol"))
    assert rig.view().sync == "behind"
    people.erase(ADMIN, person.id)
    assert "will not follow until they are upgraded: front" in command("lockdown", "on", "--all")
    assert "lockdown pending" in command("status") and len(removals.listed()) == 1


def test_an_erased_name_leaves_a_joined_door_s_journal(rig, wired):
    person, door = add_person("Example Person", "member-1"), wired(rig.joined_home("front"))
    rig.in_step()
    assert door.admits("Example Person") and door.decisions()[0].person == "Example Person"
    people.erase(ADMIN, person.id)
    rig.in_step()
    assert [(each.person, each.person_id) for each in door.decisions()] == [(None, str(person.id))]
