"""Hold-open hours release the lock only on the record, and not once someone has ended them."""

import time
from datetime import datetime, timedelta, timezone

import pytest

from facelatch.daemon import health, journal_writer
from facelatch.link.journal import Journal
from facelatch.storage import StorageError
from fakes import FakeClock
from running_door import WIRING
from waiting import eventually

OFFICE_HOURS = WIRING + '[rules]\ntimezone = "UTC"\nhold_open = ["daily 08:00-18:00"]\n'
NOON = datetime(2027, 3, 1, 12, tzinfo=timezone.utc)


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(health, "ROUND_S", 0.01)
    monkeypatch.setattr(journal_writer, "RETRY_S", 0.01)


def stays_locked(door):
    releases = door.relay.count(True)
    for _ in range(10):
        door.wait(10)
        time.sleep(0.03)
    eventually(lambda: door.status.clock == "trusted")
    return not door.relay[-1] and door.relay.count(True) == releases


@pytest.mark.parametrize("then", ["restart", "step ahead", "step back"])
def test_an_ended_hold_stays_ended_until_its_hours_next_begin(start, facelatch, then):
    door = start(OFFICE_HOURS, clock := FakeClock(NOON))
    door.relay_goes(False, True)
    facelatch("hold-open", "off")
    if then == "restart":
        door.close()
        door = start(OFFICE_HOURS, clock)
    else:
        clock.time += timedelta(seconds=11 if then == "step ahead" else -11)
    assert stays_locked(door)
    door.wait(20 * 3600)
    eventually(lambda: door.relay[-1])


def test_a_hold_ended_while_the_clock_is_in_doubt_stays_ended(start, facelatch):
    door = start(OFFICE_HOURS, clock := FakeClock(NOON, synchronized=False))
    facelatch("hold-open", "off")
    clock.synchronized = True
    assert stays_locked(door)
    door.wait(20 * 3600)
    eventually(lambda: door.relay[-1])


def test_no_hours_hold_a_door_open_whose_journal_is_dead(start, monkeypatch):
    def fail(*_):
        raise StorageError("disk I/O error")

    door = start(OFFICE_HOURS, FakeClock(NOON - timedelta(hours=5)))
    with monkeypatch.context() as dead:
        dead.setattr(Journal, "append", fail)
        door.wait(2 * 3600)
        eventually(lambda: "journal" in door.status.alarms)
        assert stays_locked(door) and door.relay == [False]
    door.visit()  # an entry shows that it is cured
    door.relay_goes(False, True)
    monkeypatch.setattr(Journal, "append", fail)
    door.begin_visit().result(60)
    door.relay_goes(False, True, False)


def test_ended_hours_are_reported_and_can_be_resumed(start, facelatch):
    door = start(OFFICE_HOURS, FakeClock(NOON))
    door.relay_goes(False, True)
    assert "not suspended" in facelatch("hold-open", "resume", ok=False).complaint
    facelatch("hold-open", "off")
    assert door.status.hours_suspended
    facelatch("hold-open", "resume")
    door.relay_goes(False, True, False, True)
    assert not door.status.hours_suspended
