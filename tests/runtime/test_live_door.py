"""The whole door: the SDK's software camera, the real daemon and recogniser, pins and Mosquitto."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from facelatch.capture.reader import read_capture
from facelatch.cli import enroll_live
from facelatch.config import open_home
from facelatch.control.local_socket import call
from facelatch.control.requests import ControlError, Scan, TryMatch
from facelatch.daemon import supervisor
from facelatch.demo import SAMPLES
from facelatch.doctor.checks import examine
from facelatch.door import machine
from running_door import EXIT, WIRING, RunningDoor
from software_camera import CameraRig
from waiting import eventually


def frames(kind, name):
    return list(read_capture(SAMPLES / kind / name))


@pytest.fixture
def rig(tmp_path):
    (tmp_path / "rig").mkdir()
    return CameraRig(tmp_path / "rig", frames("visits", "member-1")[0].lens)


def test_frames_open_the_lock_and_camera_and_broker_come_back_unaided(
    members, rig, mosquitto, later
):
    listener = mosquitto.start().listen("facelatch/#")
    config = f'{WIRING}[mqtt]\nurl = "{mosquitto.url}"'
    door = later.enter_context(closing(RunningDoor(members, config, open_camera=rig.open)))
    eventually(lambda: listener.latest("status").get("camera") == "ok")

    rig.show(frames("visits", "member-1"))
    eventually(lambda: door.relay == [False, True, False])
    [first] = listener.on("decision")  # one, though they stayed until it had locked again
    assert (first["person"], first["granted"]) == ("member-1", True)

    rig.unplug()
    mosquitto.stop()
    eventually(lambda: {"camera", "broker"} <= door.status.alarms.keys())
    door.pins.levels[EXIT] = False
    eventually(lambda: door.relay == [False, True, False, True, False])

    rig.clear()
    rig.plug_in()
    mosquitto.start()
    eventually(lambda: "camera_recovered" in listener.events())
    rig.show(frames("visits", "member-2"))
    eventually(lambda: len(door.relay) == 7 and listener.events().count("locked") == 3)
    assert [each["person"] for each in listener.on("decision")] == ["member-1", "member-2"]
    assert [entry["seq"] for entry in listener.log()] == [entry.seq for entry in door.entries()]
    assert {"camera_failed", "exit"} <= set(listener.events())


def test_a_running_door_follows_the_gallery_and_relocks_while_its_recogniser_stalls(
    members, rig, later, facelatch
):
    others = set(multiprocessing.active_children())  # earlier tests may have left a pool
    door = later.enter_context(closing(RunningDoor(members, WIRING, open_camera=rig.open)))
    eventually(lambda: door.status.camera == "ok")
    facelatch("enroll", "member-3", SAMPLES / "enroll" / "member-3")
    rig.show(frames("visits", "member-3"))
    assert eventually(door.decisions)[0].person == "member-3"
    facelatch("people", "remove", "member-3", "--yes")
    finding = call(members, TryMatch()).finding
    assert finding.outcome == "unknown" and "erased" not in finding.reason
    eventually(lambda: door.relay == [False, True, False])

    [child] = set(multiprocessing.active_children()) - others
    os.kill(child.pid, signal.SIGSTOP)
    door.pins.levels[EXIT] = False
    eventually(lambda: door.relay == [False, True, False, True, False])


def test_guided_enrolment_borrows_the_running_door_s_camera(
    members, rig, later, facelatch, monkeypatch
):
    door = later.enter_context(closing(RunningDoor(members, WIRING, open_camera=rig.open)))
    eventually(lambda: door.status.camera == "ok")
    coached, give_up = threading.Event(), threading.Event()

    def coach(_):
        coached.set()
        if give_up.is_set():
            raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as thread:
        abandoned = thread.submit(call, members, Scan(limit_s=100), coach)
        assert coached.wait(60)
        monkeypatch.setattr(supervisor, "BUSY_WAIT_S", 0)
        with pytest.raises(ControlError, match="busy"):
            call(members, Scan(limit_s=100))
        monkeypatch.setattr(supervisor, "BUSY_WAIT_S", 60)
        rig.show(frames("enroll", "member-3"))
        give_up.set()
        assert isinstance(abandoned.exception(), KeyboardInterrupt)

    assert "The trial matched member-3" in facelatch("enroll", "member-3").out
    assert door.relay == [False]
    assert door.status.people == 3


def test_guided_enrolment_opens_the_camera_itself_when_no_door_runs(rig, facelatch, monkeypatch):
    monkeypatch.setattr(enroll_live, "open_camera", rig.open)
    rig.show(frames("enroll", "member-1"))
    told = facelatch("enroll", "member-1").out
    assert "%" in told
    assert "The trial matched member-1" in told


def test_too_many_faces_for_the_chance_are_told_by_status_and_doctor(
    members, rig, later, facelatch
):
    config = "[recognition]\nstranger_chance = 1e-9"
    door = later.enter_context(closing(RunningDoor(members, config, open_camera=rig.open)))
    notice = eventually(lambda: door.status.notices.get("capacity"))
    assert notice.startswith("2 faces are too many") and "too many" in facelatch("status").out
    [check] = [each for each in examine(*open_home()) if each.check == "capacity"]
    assert (check.state, check.found) == ("warning", notice)
    for name in ("member-1", "member-2"):
        facelatch("people", "remove", name, "--yes")
    eventually(lambda: "capacity" not in door.status.notices)


def test_a_clear_member_gets_in_while_a_stranger_has_paused_the_door(
    members, rig, later, monkeypatch
):
    monkeypatch.setattr(machine, "FAILURE_LIMIT", 1)
    monkeypatch.setattr(machine, "PAUSE_S", 600)
    door = later.enter_context(closing(RunningDoor(members, WIRING, open_camera=rig.open)))
    rig.show(frames("visits", "stranger"))
    eventually(lambda: "paused" in door.status.alarms)
    rig.show(frames("visits", "member-1"))
    eventually(lambda: door.relay[:2] == [False, True])
    assert door.decisions()[-1].person == "member-1" and "paused" in door.status.alarms
