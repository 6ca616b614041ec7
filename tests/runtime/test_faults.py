"""Faults that the campaigns found, each at its smallest."""

import gc
import os
import signal
import threading
import time
from contextlib import closing, suppress
from datetime import datetime, timezone

import pytest

from facelatch.config import Config, ConfigError, MqttSettings, open_home
from facelatch.control.requests import ControlError
from facelatch.daemon import standby
from facelatch.daemon.hardware import Hardware
from facelatch.daemon.loop import DoorLoop
from facelatch.door.clock import TrustedClock
from facelatch.door.machine import Tick
from facelatch.gallery.store import Gallery
from facelatch.link.journal import Journal
from facelatch.link.session import Session
from facelatch.matching.verdict import Verdict
from facelatch.messages.log import EventBody
from facelatch.messages.sealed import MAX_PACKET_BYTES
from facelatch.storage import StorageError
from fakes import FakeClock
from running_door import FIRE, WIRING, RunningDoor
from waiting import eventually

NOW = datetime.now(timezone.utc)


def unreadable(*_, **__):
    raise StorageError("the disk is malformed")


def test_the_door_loop_goes_on_after_being_held_up_past_its_turn():
    """`SimpleQueue.get` then waits for ever, and with it relocking and the exit button."""
    clock, turns, stuck = FakeClock(), [], []
    loop = DoorLoop(Hardware(), Config(), clock, TrustedClock(clock), print, lockdown=False)

    def hold_up():
        try:
            for _ in range(5):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
                enough = len(turns) + 2
                eventually(lambda enough=enough: len(turns) > enough, 30)
        except AssertionError:
            stuck.append(True)
            loop.post(Tick())

    before = signal.signal(signal.SIGUSR1, lambda *_: time.sleep(0.05))
    thread = threading.Thread(target=hold_up)
    thread.start()
    loop.run(lambda: turns.append(None) or not thread.is_alive(), print)
    signal.signal(signal.SIGUSR1, before)
    assert not stuck


def test_a_closed_session_leaves_no_socket_to_the_garbage_collector(mosquitto, later):
    settings = MqttSettings(url=mosquitto.start().url)
    gc.collect()
    gc.disable()
    later.callback(gc.enable)
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    for _ in range(10):
        with closing(Session(settings, "front", "5")) as session:
            session.open()
    assert len(os.listdir("/proc/self/fd")) < before + 10  # noqa: PTH208


def test_a_broker_is_told_to_keep_oversized_packets_to_itself(mosquitto):
    sender, heard = mosquitto.start().listen("nothing").client, []
    sender.publish("large", bytes(MAX_PACKET_BYTES), qos=1, retain=True).wait_for_publish()
    sender.publish("small", b"!", qos=1, retain=True).wait_for_publish()
    with closing(Session(MqttSettings(url=mosquitto.url), "front", "5")) as session:
        session.open()
        session.subscribe("large", heard.append)
        session.subscribe("small", heard.append)
        eventually(lambda: session.pump(0.1) or heard)
    assert list(map(len, heard)) == [1]


def test_a_journal_that_is_moved_aside_leaves_nothing_to_the_next(home):
    with closing(Journal.open(home, "front")) as old:
        old.append(EventBody(event="started"), NOW)
        left_by_a_crash = (log := home.folder / "journal.db-wal").read_bytes()
    home.journal.unlink()
    log.write_bytes(left_by_a_crash)
    with closing(Journal.open(home, "front")) as new:
        assert (new.last_seq, new.id == old.id) == (0, False)


def test_what_was_sent_is_saved_with_the_next_entry_or_at_the_end(home):
    def saved():
        with closing(Journal.read(home, "front")) as reader:
            return reader.sent_seq

    with closing(Journal.open(home, "front")) as journal:
        journal.mark_sent(journal.append(EventBody(event="started"), NOW).seq)
        assert saved() == 0
        journal.mark_sent(journal.append(EventBody(event="stopped"), NOW).seq)
        assert saved() == 1
    assert saved() == 2


def test_a_log_that_cannot_be_read_is_told_over_the_link(start, mosquitto, monkeypatch):
    listener = mosquitto.start().listen()
    door = start(f'{WIRING}[mqtt]\nurl = "{mosquitto.url}"')
    monkeypatch.setattr(Journal, "after", unreadable)
    door.visit("member-1")
    eventually(lambda: "malformed" in listener.latest("status").get("alarms", {}).get("broker", ""))


def test_a_gallery_that_cannot_be_read_admits_nobody_and_says_so(start, monkeypatch):
    door = start()
    with monkeypatch.context() as failing:
        failing.setattr(Gallery, "get", unreadable)
        assert door.visit("member-1").reason == "the gallery cannot be read"
        assert "malformed" in door.status.alarms["gallery"] and door.relay == [False]
    assert door.visit("member-1").granted and "gallery" not in door.status.alarms


@pytest.mark.parametrize(("path", "paused"), [("elm", True), (None, False)])
def test_retries_pause_the_door_if_their_faces_were_compared(start, path, paused):
    door = start()
    for _ in range(5):
        door.camera.listener.on_verdict(Verdict("retry", "come closer", path=path)).result(60)
    assert door.visit("member-1").granted != paused


def test_a_door_that_is_cured_during_a_fire_alarm_does_not_lock(members, later, monkeypatch):
    tries = []
    monkeypatch.setattr(standby, "RETRY_S", 0.05)
    key = members.key_file.rename(members.folder / "aside")
    door = later.enter_context(closing(RunningDoor(members, WIRING)))
    assert "storage.key is missing" in door.status.alarms["standby"]
    door.pins.levels[FIRE] = False
    eventually(lambda: door.relay == [False, True])
    scrub = Gallery.scrub
    monkeypatch.setattr(Gallery, "scrub", lambda gallery: tries.append(scrub(gallery)))
    key.rename(members.key_file)
    eventually(lambda: len(tries) > 3)
    assert door.relay == [False, True] and "fire" in door.status.alarms


@pytest.mark.parametrize("standing_by", [True, False])
def test_a_lockdown_needs_no_key_and_is_in_force_once_the_door_is_cured(
    members, later, facelatch, monkeypatch, standing_by
):
    def start():
        return later.enter_context(closing(RunningDoor(members, WIRING)))

    def has_started():
        with suppress(ControlError):  # no socket is there in between
            return "standby" not in door.status.alarms

    monkeypatch.setattr(standby, "RETRY_S", 0.05)
    key = members.key_file.rename(members.folder / "aside")
    if standing_by:
        door = start()
        facelatch("lockdown", "on")
    else:
        assert "lockdown is on, but" in facelatch("lockdown", "on", ok=False).complaint
        door = start()
    assert "standing by" in facelatch("lockdown", "off", ok=False).complaint
    key.rename(members.key_file)
    eventually(has_started)
    assert door.status.mode == "lockdown"


@pytest.mark.parametrize("path", ["~nobody-at-all/model", "a\\u0000b"])
def test_an_impossible_path_is_a_fault_of_the_config(home, path):
    home.config.write_text(f'[recognition]\nmodel = "{path}"')
    with pytest.raises(ConfigError, match=r"recognition\.model"):
        open_home(home.folder)
