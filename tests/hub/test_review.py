"""A door that brings its own people, and doors after the hub is restored."""

import sqlite3

import pytest

from facelatch.demo import SAMPLES
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch_hub.models import Event, Face, Person, Site
from facelatch_hub.services import accounts, faces, people, policy, review
from hub_rig import ADMIN, add_person, names_at, sample_face
from waiting import eventually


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
    policy.set_lockdown(ADMIN, ["front"], True)
    front.note(EventBody(event="exit"))
    rig.in_step("front", "lab")
    lab.close()

    assert "stop it first" in command("restore", "old.backup", "--replace", ok=False)
    rig.stop()
    assert "--replace" in command("restore", "old.backup", ok=False)
    command("restore", "old.backup", "--replace")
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
    token, before = accounts.add_token(ADMIN, "script", "viewer"), people.Details.of(person)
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
    assert people.Details.of(people.get(person.id)) == before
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
