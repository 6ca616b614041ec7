"""A door that brings its own people, and doors after the hub is restored."""

import multiprocessing
import os
import sqlite3

import pytest
from django.db import connections

from facelatch.demo import SAMPLES
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch_hub import creation
from facelatch_hub import home as hub_home
from facelatch_hub.access import policy
from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.accounts import accounts
from facelatch_hub.assignments import removals
from facelatch_hub.backups import backup
from facelatch_hub.credentials import faces
from facelatch_hub.doors import doors
from facelatch_hub.models import Event, Face, Person, Site
from facelatch_hub.people import people
from facelatch_hub.people.person_details import Details
from facelatch_hub.sync import review
from hub_rig import ADMIN, add_person, names_at, sample_face
from waiting import eventually
from wired_door import stand_alone


def stood_alone(command, folder, *enrolled):
    for name in enrolled:
        command("enroll", name, SAMPLES / "enroll" / name, "--consent", "form 7", door=folder)
    return Home(folder)


def test_a_door_brings_its_people_only_once_an_administrator_agrees(rig, command, tmp_path):
    known = add_person("member-1", "member-1", groups=[])
    leaver = add_person("at the hub")
    home = stood_alone(command, tmp_path / "alone", "member-1", "member-2")
    command("people", "add", "visitor", "--card", "5", door=home.folder)
    command("people", "set", "visitor", "--hours", "sat", door=home.folder)
    door, lab = rig.start(rig.joined_home("front", home=home)), rig.door("lab")
    eventually(lambda: review.pending().ready == ["front"])
    assert names_at(door) == ["member-1", "member-2", "visitor"]
    assert (Person.objects.count(), rig.view().sync) == (2, "under review")
    assert "--bring or --drop" in command("review", "--approve", ok=False)

    assert "member-2  is only at the door" in command("review", "--approve", "--bring")
    rig.in_step()
    assert names_at(door) == ["at the hub", "member-1", "member-2", "visitor"]
    assert names_at(lab) == [leaver.name]
    assert door.gallery.find("member-1").id == str(known.id)
    assert door.gallery.find("member-2").face and door.gallery.holder_of("5").access.hours == (
        "sat",
    )
    assert (Person.objects.count(), people.find("member-2").consent_note) == (4, "form 7")


def test_a_door_s_own_people_can_be_dropped_and_it_can_leave_again(rig, command, tmp_path):
    add_person("at the hub")
    command("people", "add", "local", door=tmp_path / "alone")
    door = rig.start(rig.joined_home("front", home=Home(tmp_path / "alone")))
    eventually(lambda: review.pending().ready)
    command("review", "--approve", "--drop")
    rig.in_step()
    assert names_at(door) == ["at the hub"] == [person.name for person in Person.objects.all()]

    door.close()
    command("replace-door", "front", "--yes")
    command("join", "front.join", door=door.home.folder)
    assert "already joined" in command("join", "front.join", door=door.home.folder, ok=False)
    door = rig.start(door.home)
    rig.in_step()  # it brings nobody new, so nobody is asked

    door.close()
    command("leave", "--yes", door=door.home.folder)
    assert "Nobody is enrolled" in command("people", "list", door=door.home.folder)
    assert "mqtt" not in door.home.config.read_text()


def test_after_a_restore_nobody_regains_access_until_the_hub_has_said_who(rig, command, database):
    fired, returner, moved, late = (add_person(n) for n in ("fired", "returner", "moved", "late"))
    people.change(ADMIN, moved.id, {"card": "1"})
    grouped = add_person("grouped", groups=[])
    front, lab = rig.door("front"), rig.door("lab")
    command("backup", "old.backup")
    people.erase(ADMIN, fired.id)
    people.change(ADMIN, returner.id, {"enabled": False})
    people.change(ADMIN, moved.id, {"card": "2"})
    add_person("hired", "member-1")
    people.change(ADMIN, grouped.id, {"groups": ["All doors"]})
    set_lockdown(ADMIN, ["front"], True)
    front.note(EventBody(event="exit"))
    rig.in_step("front", "lab")
    lab.close()

    assert "stop it first" in command("restore", "old.backup", "--replace", ok=False)
    rig.stop()
    assert "--replace" in command("restore", "old.backup", ok=False)
    command("restore", "old.backup", "--replace", "--as-it-was")
    people.erase(ADMIN, late.id)
    rig.serve()
    eventually(lambda: review.pending().ready == ["front"] and "late" not in names_at(front))
    people.erase(ADMIN, grouped.id)  # the restored hub never placed them at that door
    eventually(lambda: "grouped" not in names_at(front) and review.pending().ready)
    found = review.pending()
    assert found.waiting == ["lab"]
    assert [each.name for each in found.would_regain] == ["returner"]
    assert [each.person.name for each in found.erased_since] == ["fired"]
    assert [each.name for each in found.would_revert] == ["moved"]
    assert [each.name for each in found.only_at_doors] == ["hired"]
    assert names_at(front) == ["hired", "moved"] and front.gallery.holder_of("2")
    newcomer = rig.start(rig.joined_home("side"))
    eventually(lambda: "side" in review.pending().ready)
    assert names_at(newcomer) == []

    told = command("review", "--approve", "--bring", "--keep-out", "fired")
    assert "would regain access" in told
    rig.in_step("front", "side")
    assert names_at(front) == ["hired", "moved", "returner"] and front.gallery.holder_of("1")
    assert front.gallery.find("hired").face and front.status().mode == "lockdown"
    eventually(Event.objects.filter(what="exit").exists)

    lab = rig.start(lab.home)
    eventually(lambda: review.pending().ready == ["lab"] and names_at(lab) == ["hired", "moved"])
    command("review", "--approve", "--bring")
    rig.in_step("lab")
    assert names_at(lab) == ["hired", "moved", "returner"]


def restore(rig, command, *words):
    rig.stop()
    command("restore", "old.backup", *words or ["--replace"])
    rig.serve()


def approve(command, *words):
    """Returns what was listed."""
    eventually(lambda: review.pending().ready)
    return command("review", "--approve", *words)


@pytest.mark.parametrize("limit", [{"enabled": False}, {"valid_until": "2020-01-01"}])
def test_limits_at_a_door_that_the_hub_would_lift_are_listed(rig, wired, command, tmp_path, limit):
    add_person("member-1", "member-1")
    home = stand_alone(Home(tmp_path / "alone"), "member-1", **limit)
    door = wired(rig.joined_home("front", home=home))
    assert "the hub has a namesake" in approve(command, "--bring")
    eventually(lambda: review.pending().conflicts)
    assert "would lose their limits" in command("review")
    assert not door.admits("member-1") and rig.view().sync == "under review"

    approve(command, *["--keep-out", "all"] * ("enabled" in limit))
    rig.in_step()
    assert door.admits("member-1") == ("enabled" not in limit) and Person.objects.count() == 1


def test_hours_at_a_door_stay_with_someone_whom_the_hub_knows(rig, command, tmp_path):
    known = add_person("member-1", "member-1", groups=[])
    home = stand_alone(Home(tmp_path / "alone"), "member-1", hours=["sat"])
    door = rig.start(rig.joined_home("front", home=home))
    approve(command, "--bring")
    rig.in_step()
    assert [(e.id, e.access.hours) for e in door.gallery.people()] == [(str(known.id), ("sat",))]


@pytest.mark.parametrize("answer", [None, "--same", "--not-same"])
def test_a_face_joins_the_hub_s_person_with_that_name_and_card(rig, command, tmp_path, answer):
    """With the name alone, it is a question."""
    known = add_person("member-1", groups=[], card=None if answer else "7")
    home = stand_alone(Home(tmp_path / "alone"), "member-1", card="7")
    door = rig.start(rig.joined_home("front", home=home))
    approve(command, "--bring")
    if answer:
        eventually(lambda: review.pending().doubts)
        assert "may be the hub's member-1" in command("review", "--approve", ok=False)
        approve(command, answer, "member-1")
    rig.in_step()
    assert door.gallery.find("member-1").face
    people.erase(ADMIN, known.id)
    rig.in_step()
    assert len(names_at(door)) == Person.objects.count() == (answer == "--not-same")


def test_someone_whom_a_restored_hub_never_placed_is_disabled_all_the_same(rig, wired, command):
    person, door = add_person(face="member-1", groups=[]), wired(rig.joined_home("front"))
    rig.in_step()
    command("backup", "old.backup")
    people.change(ADMIN, person.id, {"groups": ["All doors"]})
    rig.in_step()
    restore(rig, command)
    assert eventually(lambda: review.pending().only_at_doors) and door.admits("member-1")
    people.change(ADMIN, person.id, {"enabled": False})
    assert [each.door.name for each in removals.listed()] == ["front"]
    eventually(lambda: not door.admits("member-1"))
    approve(command, "--bring")
    rig.in_step()
    assert not door.people() and not removals.listed()


def test_hold_open_hours_that_a_restore_would_bring_back_are_listed_first(rig, wired, command):
    door = wired(rig.joined_home("front", allow_hold_open=True))
    policy.change_settings(ADMIN, None, {"hold_open": ["daily"]})
    rig.in_step()
    command("backup", "old.backup")
    policy.change_settings(ADMIN, None, {"hold_open": None})
    rig.in_step()
    restore(rig, command, "--replace", "--as-it-was")
    policy.change_settings(ADMIN, None, {"stranger_chance": 1e-5})  # narrowing waits for no review
    eventually(lambda: rig.view().report.in_force.stranger_chance == 1e-5)
    eventually(lambda: review.pending().ready)
    told = command("review")
    assert "hold_open  none  daily" in told and "no difference" not in told and not door.relay[-1]
    approve(command)
    eventually(lambda: door.relay[-1])


@pytest.mark.parametrize("remembered_by", ["the door", "the replaced database"])
def test_what_was_erased_since_a_backup_is_erased_again(rig, command, remembered_by):
    erased, faceless, mistaken = (add_person(name, "member-1") for name in "abc")
    door = rig.door()
    command("backup", "old.backup")
    if remembered_by != "the door":
        door.close()
    people.erase(ADMIN, erased.id), people.erase(ADMIN, mistaken.id)
    people.erase_face(ADMIN, faceless.id)
    if remembered_by == "the door":
        rig.in_step()
        rig.stop()
        connections.close_all()
        rig.hub.home.database.unlink()
    restore(rig, command)
    door = door if remembered_by == "the door" else rig.start(door.home)
    told = approve(command, "--keep-out", "a", "--bring-back", "c")
    assert told.count("that will be done again") == 3
    rig.in_step()
    assert [each.person.name for each in Face.objects.all()] == ["c"]
    assert [(e.name, bool(e.face)) for e in door.gallery.people()] == [("b", False), ("c", True)]


def test_what_was_revoked_since_the_backup_stays_revoked(idle, command):
    doors.add(ADMIN, "front"), doors.add_listener(ADMIN, "dashboard")
    kept, revoked = (accounts.add_token(ADMIN, name, "operator") for name in ("kept", "revoked"))
    command("backup", "old.backup")
    doors.revoke(ADMIN, "front"), doors.revoke_listener(ADMIN, "dashboard")
    command("tokens", "revoke", "revoked")
    assert "dashboard" not in command("restore", "old.backup", "--replace")
    assert doors.get("front").board is None
    assert accounts.bearer_of(kept) and not accounts.bearer_of(revoked)


def test_a_restore_that_is_killed_leaves_the_old_hub_or_the_new_whole(idle, command, tmp_path):
    def killed_at(holder, name):
        def restoring():
            setattr(holder, name, lambda *_, **__: os._exit(9))
            passphrase = os.environ["FACELATCH_PASSPHRASE"]
            file = tmp_path / "old.backup"
            creation.restore(idle.hub.home, file, passphrase, "-", replace=True, database_url=None)

        connections.close_all()
        child = multiprocessing.get_context("fork").Process(target=restoring)
        child.start()
        child.join()
        assert child.exitcode == 9

    add_person("in the backup")
    command("backup", "old.backup")
    add_person("added since")
    killed_at(backup, "_load")
    killed_at(backup, "_hold_everything")
    assert "added since" in command("people", "list")
    killed_at(hub_home, "parse_config")  # the new database is in place, and its key is not
    listed = command("people", "list")
    assert "in the backup" in listed and "added since" not in listed and Site.objects.get().restored
    assert not list(idle.hub.home.folder.glob("restor*"))


def test_a_database_turned_back_behind_the_hub_s_back_is_noticed(rig):
    person, door = add_person(), rig.door()
    live, copy = sqlite3.connect(rig.hub.home.database), sqlite3.connect(":memory:")
    live.backup(copy)
    people.change(ADMIN, person.id, {"enabled": False})
    rig.in_step()
    rig.stop()
    copy.backup(live)
    live.close()
    for number in range(5):  # so that the door is no longer ahead of it
        add_person(f"unplaced-{number}", groups=[])
    rig.serve()
    assert [each.name for each in eventually(lambda: review.pending().would_regain)] == [
        person.name
    ]
    assert names_at(door) == []


def test_a_backup_is_encrypted_and_moves_between_databases(idle, command, postgres, tmp_path):
    person = add_person("Example Person", "member-1", hours=["sat"], valid_until="2030-01-01")
    token, before = accounts.add_token(ADMIN, "script", "viewer"), Details.of(person)
    command("add-door", "front")
    command("backup", "first")
    assert b"Example Person" not in (tmp_path / "first").read_bytes()

    on_postgres, back = ["--home", tmp_path / "second"], ["--home", tmp_path / "third"]
    told = command("restore", "first", "--database", postgres.new_database(), *on_postgres)
    assert "1 person and 1 door" in told and "token script" in told
    command("add-door", "lab", *on_postgres)
    command("backup", "again", *on_postgres)
    assert "--replace" in command("restore", "again", *back, ok=False)
    command("restore", "again", "--database", "sqlite", *back)
    assert Details.of(people.get(person.id)) == before
    assert faces.packed(Face.objects.get()) == sample_face("member-1")
    assert accounts.bearer_of(token) and Site.objects.get().restored


@pytest.mark.parametrize("fault", ["passphrase", "cut off", "flipped", "empty"])
def test_a_backup_that_does_not_open_changes_nothing(idle, command, tmp_path, monkeypatch, fault):
    command("backup", "saved")
    add_person()
    data = bytearray((tmp_path / "saved").read_bytes())
    if fault == "passphrase":
        monkeypatch.setenv("FACELATCH_PASSPHRASE", "not the passphrase")
    data[-100] ^= fault == "flipped"
    (tmp_path / "saved").write_bytes({"cut off": data[:-4096], "empty": b""}.get(fault, data))
    assert "does not open" in command("restore", "saved", "--replace", ok=False)
    assert "member-1" in command("people", "list")
