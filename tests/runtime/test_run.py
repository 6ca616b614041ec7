"""`facelatch run` and `demo` as processes, playing captures to a real broker."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from facelatch.demo import SAMPLES
from waiting import eventually

COMMAND = Path(sys.executable).with_name("facelatch")
VISITS = SAMPLES / "visits"
FINDING = ("outcome", "person", "person_id", "reason", "score", "path")


def configure(home, mosquitto, captures):
    home.config.write_text(
        f'[door]\nid = "front"\n[camera]\nsource = {json.dumps(list(map(str, captures)))}\n'
        f'[mqtt]\nurl = "{mosquitto.url}"\n'
    )


@pytest.fixture
def run(later):
    def start():
        process = subprocess.Popen([COMMAND, "run"])
        later.callback(process.wait)
        later.callback(process.kill)
        return process

    return start


def play(home, mosquitto, run, captures):
    """The decisions that a subscriber receives."""
    listener = mosquitto.start().listen("facelatch/#")
    configure(home, mosquitto, captures)
    assert run().wait() == 0
    eventually(lambda: listener.latest("availability").get("state") == "offline")

    decisions = listener.on("decision")
    assert all(each["granted"] == (each["outcome"] == "match") for each in decisions)
    assert [entry for entry in listener.log() if entry["kind"] == "decision"] == decisions
    assert [entry["seq"] for entry in listener.log()] == list(range(1, len(listener.log()) + 1))
    for message in listener.messages:
        assert json.loads(message.payload)["v"] == 1
        assert len(message.payload) < 1000
        assert b"candidates" not in message.payload
    return decisions


def test_each_capture_is_one_decision_and_the_same_as_identify_s(
    members, mosquitto, run, facelatch
):
    names = ["member-1", *["stranger"] * 5, "flat-photo", "member-2"]
    captures = [VISITS / name for name in names]
    decisions = play(members, mosquitto, run, captures)
    assert [[each[key] for key in FINDING] for each in decisions] == [
        [each[key] for key in FINDING] for each in facelatch("identify", "--json", *captures).lines
    ]
    assert [each["person"] for each in decisions] == ["member-1", *[None] * 6, "member-2"]
    assert datetime.fromisoformat(decisions[0]["time"].replace("Z", "+00:00")).tzinfo


def test_real_visits_arrive_through_mosquitto(home, mosquitto, run, facelatch, shared_data):
    facelatch("enroll", "--each", shared_data / "people" / "enroll")
    captures = sorted((shared_data / "people" / "visits").iterdir())
    decisions = play(home, mosquitto, run, captures)
    named = [
        (each["person"], path.name[:3]) for each, path in zip(decisions, captures, strict=True)
    ]
    assert all(person in (None, owner) for person, owner in named)
    assert any(person for person, _ in named)


def test_everyday_visits_arrive_through_mosquitto_with_the_networks(
    home, mosquitto, run, facelatch, shared_data, networks_folder
):
    facelatch("networks", "install", "--from", networks_folder)
    for name in ("p01", "p03"):
        facelatch("enroll", name, shared_data / "people" / "enroll" / name)
    days = ("beard", "cap", "daylight", "glasses", "stereo")
    visitors = ("p01", "p03", "p04")
    captures = [shared_data / "everyday" / day / f"{name}-1" for name in visitors for day in days]
    named = [each["person"] for each in play(home, mosquitto, run, captures)]
    assert len(named) == len(captures)
    assert set(named[:5]) <= {"p01", None} and set(named[5:10]) <= {"p03", None}
    assert named[:10].count(None) <= 1
    assert named[10:] == [None] * 5


def test_with_the_broker_away_and_the_door_killed_the_log_is_still_whole(
    members, mosquitto, run, facelatch
):
    listener = mosquitto.start().listen("facelatch/#")
    mosquitto.stop()
    configure(members, mosquitto, [VISITS / "member-1", VISITS / "stranger"])
    door = run()
    eventually(lambda: facelatch("events", "--refused", "--json").lines)
    assert door.poll() is None  # it has yet to send
    door.kill()
    door.wait()

    facelatch("people", "add", "card-holder")  # neither socket nor lock is left in the way
    configure(members, mosquitto, [])
    door = run()
    mosquitto.start()
    assert door.wait() == 0
    journal = facelatch("events", "--json").lines
    eventually(lambda: listener.log() == journal)
    assert [entry["person"] for entry in journal if "granted" in entry] == ["member-1", None]
    assert listener.on("decision") == []


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_a_door_with_no_camera_says_so_and_its_end_is_announced(
    camera_sdk, home, mosquitto, run, how
):
    listener = mosquitto.start().listen("facelatch/#")
    home.config.write_text(f'[mqtt]\nurl = "{mosquitto.url}"')
    door = run()
    eventually(lambda: listener.latest("status").get("camera") == "failed")
    assert "no depth camera" in listener.latest("status")["alarms"]["camera"]
    getattr(door, how)()
    assert door.wait() == (0 if how == "terminate" else -9)
    eventually(lambda: listener.latest("availability")["state"] == "offline")


def test_a_missing_capture_is_refused_before_any_is_played(home, mosquitto, refusal, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    configure(home, mosquitto, [VISITS / "member-1", "absent"])
    assert "absent" in refusal("run")


@pytest.mark.parametrize("networks", ["missing", "ok"])
def test_the_demo_admits_its_members_alone_and_shows_the_door(
    home, tmp_path, facelatch, request, networks
):
    if networks == "ok":
        facelatch("networks", "install", "--from", request.getfixturevalue("networks_folder"))
    before = list(home.folder.rglob("*"))
    demo = subprocess.run([COMMAND, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert (demo.returncode, demo.stderr) == (0, "")
    lines = [line.split() for line in demo.stdout.splitlines()]
    verdicts = {words[0]: words[1] for words in lines if {"GRANTED", "REFUSED"} & set(words)}
    members = {f"member-{number}": "GRANTED" for number in (1, 2, 3)}
    assert verdicts == members | {"stranger": "REFUSED", "flat-photo": "REFUSED"}
    assert lines.count(["door", "released"]) == lines.count(["door", "locked"]) == 3
    assert len(list((tmp_path / "demo-output").glob("*.png"))) >= 3
    assert f"networks {networks}" in " ".join(demo.stdout.split())
    assert list(home.folder.rglob("*")) == before
