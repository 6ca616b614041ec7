"""The commands, as an installer meets them; several workers; the unit and the schemas."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from django.core.management import call_command

from broker import free_port, program
from facelatch.demo import SAMPLES
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch_hub.doors import commands, fleet
from facelatch_hub.home import SERVICE_HOME
from facelatch_hub.models import Event
from facelatch_hub.schemas import schemas
from facelatch_hub.sync import ingest
from hub_rig import OPERATOR, Rig, add_person, names_at
from waiting import eventually

ROOT = Path(__file__).resolve().parents[2]
UNIT = ROOT / "systemd" / "facelatch-hub.service"


@pytest.fixture
def spawn(request, tmp_path):
    def start(word):
        program_path = Path(sys.executable).with_name("facelatch-hub")
        process = subprocess.Popen([program_path, word, "--home", tmp_path / "hub"])
        request.addfinalizer(lambda: (process.terminate(), process.wait()))
        return process

    return start


def test_from_init_to_a_door_that_knows_someone(command, tmp_path, spawn, request):
    program("mosquitto")
    assert "facelatch-hub init" in command("status", ok=False)
    command("init", "--host", "127.0.0.1", "--port", free_port(), "--web-port", free_port())
    assert "already a hub" in command("init", ok=False)
    hub = spawn("serve")
    command("add-door", "front", "--description", "Main entrance")
    (tmp_path / "door").mkdir()
    (tmp_path / "door" / "config.toml").write_text("# ours\n[rules]\nrequire_consent = true\n")
    command("join", "front.join", door=tmp_path / "door")
    assert (tmp_path / "door" / "config.toml").read_text().startswith("# ours\n[rules]")
    command("groups", "add", "Staff", "--door", "front", "--hours", "mon-fri")
    assert "front (mon-fri)" in command("people", "add", "member-1", "--group", "staff")
    capture = SAMPLES / "enroll" / "member-1"
    assert "--consent" in command("enroll", "member-1", capture, ok=False)
    assert "for 1 door" in command("enroll", "member-1", capture, "--consent", "form 1")

    rig = Rig(tmp_path)
    request.addfinalizer(rig.close)
    door = rig.start(Home(tmp_path / "door"))
    rig.in_step()
    assert "front  online  in step  1" in command("status")
    assert json.loads(command("status", "--json"))[0]["status"]["software"] == "bare"
    door.notices["capacity"] = "9,000 faces are too many"
    eventually(lambda: rig.view().notices)
    assert "At front, the keys are on its memory card. Whoever" in command("status")
    assert "At front, 9,000 faces are too many." in command("status")
    assert "member-1" in command("audit")
    assert json.loads(command("people", "list", "--json"))[0]["groups"] == ["Staff"]
    command("people", "export", "member-1", "theirs.json")
    assert json.loads((tmp_path / "theirs.json").read_text())["consent"]["note"] == "form 1"
    eventually(lambda: "gallery_synced" in command("events", "--door", "front", "--csv"))
    secrets = [*(tmp_path / "hub").rglob("*"), tmp_path / "front.join", door.home.membership]
    assert [path for path in secrets if path.stat().st_mode & 0o077] == []

    hub.kill()  # its broker goes with it, so that the next one finds the port free
    eventually(lambda: not door.uplink.connected)
    command("people", "set", "member-1", "--disable")
    assert "member-1" in command("people", "removals")
    hub = spawn("serve")
    command("people", "erase", "member-1", "--yes")
    eventually(lambda: "Every door has confirmed" in command("people", "removals"))
    hub.send_signal(signal.SIGTERM)
    assert hub.wait(60) == 0


def test_the_web_server_has_a_process_that_is_started_again_and_never_left_behind(command, spawn):
    def web_process():
        listening = (each for each in psutil.net_connections() if each.status == "LISTEN")
        return next((each.pid for each in listening if each.laddr.port == port), None)

    program("mosquitto")
    command("init", "--host", "127.0.0.1", "--port", free_port(), "--web-port", port := free_port())
    hub = spawn("serve")
    first = psutil.Process(eventually(web_process))
    assert first.ppid() == hub.pid
    assert "already running" in command("serve", ok=False)
    first.kill()
    eventually(lambda: web_process() not in (None, first.pid))
    hub.kill()
    eventually(lambda: not web_process())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--broker", "mqtt://broker.example"], "unencrypted"),
        (["--port", "70000"], "range"),
        (["--timezone", "Mars"], "time zone"),
        (["--database", "mysql://x"], "postgresql://"),
        (["--database", "postgresql://hub@127.0.0.1:{port}/hub"], "database cannot be used"),
    ],
)
def test_a_hub_that_cannot_be_made_leaves_nothing_in_the_way(command, words, cause):
    words = [word.format(port=free_port()) for word in words]
    assert cause in command("init", *words, ok=False)
    command("init")


def test_bad_input_gets_one_line_that_names_the_cause(command, tmp_path):
    command("init")
    command("add-door", "front")
    (tmp_path / "cut.join").write_text((tmp_path / "front.join").read_text()[:-9])
    assert "damaged" in command("join", "cut.join", door=tmp_path / "door", ok=False)
    for words, cause in (
        (["add-door", "lab", "--out", "front.join"], "exists"),
        (["add-door", "FRONT"], "already a door"),
        (["unlock", "back"], "no door called back"),
        (["hold-open", "front", "soon"], "90s"),
        (["lockdown", "on"], "--door"),
        (["settings", "relase_s=3", "--all"], "did you mean release_s"),
        (["roll-out", tmp_path, "--all"], "cannot be used"),
        (["people", "add", "x", "--valid-until", "1/2/27"], "not a date"),
        (["people", "import", "missing.csv"], "missing.csv"),
        (["tokens", "add", "x", "--role", "boss"], "role"),
        (["worker"], "PostgreSQL"),
    ):
        assert cause in command(*words, ok=False)
    assert [view.door.name for view in fleet.overview()] == ["front"]

    config, key = tmp_path / "hub" / "hub.toml", tmp_path / "hub" / "hub.key"
    text = config.read_text()
    config.write_text(text + 'listen = "0.0.0.0"\n')
    assert "beyond loopback" in command("status", ok=False)
    config.write_text(text)
    command("init", "--home", tmp_path / "other")
    key.write_bytes((tmp_path / "other" / "hub.key").read_bytes())
    assert "another hub" in command("status", ok=False)


def test_two_workers_share_the_load_and_do_nothing_twice(
    open_broker, new_rig, postgres, spawn, monkeypatch
):
    broker = {"url": open_broker.url, "managed": False}
    rig = new_rig(broker=broker, database={"url": postgres.new_database()})
    other, stored_here, store = spawn("worker"), [], ingest.store
    eventually(fleet.worker_is_up)
    monkeypatch.setattr(
        ingest, "store", lambda got: store(got := list(got)) or stored_here.extend(got)
    )
    door = rig.serve().door(allow_unlock=True)
    for _ in range(100):
        door.note(EventBody(event="exit"))
    add_person()
    sent = [commands.send(OPERATOR, "front", "unlock") for _ in range(5)]
    eventually(lambda: Event.objects.filter(what="exit").count() == 100 and names_at(door))
    eventually(lambda: all(commands.get(each.pk).finished for each in sent))
    assert 0 < sum(entry.event == "exit" for _, entry in stored_here) < 100
    assert len(door.released) == 5

    other.kill()
    add_person("member-2")
    eventually(lambda: len(names_at(door)) == 2)


def test_the_migrations_are_those_of_the_models(idle):
    call_command("makemigrations", "--check", "--dry-run")


def test_the_published_schemas_are_those_of_the_models():
    """Else run `facelatch-hub schemas docs/schemas`."""
    folder, manual = ROOT / "docs" / "schemas", (ROOT / "docs" / "protocol.md").read_text()
    assert {path.name for path in folder.iterdir()} == schemas().keys()
    for name, text in schemas().items():
        assert json.loads((folder / name).read_text()) == json.loads(text)
        assert f"(schemas/{name})" in manual


def test_the_unit_verifies_and_its_exposure_is_two_or_less(tmp_path):
    analyze, text, moved = program("systemd-analyze"), UNIT.read_text(), tmp_path / UNIT.name
    assert f"FACELATCH_HUB_HOME={SERVICE_HOME} " in text
    moved.write_text(text.replace("/opt/facelatch-hub", os.fspath(sys.prefix)))
    for words in (
        ["verify", "--recursive-errors=no"],
        ["security", "--offline=true", "--threshold=20"],
    ):
        verdict = subprocess.run([analyze, *words, moved], capture_output=True, text=True)
        assert (verdict.returncode, verdict.stderr) == (0, ""), verdict.stdout
