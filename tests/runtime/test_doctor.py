"""`doctor` and `record`, with the SDK's software device as the camera."""

import itertools
import json
import shutil
import subprocess
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from rich.console import Console

from broker import program
from facelatch.bench.d435 import SimulatedD435
from facelatch.capture import realsense
from facelatch.capture.camera import LiveSettings
from facelatch.capture.frame import Picture
from facelatch.capture.reader import read_capture
from facelatch.cli import doctor
from facelatch.config import Config, MqttSettings
from facelatch.control import aiming
from facelatch.control.local_socket import listening
from facelatch.control.requests import Reply
from facelatch.demo import SAMPLES
from facelatch.doctor import checks
from facelatch.doctor.camera import check_depth, check_picture
from facelatch.doctor.host import check_broker, check_clock, check_disk
from facelatch.doctor.wires import check_pins
from facelatch.messages.status import Status, Timings
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from fakes import FakeClock, FakePins
from live_frames import endless
from software_camera import SoftwareCamera, wall


@pytest.fixture(scope="module")
def visit():
    return list(read_capture(SAMPLES / "visits" / "member-1"))


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer(Model.load())


@pytest.fixture
def plug_in(monkeypatch, later, visit):
    def plug_in(frames=visit, **model):
        device = later.enter_context(SoftwareCamera(visit[0].lens, **model))
        monkeypatch.setattr(realsense, "new_context", lambda: device.context)
        device.follow(endless(frames))
        return device

    return plug_in


@pytest.fixture
def doctor_finds(facelatch, monkeypatch):
    monkeypatch.setattr(checks, "SystemClock", lambda _: FakeClock())

    def run(ok=True):
        return {line["check"]: line for line in facelatch("doctor", "--json", ok=ok).lines}

    return run


def take_sample(frames, recognizer):
    return aiming.take_sample(frames, recognizer.sight(frames[-1]))


def swaying(frame, noise_mm=1.0, holes=0.0, gain=1.0):
    random = np.random.default_rng(0)
    pixels = np.clip(frame.picture.pixels * gain, 0, 255).astype(np.uint8)
    for sway_mm in range(0, 24, 3):
        depth_mm = frame.depth * frame.unit_mm + sway_mm + random.normal(0, noise_mm, pixels.shape)
        valid = (frame.depth > 0) & (random.random(pixels.shape) >= holes)
        depth = np.where(valid, np.rint(depth_mm / frame.unit_mm), 0).astype(np.uint16)
        yield replace(frame, depth=depth, picture=Picture(pixels, "infrared"))


def test_a_sound_door_passes(doctor_finds, plug_in, visit, mosquitto, home):
    home.config.write_text(f'[mqtt]\nurl = "{mosquitto.start().url}"\n')
    plug_in(visit[:1])
    found = doctor_finds()
    assert {check: line["state"] for check, line in found.items()} == {
        **dict.fromkeys(["model", "usb", "camera", "depth", "picture", "broker", "disk"], "ok"),
        **dict.fromkeys(["projector", "metadata", "motion"], "ok"),
        **dict.fromkeys(["mode", "exposure"], "warning"),  # this camera has few options
        **dict.fromkeys(["pins", "keys"], "skipped"),
        "clock": "warning",
        "networks": "warning",
    }
    assert [path.name for path in home.folder.iterdir()] == ["config.toml"]


CAMERA_CHECKS = [
    "camera",
    "mode",
    "projector",
    "metadata",
    "motion",
    "exposure",
    "depth",
    "picture",
]


def test_the_bench_s_camera_passes_and_the_report_holds_only_words_and_numbers(
    facelatch, home, tmp_path
):
    home.config.write_text("[bench]")
    faults = ["--fault", "inverted-metadata", "--fault", "lapsing-alternation"]
    lines = facelatch("doctor", "--json", "--report", tmp_path / "report.json", *faults).lines
    found = {line["check"]: line for line in lines}
    assert {found[check]["state"] for check in CAMERA_CHECKS} == {"ok"}
    assert "simulated" in found["camera"]["found"] and "right in 0 of" in found["metadata"]["found"]
    assert "lapsed" in found["projector"]["found"]
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["simulated"] and [{"v": 1, **check} for check in report["checks"]] == lines
    values = [value for exposure in report["exposures"] for value in exposure.values()]
    assert len(values) > 500 and all(isinstance(each, int | float | None) for each in values)


def test_a_camera_that_does_not_alternate_or_obey_is_named(facelatch, home, monkeypatch):
    home.config.write_text("[bench]")
    asked = SimulatedD435._options
    monkeypatch.setattr(SimulatedD435, "_options", lambda it: asked(it) | {"exposure": 4000})
    lines = facelatch("doctor", "--json", "--fault", "no-alternation").lines
    warned = {line["check"]: line["found"] for line in lines if line["state"] == "warning"}
    assert "does not alternate" in warned["projector"] and "not follow" in warned["exposure"]


@pytest.mark.parametrize(
    ("config", "words", "complaint"),
    [
        ("", ["--fault", "no-metadata"], "for a bench"),
        ("[bench]", ["--fault", "smoke"], "the faults are inverted-metadata"),
        ("", ["--report", "config.toml"], "exists"),
        ("", ["--report", "nowhere/report.json"], "not a folder"),
    ],
)
def test_doctor_refuses_what_it_cannot_do(refusal, home, monkeypatch, config, words, complaint):
    monkeypatch.chdir(home.folder)
    home.config.write_text(config)
    assert complaint in refusal("doctor", *words)


def test_every_failure_comes_with_its_fix(doctor_finds, facelatch, plug_in, mosquitto, home):
    home.config.write_text(
        f'[mqtt]\nurl = "{mosquitto.url}"\n[recognition]\nmodel = "[bold]gone"\n'
        '[lock]\nchip = "absent"\nline = 1\nrelease_level = "high"\n'
        '[rules]\nmode = "face-or-card"\n[osdp]\nrole = "panel"\nport = "none"\n'
    )
    plug_in(usb="2.1", size=(640, 480))
    found = doctor_finds(ok=False)
    for check in ("model", "usb", "camera", "pins", "osdp", "broker"):
        assert found[check]["state"] == "failed" and found[check]["fix"]
    result = facelatch("doctor", ok=False)
    assert result.code == 1 and "[bold]gone" in result.out


def test_noise_is_measured_in_millimetres_whatever_the_swaying(visit, recognizer):
    sample = take_sample(list(swaying(visit[0], noise_mm=1.5)), recognizer)
    assert sample.on_face and sample.noise_mm == pytest.approx(1.5, rel=0.15)
    assert check_depth(sample).state == "ok"


@pytest.mark.parametrize(
    ("flaw", "fix"),
    [
        ({"noise_mm": 6}, "recalibrate"),
        ({"holes": 0.25}, "clean the lenses"),
        ({"gain": 0.05}, "850 nm lamp"),
        ({"gain": 9.0}, "dim the lamp"),
    ],
)
def test_a_poor_view_of_a_face_fails(visit, recognizer, flaw, fix):
    sample = take_sample([*swaying(visit[0], **flaw), *swaying(visit[0])][:9], recognizer)
    results = [check_depth(sample), check_picture(sample, infrared=True)]
    assert [fix in result.fix for result in results if result.state == "failed"] == [True]


@pytest.mark.parametrize(("distance_mm", "state"), [(2500, "warning"), (0, "failed")])
def test_an_empty_or_covered_view_asks_for_a_face(doctor_finds, plug_in, visit, distance_mm, state):
    plug_in([wall(visit[0].lens, distance_mm)])
    depth = doctor_finds(ok=state != "failed")["depth"]
    assert depth["state"] == state and "no face" in depth["found"]


def test_checking_the_pins_never_releases_the_lock_and_finds_an_open_fire_loop():
    config = Config(
        lock={"chip": "c", "line": 22, "release_level": "low"},
        inputs={"chip": "c", "fire": {"line": 26, "active_level": "high"}},
    )
    pins = FakePins()
    assert "fire input is active" in check_pins(config, pins.claim).found
    pins.levels[26] = False
    assert check_pins(config, pins.claim).state == "ok"
    assert pins.history[22] == [True] and not pins.claimed


def test_the_clock_needs_a_source_and_should_have_a_battery():
    battery, now = Config(clock={"battery_rtc": "rtc0"}), FakeClock().time
    assert check_clock(FakeClock(synchronized=False), Config()).state == "failed"
    assert check_clock(FakeClock(), Config()).state == "warning"
    assert check_clock(FakeClock(rtc_time=now - timedelta(1)), battery).state == "warning"
    assert check_clock(FakeClock(rtc_time=now), battery).state == "ok"


def test_a_broker_that_silently_drops_our_messages_fails(mosquitto):
    passwords, acl = mosquitto.folder / "passwords", mosquitto.folder / "acl"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, "door", "pw"], check=True)
    acl.write_text("user door\ntopic readwrite facelatch/front/#\n")
    mosquitto.guard(password_file=passwords, acl_file=acl)
    url = f"mqtt://127.0.0.1:{mosquitto.start().guarded_port}"
    right, wrong = (MqttSettings(url=url, username="door", password=pw) for pw in ("pw", "no"))
    assert check_broker(right, "front").state == "ok"
    assert "ACL" in check_broker(right, "back").fix
    assert "refused" in check_broker(wrong, "front").found


@pytest.mark.parametrize(("free_mb", "state"), [(50, "failed"), (150, "warning"), (500, "ok")])
def test_the_disk_must_have_room_for_the_journal(home, monkeypatch, free_mb, state):
    usage = shutil.disk_usage(home.folder)._replace(free=free_mb * 10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert check_disk(home, Config()).state == state


def test_a_running_door_is_asked_and_its_devices_left_alone(doctor_finds, refusal, home, tmp_path):
    status = Status(
        **dict.fromkeys(["door", "software", "mode", "model"], "x"),
        **dict.fromkeys(["gallery_version", "people", "backlog"], 0),
        lock="locked",
        contact="open",
        camera="failed",
        broker="connected",
        clock="untrusted",
        timings=Timings(),
        alarms={"camera": "it was unplugged", "held_open": "too long"},
    )
    with listening(home, lambda *_: Reply(status=status)):
        found = doctor_finds(ok=False)
        assert "stop the door first" in refusal("record", tmp_path / "a.db3")
    failed = {check: line["found"] for check, line in found.items() if line["state"] == "failed"}
    assert failed.keys() == {"camera", "clock", "held_open"}
    assert failed["camera"] == "it was unplugged"


def test_aim_shows_the_face_on_a_screen_that_leaves_nothing_behind(
    facelatch, refusal, plug_in, visit, monkeypatch, home
):
    assert "needs a terminal" in refusal("doctor", "--aim")
    plug_in(visit[:1])
    screen = Console(force_terminal=True, width=100, height=30, _environ={"TERM": "xterm-256color"})
    monkeypatch.setattr(doctor, "terminal", lambda: screen)
    read, looks = realsense.RealSenseCamera.read, itertools.count()

    def read_until_ctrl_c(camera):
        if next(looks):
            raise KeyboardInterrupt
        return read(camera, 60)

    monkeypatch.setattr(realsense.RealSenseCamera, "read", read_until_ctrl_c)
    shown, _, afterwards = facelatch("doctor", "--aim").out.partition("\x1b[?1049l")
    assert "▀" in shown and "Face at 0." in shown and "▀" not in afterwards
    assert list(home.folder.iterdir()) == []


def test_a_recording_is_private_and_is_a_capture_of_its_person(
    facelatch, members, plug_in, tmp_path
):
    plug_in()
    path = tmp_path / "out" / "visit.db3"
    path.parent.mkdir()
    facelatch("record", path, "--seconds", "1.5")
    assert list(path.parent.iterdir()) == [path] and path.stat().st_mode & 0o077 == 0
    assert facelatch("identify", path, "--json").lines[0]["person"] == "member-1"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["a.bag"], "must end in .db3"),
        (["old.db3"], "exists"),
        (["nowhere/a.db3"], "not a folder"),
        (["a.db3", "--seconds", "nan"], "at most 30"),
        (["a.db3"], "no depth camera"),
    ],
)
def test_a_recording_that_cannot_be_made_leaves_nothing(
    refusal, home, monkeypatch, words, complaint
):
    monkeypatch.chdir(home.folder)
    (home.folder / "old.db3").write_text("precious")
    assert complaint in refusal("record", *words)
    assert [path.name for path in home.folder.iterdir()] == ["old.db3"]


def test_the_coaching_and_the_mark_follow_the_model(plug_in, visit, recognizer):
    plug_in(model="D415")
    with realsense.open_camera(LiveSettings()) as camera:
        assert camera.read(30).nearest_mm == 450
    nose_mm = recognizer.sight(visit[0]).distance_mm
    assert recognizer.sight(replace(visit[0], nearest_mm=nose_mm - 50)).problem is None
    assert "step back" in recognizer.sight(replace(visit[0], nearest_mm=nose_mm + 20)).problem
    nobody = [replace(wall(visit[0].lens), picture=visit[0].picture, nearest_mm=450)] * 2
    assert "0.6 m" in check_depth(take_sample(nobody, recognizer)).fix
