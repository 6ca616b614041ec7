"""The upgrade's steps, with a stand-in for systemd. `portability/systemd.sh` has the real one."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import psycopg
import pytest
from django.apps import apps

import hub_rig  # noqa: F401  (it sets Django up)
from facelatch.config import open_home
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.requests import ControlError, RemovePerson
from facelatch.door.access import Access
from facelatch.door.lockdown import in_lockdown, remember_lockdown
from facelatch.fleet.membership import Membership
from facelatch.gallery.person import Person
from facelatch.gallery.store import Gallery
from facelatch.link.journal import Journal
from facelatch.messages.log import DecisionBody, EventBody
from facelatch_upgrade import door, hub, system
from facelatch_upgrade.plan import Plan
from facelatch_upgrade.trial import Trial
from postgres_server import Postgres

SAMPLES = Path(__file__).parents[1] / "formats/samples"
WORKING = {
    "camera": "ok",
    "lock": "locked",
    "contact": "closed",
    "broker": "connected",
    "card_formats": ["h10301"],
    "people": 1,
    "alarms": {},
}


class Site:
    """Two releases of one service, whose commands print what the test wants of them."""

    def __init__(self, folder, monkeypatch, unit):
        self.folder, self.unit, self.home = folder, unit, folder / unit
        self.state, self.current, self.file = (folder / n for n in ("state", "current", "unit"))
        self.running, self.starts, self.on_start = "old", 1, lambda: None
        self.file.write_text("old")
        self.current.symlink_to(folder / "old")
        self.home.mkdir()
        run = system.run

        def with_systemctl(program, *words, **how):
            if program in ("systemctl", "sync"):
                return self.systemctl(*words)
            return run(program, *words, **how)

        monkeypatch.setattr(system, "run", with_systemctl)
        monkeypatch.setattr(door, "LOOK_S", 0.01)
        monkeypatch.setattr(door, "STEADY_S", 0.02)

    def systemctl(self, verb, *_):
        if verb == "stop":
            self.running = None
        elif verb == "start" and not self.running:
            self.running, self.starts = self.current.resolve().name, self.starts + 1
            if self.running == "new":
                self.on_start()
        return str(self.starts if self.running else 0)

    def release(self, name, output, status=0):
        program = self.folder / name / "bin" / self.unit
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\necho '{json.dumps(output)}'; exit {status}\n")
        python = program.with_name("python")
        python.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
        for each in (program, python):
            each.chmod(0o755)

    def begin(self):
        places = (str(self.folder / name) for name in ("old", "new", "current"))
        files = [str(self.file), str(self.folder / "added")]
        plan = Plan(self.unit, *places, files, "lock", str(self.folder), patience_s=0.2)
        Trial(self.state, plan).begin()
        self.file.write_text("new")
        (self.folder / "added").touch()

    def switch(self):
        self.current.unlink()
        self.current.symlink_to(self.folder / "new")

    def finish(self):
        kept = Trial.read(self.state).finish()
        expected = "new" if kept else "old"
        assert (self.running, self.file.read_text()) == (expected, expected)
        assert (self.folder / "added").exists() == kept
        assert not self.state.exists() and not list(self.folder.glob("*.service"))
        return kept

    def upgrade(self):
        self.begin()
        self.switch()
        return self.finish()


@pytest.fixture
def a_door(tmp_path, monkeypatch):
    site = Site(tmp_path, monkeypatch, "facelatch")
    site.release("old", WORKING)
    site.release("new", WORKING)
    return site


@pytest.mark.parametrize(
    ("before", "after", "kept", "told"),
    [
        ({}, {}, True, "camera ok, lock ok, reader ok, broker ok"),
        ({}, {"alarms": {"held_open": "someone props it"}}, True, "works"),
        ({"broker": "away"}, {"broker": "away"}, True, "broker faulty as before"),
        ({}, {"camera": "failed", "alarms": {"camera": "unplugged"}}, False, "unplugged"),
        ({"camera": "starting"}, {"camera": "failed"}, False, "the camera does not work"),
        ({}, {"lock": "none"}, False, "lost its lock"),
        ({}, {"alarms": {"osdp": "no answer"}}, False, "the reader does not work"),
        ({}, {"card_formats": []}, False, "lost its reader"),
        ({}, {"broker": "away"}, False, "does not reach its broker"),
        ({}, {"alarms": {"standby": "no model"}}, False, "no model"),
        ({}, {"hub": "silent"}, False, "upgrade the hub first"),
        ({"alarms": {"hub": "silent"}}, {"hub": "silent"}, True, "hub faulty as before"),
        ({"broker": "away"}, {"broker": "away", "hub": "silent"}, True, "as before"),
        ({}, {"people": 0}, False, "knows nobody"),
    ],
)
def test_a_door_is_kept_only_if_all_that_worked_still_does(
    a_door, capfd, before, after, kept, told
):
    a_door.release("old", WORKING | before)
    a_door.release("new", WORKING | after)
    assert a_door.upgrade() == kept
    assert told in capfd.readouterr().out


def test_a_door_that_is_restarted_on_trial_is_not_kept(a_door, monkeypatch, capfd):
    processes = iter(range(1, 1000))
    monkeypatch.setattr(system.Service, "process", property(lambda _: next(processes)))
    assert not a_door.upgrade()
    assert "ended by itself" in capfd.readouterr().out


def test_with_no_room_for_a_copy_the_service_is_not_even_stopped(a_door, monkeypatch):
    monkeypatch.setattr("facelatch_upgrade.trial.SPARE_BYTES", 10**18)
    with pytest.raises(system.UpgradeError, match="no room"):
        a_door.begin()
    assert (a_door.running, a_door.starts, a_door.state.exists()) == ("old", 1, False)


class PowerCut(BaseException):
    pass


@pytest.fixture
def a_hub(tmp_path, monkeypatch):
    site = Site(tmp_path, monkeypatch, "facelatch-hub")
    shutil.copy(SAMPLES / "hub.toml", site.home)
    (site.home / "hub.db").write_bytes(gzip.decompress((SAMPLES / "hub.db.gz").read_bytes()))
    (site.home / "notices").mkdir()
    (site.home / "notices/lockdown").write_text("not yet stored")
    site.release("new", {"check": "console", "state": "failed", "found": "it answers 500"}, 1)
    return site


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("works", [True, False])
def test_a_hub_is_whole_wherever_the_power_is_cut(a_hub, monkeypatch, works):
    def migrate():
        assert (a_hub.home / "on-trial").exists() or works
        (a_hub.home / "hub.db").write_text("migrated")
        (a_hub.home / "notices/lockdown").unlink(missing_ok=True)

    def cut_at_step(program, *words, **how):
        steps.append(program)
        if len(steps) == step:
            raise PowerCut
        return run(program, *words, **how)

    a_hub.on_start, run, before = migrate, system.run, contents(a_hub.home)
    if works:
        a_hub.release("new", {"check": "console", "state": "ok", "found": ""})
    pristine = shutil.copytree(a_hub.home, a_hub.folder / "pristine")
    for step in range(1, 100):
        shutil.rmtree(a_hub.home)
        shutil.copytree(pristine, a_hub.home)
        a_hub.current.unlink()
        a_hub.current.symlink_to(a_hub.folder / "old")
        a_hub.file.write_text("old")
        (a_hub.folder / "added").unlink(missing_ok=True)
        a_hub.running, steps = "old", []
        a_hub.begin()
        a_hub.switch()
        with monkeypatch.context() as patch:
            patch.setattr(system, "run", cut_at_step)
            try:
                kept = a_hub.finish()
            except PowerCut:
                kept = None
        if kept is None:
            a_hub.running = None
            a_hub.systemctl("start")  # the boot
            kept = (
                a_hub.finish() if (a_hub.state / "plan.json").exists() else a_hub.running == "new"
            )
        assert kept == works and not (a_hub.home / "on-trial").exists()
        assert (contents(a_hub.home) == before) == (not works)
        if len(steps) < step:
            break
    assert 8 < step < 99


@pytest.mark.parametrize(("doors", "which"), [(None, "--all"), (["a", "b"], "--door=a --door=b")])
def test_a_lockdown_that_the_hub_took_on_trial_is_set_again_by_the_old_release(a_hub, doors, which):
    notice = json.dumps({"v": 1, "actor": "admin", "doors": doors})
    a_hub.on_start = lambda: (a_hub.home / "lockdown-1234.json").write_text(notice)
    a_hub.release("old", {})
    (a_hub.folder / "old/bin/facelatch-hub").write_text(f'#!/bin/sh\necho "$*" >{a_hub.home}/told')
    assert not a_hub.upgrade()
    assert (a_hub.home / "told").read_text() == f"lockdown on {which} --home {a_hub.home}\n"
    assert not list(a_hub.home.glob("lockdown-*"))


@pytest.mark.parametrize(("takes_s", "status"), [(1, 0), (600, -9)])
def test_no_new_command_touches_what_is_put_back(a_hub, monkeypatch, takes_s, status):
    def start_a_command():
        script = f"import time; time.sleep({takes_s}); open('hub.db', 'w').write('migrated')"
        words = a_hub.folder / "new/bin/python", "-c", script
        commands.append(subprocess.Popen(words, executable=sys.executable, cwd=a_hub.home, env=env))

    env = {"PYTHONHOME": sys.base_prefix}
    monkeypatch.setattr(system, "COMMANDS_WAIT_S", 60 if status == 0 else 0)
    commands, before, a_hub.on_start = [], contents(a_hub.home), start_a_command
    assert not a_hub.upgrade()
    assert commands[0].wait(60) == status and contents(a_hub.home) == before


def test_an_upgrade_that_never_switched_undoes_nothing_that_the_old_hub_did_since(a_hub, capfd):
    a_hub.begin()
    (a_hub.home / "hub.db").write_text("changed after a reboot")
    assert not a_hub.finish()
    assert (a_hub.home / "hub.db").read_text() == "changed after a reboot"
    assert "interrupted" in capfd.readouterr().out


def test_a_hub_on_postgresql_gets_its_own_tables_back_and_no_others_are_touched(a_hub):
    with closing(Postgres()) as server:
        url = server.new_database().replace("hub@", "hub:s%40cret@")
        (a_hub.home / "hub.toml").write_text(f'[database]\nurl = "{url}"\n')
        with psycopg.connect(url, autocommit=True) as database:
            database.execute("""CREATE TABLE hub_door (id serial PRIMARY KEY, name text);
                INSERT INTO hub_door (name) VALUES ('front'); CREATE TABLE theirs (id int)""")
            a_hub.on_start = lambda: database.execute("""ALTER TABLE hub_door DROP name;
                CREATE TABLE hub_new (door int REFERENCES hub_door);
                INSERT INTO theirs VALUES (1)""")
            assert not a_hub.upgrade()
            database.execute("INSERT INTO hub_door (name) VALUES ('side')")
            assert database.execute("TABLE hub_door").fetchall() == [(1, "front"), (2, "side")]
            assert database.execute("TABLE theirs").fetchall() == [(1,)]
            assert database.execute("SELECT to_regclass('hub_new')").fetchone() == (None,)
    with pytest.raises(system.UpgradeError, match="Nothing was changed"):
        hub.Hub(a_hub.home, a_hub.state, None).prepare()


def test_going_back_on_postgresql_covers_every_table_that_the_hub_has():
    tables = [model._meta.db_table for model in apps.get_models(include_auto_created=True)]
    assert tables and [name for name in tables if not re.match(hub.TABLES, name)] == []


STORED_BY_THE_RELEASE = """
import sys
from facelatch.config import open_home
from facelatch.door.access import Access
from facelatch.gallery.person import Person
from facelatch.gallery.store import Gallery
gallery = Gallery.open(open_home(sys.argv[1])[0])
for card, name in enumerate(["Leaver", "Limited", "Lost by a fault", "Untouched"], 1):
    gallery.save(Person(name=name, access=Access(card=f"1:{card}")))
"""
READ_BY_THE_RELEASE = """
import json, sys
from facelatch_upgrade.door_stores import *
for _ in range(1 if Path(sys.argv[1], "membership.db").exists() else 2):  # as after a power cut
    put_back(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
home = open_home(Path(sys.argv[1]))[0]
gallery, log = Gallery.open(home), journal.Journal.open(home, "front")
people = {each.name: [each.access.enabled, bool(each.face)] for each in gallery.people()}
unsent = [each.model_dump(mode="json") for each in log.after(log.sent_seq, 100)]
print(json.dumps([people, unsent]))
"""


@pytest.mark.parametrize("joined", [True, False])
def test_each_release_gets_back_every_event_lockdown_and_removal(released_python, tmp_path, joined):
    def released(script, *words):
        command = released_python, "-B", "-c", script, home.folder, *words
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    home, config = open_home(shutil.copytree(SAMPLES / "door", tmp_path / "facelatch"))
    remember_lockdown(home, False)
    home.membership.rename(tmp_path / "membership")
    released(STORED_BY_THE_RELEASE)
    saved = shutil.copytree(home.folder, tmp_path / "state/home")
    (home.folder / "on-trial").touch()

    with closing(GalleryClient(home, config)) as client:
        with pytest.raises(ControlError, match="being upgraded"):
            client.save(lambda: (Person(name="Newcomer"), None))
        for name, face_only in (("Leaver", False), ("member-1", True)):
            person_id = client.gallery.require(name).id
            client.submit(RemovePerson(person_id=person_id, face_only=face_only))
    now = datetime.now(timezone.utc)
    with closing(Gallery.open(home)) as gallery, closing(Journal.open(home, "front")) as journal:
        gallery.remove(gallery.require("Lost by a fault").id)
        limited = gallery.require("Limited").model_copy(update={"access": Access(hours=["mon"])})
        gallery.save(limited)
        journal.append(EventBody(event="person_changed", person_id=limited.id), now)
        for method in ("card", "card+pin"):
            grant = DecisionBody(outcome="match", granted=True, reason="ok", method=method)
            journal.append(grant, now)
        journal.mark_sent(1)
        unsent = journal.after(1, 100)
    remember_lockdown(home, True, by="hub")
    if joined:
        (tmp_path / "membership").rename(home.membership)

    new_python = tmp_path / "python"
    new_python.write_text(f'#!/bin/sh\nPYTHONPATH= exec {sys.executable} "$@"\n')
    new_python.chmod(0o755)
    *told, result = released(READ_BY_THE_RELEASE, saved, new_python).splitlines()
    people, entries = json.loads(result)
    alone = {"member-1": [True, False], "Limited": [False, False], "Lost by a fault": [True, False]}
    assert people == {"Untouched": [True, False]} | ({} if joined else alone)  # a hub sends them
    assert {line.split()[0] for line in told} == (set() if joined else {"Limited"})
    assert [(e["seq"], e["id"], e["journal_id"]) for e in entries] == [
        (e.seq, e.id, e.journal_id) for e in unsent
    ]
    assert entries[-2]["granted"] and "card+pin" in json.dumps(entries[-1])
    assert in_lockdown(home, by="hub")


def test_the_stand_in_board_of_the_live_upgrade_fits_each_release(released_python):
    board = Path(__file__).parents[2] / "portability/systemd/board.py"
    subprocess.run([released_python, board], check=True)


def test_a_release_that_damages_the_stores_leaves_them_as_they_were(a_door, capfd):
    def damage():
        assert home.on_trial
        for store in home.stores:
            store.write_text("damaged" * 1000)

    home = open_home(shutil.copytree(SAMPLES / "door", a_door.home, dirs_exist_ok=True))[0]
    a_door.on_start = damage
    a_door.release("new", WORKING | {"people": 0})
    assert not a_door.upgrade() and not home.on_trial
    assert "damaged the journal" in capfd.readouterr().out
    with closing(Gallery.open(home)) as gallery, closing(Journal.open(home, "front")) as journal:
        assert (gallery.size, journal.last_seq, Membership.read(home).door) == (1, 2, "front")


def test_a_removal_on_trial_outlasts_a_gallery_that_the_release_then_damages(a_door):
    def remove_and_damage():
        with closing(GalleryClient(home, config)) as client:
            client.submit(RemovePerson(person_id=client.gallery.require("member-1").id))
        home.gallery.write_text("damaged" * 1000)

    home, config = open_home(shutil.copytree(SAMPLES / "door", a_door.home, dirs_exist_ok=True))
    home.membership.unlink()
    a_door.on_start = remove_and_damage
    a_door.release("new", WORKING | {"people": 0})
    assert not a_door.upgrade()
    with closing(Gallery.open(home)) as gallery:
        assert gallery.size == 0
