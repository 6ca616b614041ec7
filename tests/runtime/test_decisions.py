"""The daemon from verdict to relay. The test stands in for the camera's process, and keeps time."""

import csv
import math
import socket
import threading
from contextlib import closing
from datetime import datetime, timezone

import numpy as np
import pytest

from facelatch.daemon.ipc import Look, Pause
from facelatch.door.machine import PAUSE_S
from facelatch.gallery.store import Gallery
from facelatch.link.journal import Journal
from facelatch.matching.verdict import Conditions, Verdict
from facelatch.storage import StorageError
from fakes import FakeClock, FakePins
from running_door import CONTACT, EXIT, FIRE, RED, WIRING
from waiting import eventually

DAY_S = 24 * 3600


@pytest.fixture
def disk(monkeypatch):
    """Clear `moving` to stall the journal's disk, or set `full`."""

    class Disk:
        moving, reached, full = threading.Event(), threading.Event(), False

    def append(*arguments, real=Journal.append):
        if not Disk.moving.is_set():
            Disk.reached.set()
        assert Disk.moving.wait(60)
        if Disk.full:
            raise StorageError("database or disk is full")
        return real(*arguments)

    Disk.moving.set()
    monkeypatch.setattr(Journal, "append", append)
    return Disk


def test_a_member_gets_one_pulse_and_a_stranger_none(start):
    door = start()
    stranger = door.visit()
    assert (stranger.granted, stranger.person, door.relay) == (False, None, [False])
    eventually(lambda: True in door.pins.history[RED])
    member = door.visit("member-1", faces=2)
    assert (member.granted, member.person, member.faces) == (True, "member-1", 2)
    assert door.status.lock == "released"
    door.wait(2)
    door.relay_goes(False, True, False)


def test_a_restart_neither_pulses_the_relay_nor_sees_a_held_button_as_a_press(start):
    """esp-rfid 609 and 584."""
    pins = FakePins()
    pins.levels[EXIT] = False
    for _ in range(2):
        door = start(pins=pins)
        door.visit()
        door.close()
    assert (door.relay, door.events()[-4:]) == ([False], ["started", "stopped"] * 2)


def test_stopping_locks_a_released_door(start):
    door = start()
    door.visit("member-1")
    door.close()
    assert (door.relay, door.events()[-2:]) == ([False, True, False], ["locked", "stopped"])


def test_a_stalled_disk_holds_back_a_grant_but_not_exit_fire_or_relocking(start, disk):
    door = start()
    eventually(lambda: "started" in door.events())
    disk.moving.clear()
    visit = door.begin_visit("member-1")
    assert disk.reached.wait(60)
    assert door.relay == [False]
    door.pins.levels[EXIT] = False
    door.relay_goes(False, True)
    door.wait(6)
    door.relay_goes(False, True, False)
    for level in (False, True):
        door.pins.levels[FIRE] = level
        eventually(lambda level=level: door.relay[-1] != level)

    disk.moving.set()
    visit.result(60)
    eventually(lambda: "grant_too_late" in door.events())
    assert door.relay == [False, True, False, True, False]
    assert {"exit", "fire", "fire_cleared"} <= set(door.events())


def test_a_full_disk_admits_nobody_raises_an_alarm_and_loses_no_event(start, disk, facelatch):
    door = start()
    disk.full = True
    door.begin_visit("member-1").result(60)
    assert "journal" in facelatch("hold-open", "1m", ok=False).complaint
    assert door.relay == [False]
    assert "disk is full" in door.status.alarms["journal"]
    disk.full = False
    [refusal] = eventually(door.decisions)
    assert (refusal.granted, refusal.reason) == (False, "the journal cannot be written")
    assert door.visit("member-1").granted
    assert "journal" not in door.status.alarms


def test_lockdown_outlives_a_restart_and_never_blocks_exit(start, facelatch):
    door = start()
    facelatch("hold-open", "10m")
    facelatch("lockdown", "on")
    assert door.relay == [False, True, False]
    door.close()
    door = start()
    assert door.visit("member-1").reason == "the door is in lockdown"
    assert "lockdown" in facelatch("hold-open", "10m", ok=False).complaint
    door.pins.levels[EXIT] = False
    door.relay_goes(False, True)
    door.close()
    facelatch("lockdown", "off")
    assert start().visit("member-1").granted


def test_holds_by_command_and_by_schedule_end_on_time(start, facelatch):
    noon = FakeClock(datetime(2027, 3, 1, 12, tzinfo=timezone.utc))
    door = start(WIRING + '[rules]\ntimezone = "UTC"\nhold_open = ["mon 13:00-14:00"]', noon)
    facelatch("hold-open", "90s")
    door.wait(90)
    door.relay_goes(False, True, False)
    door.wait(3600)
    door.relay_goes(False, True, False, True)
    assert facelatch("status", "--json").lines[0]["mode"] == "hold_open"
    door.wait(3600)
    door.relay_goes(False, True, False, True, False)


def test_a_forced_door_is_an_alarm_and_an_event(start, facelatch):
    door = start()
    door.visit()
    door.pins.levels[CONTACT] = False
    eventually(lambda: "forced_open" in door.events())
    assert "forced_open: the door was opened while locked" in facelatch("status").out


def test_after_five_failures_only_a_clear_face_gets_in_until_the_pause_ends(start):
    door = start()
    for _ in range(5):
        door.visit()
    assert door.visit("member-2", clear=True).granted
    assert "paused" in door.visit("member-1").reason
    assert "paused" in door.events() and door.camera.orders == [Pause(True)]
    door.wait(PAUSE_S)
    eventually(lambda: door.camera.orders == [Pause(True), Pause(False), Look(0)])
    assert door.visit("member-1").granted


def test_a_match_of_someone_just_removed_opens_nothing(start, facelatch):
    door = start()
    facelatch("people", "remove", "member-1", "--yes")
    facelatch("people", "remove", "member-2", "--yes", "--face-only")
    for name in door.ids:
        decision = door.visit(name)
        assert (decision.outcome, decision.person, decision.granted) == ("unknown", None, False)
    assert (door.relay, door.status.people) == ([False], 1)


def test_a_cold_boot_offline_refuses_the_time_limited_and_erases_nothing(start, facelatch):
    """WaziGate 20."""
    facelatch("people", "set", "member-2", "--valid-until", "2999-01-01")
    clock = FakeClock(datetime(2099, 1, 1, tzinfo=timezone.utc), synchronized=False)
    door = start(clock=clock)
    assert door.status.clock == "untrusted"
    assert "clock is not trusted" in door.visit("member-2").reason
    assert door.visit("member-1").granted
    door.wait(2)
    door.relay_goes(False, True, False)

    clock.time, clock.synchronized = datetime.now(timezone.utc), True
    door.wait(2)
    eventually(lambda: "clock_trusted" in door.events())
    assert door.visit("member-2").granted
    assert "face_erased" not in door.events()


def test_a_face_is_erased_once_unused_for_its_retention_limit(start, members):
    door = start(WIRING + "[rules]\nretention_days = 30")
    with closing(Gallery.read(members)) as gallery:
        eventually(lambda: all(person.retained_from for person in gallery.people()))
        door.wait(20 * DAY_S)
        door.visit("member-1")
        door.wait(11 * DAY_S)
        eventually(lambda: "face_erased" in door.events())
        assert list(gallery.face_revisions()) == [door.ids["member-1"]]


def test_a_full_journal_raises_an_alarm_and_records_the_gap(start, mosquitto):
    door = start(f'[mqtt]\nurl = "{mosquitto.url}"\n[journal]\nmax_mb = 0.1')
    while "journal_gap" not in door.status.alarms:
        door.begin_visit().result(60)
    listener = mosquitto.start().listen()
    door.close()
    door = start(f'[mqtt]\nurl = "{mosquitto.url}"')
    gap = eventually(lambda: [entry["gap"] for entry in listener.log() if entry.get("gap")])[-1]
    assert gap["first_seq"] == 1
    assert gap["last_seq"] + 1 == door.entries()[0].seq


def test_nothing_on_the_broker_opens_the_door(start, mosquitto):
    """MQTT_ESP8266_Garage_Door 1 and DahuaVTO2MQTT 48."""
    listener = mosquitto.start().listen()
    config = f'{WIRING}[door]\nid = "front"\n[mqtt]\nurl = "{mosquitto.url}"'
    door = start(config)
    eventually(lambda: door.status.broker == "connected")
    door.visit("member-1")
    granted = eventually(lambda: [m for m in listener.messages if m.topic.endswith("/decision")])
    door.close()
    for leaf in ("decision", "log", "command", "lock/set"):
        listener.client.publish(f"facelatch/front/{leaf}", granted[0].payload, 1, retain=True)
    listener.client.publish("homeassistant/status", granted[0].payload, 1, retain=True)

    door = start(config)
    for started in (2, 3):
        eventually(
            lambda n=started: [a["state"] for a in listener.on("availability")].count("online") >= n
        )
        door.visit()
        if started == 2:
            mosquitto.stop()
            mosquitto.start()
    assert door.relay == [False]


def test_systemd_hears_of_readiness_and_the_door_loop_feeds_its_watchdog(
    start, later, monkeypatch, tmp_path_factory
):
    systemd = later.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(address := str(tmp_path_factory.mktemp("n") / "s"))
    systemd.settimeout(60)
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    door = start()
    assert systemd.recv(100) == b"READY=1\nWATCHDOG=1"
    door.wait(1)
    assert systemd.recv(100) == b"WATCHDOG=1"
    door.close()
    assert systemd.recv(100) == b"STOPPING=1"


def test_a_second_daemon_in_the_home_is_refused(start, facelatch, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    start()
    assert "already running" in facelatch("run", ok=False).complaint


def test_a_decision_says_how_well_the_visitor_was_seen(start, mosquitto, facelatch):
    listener = mosquitto.start().listen("facelatch/#")
    door = start(f'{WIRING}[mqtt]\nurl = "{mosquitto.url}"')
    eventually(lambda: listener.latest("status"))
    seen = Conditions(np.float32(523.4), 11.6, 0.4321, math.nan, 6)
    door.camera.listener.on_verdict(Verdict("unknown", "nobody here", conditions=seen)).result(60)
    assert door.visit().conditions is None
    told = {"distance_mm": 520, "turn_deg": 12, "brightness": 0.43, "noise_mm": None, "frames": 6}
    decisions = eventually(lambda: [each for each in listener.log() if each["kind"] == "decision"])
    assert decisions[0]["conditions"] == told
    assert facelatch("events", "nobody here", "--json").lines[0]["conditions"] == told
    assert "520 mm away, turned 12°, brightness 43%, 6 frames" in " ".join(
        facelatch("events", "nobody here").out.split()
    )
    [row] = csv.DictReader(facelatch("events", "nobody here", "--csv").out.splitlines())
    assert (row["distance_mm"], row["noise_mm"], row["frames"]) == ("520", "", "6")
