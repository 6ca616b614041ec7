"""What a membership system sends: times, freezes, visitors and suspensions."""

from datetime import timedelta

import pytest

from hub_rig import ADMIN, add_person, logged_in  # isort: skip (it boots Django)

from django.test import Client
from django.utils import timezone

from facelatch_hub.access import permissions
from facelatch_hub.accounts import accounts
from facelatch_hub.assignments import removals
from facelatch_hub.doors import doors
from facelatch_hub.imports import importing
from facelatch_hub.models import Person
from facelatch_hub.people import people, retention
from facelatch_hub.sync import pages
from waiting import eventually


def day(offset):
    return str(timezone.localdate() + timedelta(offset))


@pytest.fixture
def put():
    def send(number, status=None, **body):
        token = accounts.add_token(ADMIN, f"system-{next(names)}", "operator")
        client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})
        answer = client.put(f"/api/v1/employees/{number}", body, "application/json")
        assert answer.status_code in ([status] if status else [200, 201]), answer.text
        return answer.json()

    names = iter(range(100))
    return send


def test_a_door_that_is_offline_keeps_to_a_freeze_and_a_last_minute(rig, door_at, put):
    door, limits = door_at(), {"frozen_from": day(2), "frozen_until": day(3)}
    put("7", name="member", groups=["All doors"], card="1:1", **limits)
    made = put("7", valid_until=day(5), until_time="12:30")
    assert "Frozen" in logged_in("viewer").get(f"/people/{made['id']}").text
    rig.in_step(), rig.stop()
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0)
    for hours, reason in (
        (47, "access granted"),
        (49, f"access is frozen until {day(3)}"),
        (5 * 24 + 12, "access granted"),
        (5 * 24 + 13, f"access ended on {day(5)} at 12:30"),
    ):
        door.wait((midnight + timedelta(hours=hours) - door.bench.clock.wall()).total_seconds())
        assert door.card("1:1").reason == reason
    assert "needs both" in put("7", 422, frozen_until=None)["detail"]
    assert put("7", valid_until=None)["until_time"] is None


@pytest.mark.parametrize("key", ["frozen", "valid"])
def test_whoever_is_refused_for_now_is_shown_so_at_each_door(idle, command, key):
    doors.add(ADMIN, "front")
    dates = {f"{key}_from": day(-1 if key == "frozen" else 2), f"{key}_until": day(3)}
    person = add_person(face="member-1", **dates)
    why = f"access is frozen until {day(3)}" if key == "frozen" else f"access begins on {day(2)}"
    assert f"Refused for now: {why}" in logged_in("viewer").get(f"/people/{person.id}").text
    assert f"front: refused, since {why}" in command("people", "show", "member-1")
    for report in ("access", "person"):
        assert f"for now: {why}" in command("report", report, "--person", "member-1")


def test_a_freeze_and_an_earlier_end_outlive_a_restore(idle, command):
    person = add_person(valid_until=day(9))
    command("backup", "old.backup")
    freeze = f"{day(1)}..{day(2)}"
    command("people", "set", "member-1", "--valid-until", f"{day(9)} 8:00", "--freeze", freeze)
    command("restore", "old.backup", "--replace")
    told = f"until {day(9)} at 08:00, frozen from {day(1)} until {day(2)}"
    assert str(people.get(person.id).period) == told


def test_a_visitor_s_face_is_kept_as_briefly_as_in_the_console(idle, put):
    assert "needs a last day" in put("v1", 422, name="guest", visitor=True)["detail"]
    assert put("v1", name="guest", visitor=True, valid_until=day(2))["retention_days"] == 9
    assert put("v1", valid_until=day(5))["retention_days"] == 12
    stayed = put("v1", valid_until=None)
    assert (stayed["visitor"], stayed["retention_days"]) == (False, None)
    put("1", name="temp", valid_until=day(2), retention_days=3)
    assert put("1", valid_until=day(50))["retention_days"] == 3


def test_the_suspended_and_the_lapsed_are_refused_by_name_for_a_while(rig, database, door_at):
    def held():
        rig.in_step()
        return [each.name for each in door.people() if each.face]

    door = door_at()
    names = "erased", "leaver", "overdue", "suspended", "unlisted"
    erased, leaver, _, suspended, _ = (
        add_person(name, "member-1", employee_number=name) for name in names
    )
    people.change(ADMIN, people.find("overdue").id, {"valid_until": day(-5)})
    for each in (erased, leaver, suspended):
        people.change(ADMIN, each.id, {"enabled": False})
    importing.apply(ADMIN, b"Employee number,Name\noverdue,overdue", disable_leavers=True)
    assert held() == list(names[:4])
    assert all(each.confirmed for each in removals.listed(suspended.id))
    people.erase(ADMIN, erased.id), people.leave(ADMIN, leaver.id)
    assert held() == ["overdue", "suspended"] and len(door.people()) == 2
    assert {door.face("suspended").reason for _ in range(6)} == {"access is disabled"}
    assert door.face("overdue").reason == f"access ended on {day(-5)}"
    assert "paused" not in door.status.alarms and not door.releases
    assert not permissions.of_person(people.get(suspended.id))

    Person.objects.filter(name="suspended").update(suspended=day(-31))
    retention.enforce()
    assert held() == ["overdue"]
    people.change(ADMIN, suspended.id, {"enabled": True})
    assert held() == ["overdue", "suspended"] and door.face("suspended").granted


def test_a_suspension_is_confirmed_before_the_door_has_them_back(rig, monkeypatch):
    door, person = rig.door(), add_person(hours=["mon-fri"])
    rig.in_step()
    monkeypatch.setattr(pages, "has_bulk", lambda _: False)
    people.change(ADMIN, person.id, {"enabled": False})
    eventually(lambda: not removals.listed())
    assert not door.gallery.people() and rig.view().sync == "behind"


def listed(*cells, **how):
    headings = "Member ID,Member name,Membership ends,Freeze start,Freeze end"
    plan = importing.apply(ADMIN, f"{headings}\n7,member,{','.join(cells)}\n".encode(), **how)
    return plan.lines[0], people.employee("7")


def test_a_list_carries_a_last_minute_and_a_freeze(idle):
    doors.add(ADMIN, "front")
    add_person("member", employee_number="7")
    _, person = listed(f"{day(9)} 18:00", day(1), day(2))
    assert str(person.period) == f"until {day(9)} at 18:00, frozen from {day(1)} until {day(2)}"
    assert listed(day(9), day(1), day(2))[0].outcome == "unchanged"
    line, person = listed(day(10), day(-9), day(-2))
    assert line.cautions == ["widens access: a later last day, a shorter freeze"]
    assert str(person.period) == f"until {day(10)}"
    assert listed(day(10), day(-9), day(-2))[0].outcome == "unchanged"


def test_a_freeze_holds_even_in_a_row_that_is_faulty_or_half_filled(idle):
    add_person("member", employee_number="7")
    line, person = listed("soon", day(-1), day(2), skip_errors=True)
    assert line.error and person.period.freeze == f"frozen from {day(-1)} until {day(2)}"
    assert listed("", "", day(4))[1].period.freeze == f"frozen from {day(-1)} until {day(4)}"
    line, person = listed("", day(-1), "", skip_errors=True)
    assert "needs both" in line.error and not person.enabled


def test_the_api_takes_a_list_s_name(idle):
    add_person("staff", employee_number="1")
    token = accounts.add_token(ADMIN, "gym", "operator")
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})

    def sent(query):
        return client.post(f"/api/v1/people/import?{query}", "Number,Name\n7,member", "text/csv")

    answer = sent("list=Members&apply=true&disable_leavers=true").json()
    assert (answer["list_name"], answer["leavers"]) == ("Members", [])
    assert sent("list_name=Members").status_code == 422
