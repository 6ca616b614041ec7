"""What was restricted after a backup stays so when that backup is restored."""

import shutil
import sqlite3
from contextlib import closing
from datetime import date

import pytest
from django.db import connections

from facelatch.door.keypad import PinHash
from facelatch_hub.access import groups, holidays, policy
from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.accounts import accounts, second_factor
from facelatch_hub.alerts import alert_routing, alerts
from facelatch_hub.credentials import credentials
from facelatch_hub.doors import areas, doors
from facelatch_hub.errors import Invalid
from facelatch_hub.imports import importing
from facelatch_hub.models import (
    Alert,
    Group,
    LostErasure,
    Person,
    Recipient,
    ReportSchedule,
    SecondFactor,
    Site,
)
from facelatch_hub.people import people
from facelatch_hub.people.person_details import Details
from facelatch_hub.reports import schedules
from facelatch_hub.sync import review
from hub_rig import ADMIN, add_person, names_at
from mailbox_server import mailbox
from waiting import eventually


def lose(rig, *what):
    """Of a hub that has stopped: its "database", its "log", or both."""
    connections.close_all()
    home = rig.hub.home
    for path in [
        *home.database_files * ("database" in what),
        *[home.restrictions] * ("log" in what),
    ]:
        path.unlink(missing_ok=True)


def restore(rig, command, *lost, serve=True):
    rig.stop()
    lose(rig, *lost)
    told = command("restore", "old.backup", "--replace")
    if serve:
        rig.serve()
    return told


def approve(command, *words):
    eventually(lambda: review.pending().ready)
    return command("review", "--approve", *words)


@pytest.mark.parametrize("lost", ["nothing", "database", "log"])
def test_what_an_offline_door_missed_holds_after_a_restore(rig, door_at, command, lost):
    door, leaver = door_at(), add_person("leaver", card="1:1")
    loser = add_person("loser", card="1:2")
    add_person("stayer", card="1:3")
    rig.in_step()
    command("backup", "old.backup")
    door.close()
    set_lockdown(ADMIN, None, True)
    people.leave(ADMIN, leaver.id)
    credentials.report_lost(ADMIN, loser.id, "1:2")
    assert "is lost" not in restore(rig, command, lost)

    door = door_at(home=door.home)
    eventually(lambda: door.status.mode == "lockdown")
    set_lockdown(ADMIN, None, False)
    eventually(lambda: door.status.mode == "normal" and door.status.people == 1)
    assert [door.card(f"1:{n}").granted for n in "123"] == [False, False, True]  # before approval
    approve(command)
    rig.in_step()
    assert [door.card(f"1:{n}").granted for n in "123"] == [False, False, True]
    assert door.card("1:2").reason == "the card was reported lost" and people.get(leaver.id).left


def test_doors_tell_what_they_know_where_the_log_is_lost(rig, door_at, command):
    door, loser = door_at(), add_person(card="1:2")
    command("backup", "old.backup")
    credentials.report_lost(ADMIN, loser.id, "1:2")
    set_lockdown(ADMIN, ["front"], True)
    rig.in_step()
    assert "restrictions.log is lost" in restore(rig, command, "database", "log")
    eventually(lambda: review.pending().ready)
    assert doors.get("front").lockdown and people.get(loser.id).lost_cards == ["1:2"]

    set_lockdown(ADMIN, ["front"], False)
    eventually(lambda: door.status.mode == "normal")
    approve(command)
    rig.in_step()
    assert door.status.mode == "normal" and not door.card("1:2").granted


def test_a_card_that_replaced_a_lost_one_goes_on_working(rig, door_at, command):
    door, person = door_at(), add_person(card="1:1")
    command("backup", "old.backup")
    credentials.report_lost(ADMIN, person.id, "1:1")
    credentials.add_card(ADMIN, person.id, "1:2")
    rig.in_step()
    restore(rig, command)
    assert "with no difference" in approve(command)
    rig.in_step()
    assert door.card("1:2").granted and not door.card("1:1").granted


@pytest.mark.parametrize(("lost", "by"), [((), "put"), (("database", "log"), "put"), ((), "list")])
def test_someone_who_is_brought_back_is_still_known_by_their_number(rig, command, lost, by):
    door = rig.door()
    command("backup", "old.backup")
    add_person("hired", employee_number="42")
    rig.in_step()
    restore(rig, command, *lost)
    approve(command, "--bring")
    rig.in_step()
    if by == "put":
        people.upsert(ADMIN, "042", {"enabled": False} | ({"name": "Hired"} if lost else {}))
    else:
        importing.apply(ADMIN, b"Employee number,Name,Enabled\n42,married,no\n")
    rig.in_step()
    assert (Person.objects.get().employee_key, names_at(door)) == ("42", [])


def test_nobody_is_brought_back_from_a_door_that_missed_their_leaving(rig, command):
    door = rig.door()
    command("backup", "old.backup")
    hired = add_person("hired")
    rig.in_step()
    door.close()
    people.leave(ADMIN, hired.id)
    restore(rig, command)
    door = rig.start(door.home)
    approve(command, "--bring")
    rig.in_step()
    assert names_at(door) == [] and not Person.objects.exists()


def test_each_narrowing_stands_and_each_widening_is_undone(idle, command, database):
    doors.add(ADMIN, "front"), doors.add(ADMIN, "lab")
    for name in ("Lab", "Office", "Gone"):
        groups.add(ADMIN, {"name": name, "all_doors": True})
    limits = {"hours": ["mon 09:00-17:00"], "valid_until": "2040-01-01"}
    cut = add_person("cut", groups=["Lab"], card="1:1", card_only=True, **limits)
    grown, back = add_person("grown", **limits), add_person("back")
    credentials.set_pin(ADMIN, cut.id, PinHash.of("1234"))
    before = Details.of(grown)
    command("backup", "old.backup")

    less = {"hours": ["mon 10:00-12:00"], "valid_until": "2039-01-01", "card_only": False}
    wanted = Details.of(people.change(ADMIN, cut.id, less | {"groups": ["Office"], "card": None}))
    credentials.add_card(ADMIN, cut.id, "1:9"), credentials.report_lost(ADMIN, cut.id, "1:9")
    credentials.set_pin(ADMIN, cut.id, PinHash.of("5678"))
    people.change(ADMIN, grown.id, dict.fromkeys(limits) | {"groups": ["All doors", "Office"]})
    for enabled in (False, True):
        people.change(ADMIN, back.id, {"enabled": enabled})
    groups.change(ADMIN, "Lab", {"all_doors": False, "doors": ["lab"], "hours": ["sat"]})
    groups.remove(ADMIN, "Gone")
    policy.change_settings(ADMIN, ["lab"], {"mode": "card-and-face", "release_s": 30})
    command("restore", "old.backup", "--replace")

    cut = people.get(cut.id)
    assert (Details.of(cut), cut.lost_cards, cut.has_pin) == (wanted, ["1:9"], False)
    assert Details.of(people.get(grown.id)) == before and people.get(back.id).enabled
    lab = groups.GroupDetails.of(groups.get("Lab"))
    assert (lab.all_doors, lab.doors, lab.hours) == (False, ("lab",), ("sat",))
    assert not Group.objects.filter(name="Gone").exists()
    assert doors.get("lab").settings == {"mode": "card-and-face"}

    assert "None is kept" in command("restore", "old.backup", "--replace", "--as-it-was")
    command("people", "list")
    assert people.get(cut.id).valid_until == date(2040, 1, 1)


def test_a_narrowing_stands_however_it_was_made(idle, command):
    doors.add(ADMIN, "front"), areas.add(ADMIN, {"name": "Gym"})
    groups.add(ADMIN, {"name": "Days", "all_doors": True, "hours": ["mon-fri"]})
    cut = add_person("cut", groups=["Days"], hours=["daily"], email="wrong@a.example")
    grown = add_person("grown", groups=["Days"], email="right@a.example")
    policy.change_settings(ADMIN, ["front"], {"hold_open": ["mon 06:00-12:00"]})
    command("backup", "old.backup")
    people.change(ADMIN, cut.id, {"hours": None, "email": "mended@a.example"})
    people.change(ADMIN, grown.id, {"hours": ["daily"]})
    policy.change_settings(ADMIN, ["front"], {"hold_open": ["mon 09:00-13:00"]})
    holidays.change(ADMIN, add=[date(2040, 1, 2)])
    policy.change_settings(ADMIN, None, {"mode": "face"})  # the default, which a door may not have
    areas.change(ADMIN, "Gym", {"anti_passback": "hard", "reset_s": 60})
    command("restore", "old.backup", "--replace")

    cut, grown, gym = people.get(cut.id), people.get(grown.id), areas.get("Gym")
    assert (cut.hours, cut.email, grown.hours, grown.email) == (None, None, None, "right@a.example")
    assert doors.get("front").settings == {"hold_open": ["mon 09:00-13:00"]}
    assert Site.objects.get().settings == {"holidays": ["2040-01-02"], "mode": "face"}
    assert (gym.anti_passback, gym.reset_s) == ("hard", 12 * 3600)


def test_whoever_was_taken_off_the_mail_stays_off(new_rig, command):
    stays, goes = "stays@a.example", "Goes@a.example"
    with mailbox() as (email, _):
        new_rig(alerts={"email": email})
    for address in (stays, goes):
        alert_routing.subscribe(ADMIN, address, ["notice"])
    for name in ("cut", "removed"):
        schedules.add(
            ADMIN, {"name": name, "report": "inside", "every": "day", "to": [stays, goes]}
        )
    command("backup", "old.backup")
    alert_routing.subscribe(ADMIN, goes.lower(), [])
    schedules.change(ADMIN, "cut", {"to": [stays]}), schedules.remove(ADMIN, "removed")
    command("restore", "old.backup", "--replace")
    assert Recipient.objects.get().address == stays
    assert ReportSchedule.objects.get().recipients == [stays]


def test_a_newer_backup_is_not_narrowed_by_having_restored_an_older_one(idle, command):
    groups.add(ADMIN, {"name": "Lab"})
    person = add_person(enabled=False)
    command("backup", "old.backup")
    people.change(ADMIN, person.id, {"enabled": True, "groups": ["Lab"], "card": "1:1"})
    wanted = Details.of(people.get(person.id))
    command("backup", "new.backup")
    command("restore", "old.backup", "--replace")
    assert not people.get(person.id).enabled
    command("restore", "new.backup", "--replace")
    assert Details.of(people.get(person.id)) == wanted


def test_a_demotion_a_new_password_and_a_second_factor_are_kept(idle, command, monkeypatch):
    for name in ("chief", "demoted", "promoted"):
        accounts.add(
            ADMIN,
            name,
            "viewer" if name == "promoted" else "administrator",
            f"{name[::-1]} is long",
        )
    command("backup", "old.backup")
    accounts.change(ADMIN, "demoted", "auditor"), accounts.change(ADMIN, "promoted", "operator")
    accounts.set_password(ADMIN, "demoted", "in place of a stolen one")
    accounts.set_password(ADMIN, "promoted", None)
    chief, secret = accounts.get("chief"), second_factor.new_secret()
    with monkeypatch.context() as patch:
        patch.setattr(SecondFactor, "verify_token", lambda app, _: not app.save())
        used, unused, *_ = second_factor.turn_on(ADMIN.of(chief), secret, "")
    assert second_factor.accepts(chief, used)
    restore(idle, command, "database", serve=False)

    assert [accounts.get(name).role for name in ("demoted", "promoted")] == ["auditor", "viewer"]
    assert accounts.get("demoted").check_password("in place of a stolen one")
    assert not accounts.get("promoted").has_usable_password()
    assert not second_factor.accepts(chief, "")
    assert chief.second_factor.bin_key == SecondFactor.new(chief, secret).bin_key
    assert second_factor.accepts(chief, unused) and not second_factor.accepts(chief, used)


def test_no_alert_id_is_used_again(idle, command, database):
    command("backup", "old.backup")
    seen = []
    for _ in range(3):
        alerts.settle({(None, "retention"): "soon"})
        seen.append(Alert.objects.get().pk)
        command("restore", "old.backup", "--replace")
    assert seen == sorted(set(seen)) and seen[-1] < 2**53


def test_the_log_holds_no_name_or_number_and_survives_a_torn_line(idle, command):
    person = add_person("Example Person", employee_number="E-4711", card="123:45678")
    command("backup", "old.backup")
    with idle.hub.home.restrictions.open("a") as file:
        file.write('\n{"v": 1, "hub": "cut of')
    credentials.report_lost(ADMIN, person.id, "123:45678")
    people.erase(ADMIN, person.id)
    text = idle.hub.home.restrictions.read_text()
    assert not any(each in text for each in ("Example", "E-4711", "e-4711", "123:45678"))
    assert "1 line of that log cannot be read" in restore(idle, command, "database", serve=False)
    assert LostErasure.objects.get().person.lost_cards == ["123:45678"]
    command("review", "--approve")
    with pytest.raises(Invalid, match="was erased"):
        people.upsert(ADMIN, "E-4711", {"name": "Example Person"})


def test_a_database_that_is_put_back_by_hand_catches_up_too(idle, command, tmp_path):
    person, home = add_person(), idle.hub.home
    with closing(sqlite3.connect(home.database)) as live, closing(sqlite3.connect("copy")) as copy:
        live.backup(copy)
    people.change(ADMIN, person.id, {"enabled": False})
    lose(idle, "database")
    shutil.copy(tmp_path / "copy", home.database)
    assert "DISABLED" in command("people", "list")


def test_a_lockdown_that_is_lifted_door_by_door_ends_for_new_doors_too(idle):
    for name in ("front", "old", "yard"):
        doors.add(ADMIN, name)
    doors.revoke(ADMIN, "old")
    set_lockdown(ADMIN, None, True)
    set_lockdown(ADMIN, ["front"], False)
    doors.add(ADMIN, "during")
    assert doors.get("during").lockdown
    set_lockdown(ADMIN, ["during"], False)
    doors.revoke(ADMIN, "yard")
    doors.add(ADMIN, "after"), doors.replace(ADMIN, "old")
    assert not (doors.get("after").lockdown or doors.get("old").lockdown)
