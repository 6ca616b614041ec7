"""Reports, from the shell, the API, the console and the mail."""

import csv
import io
import json
from datetime import date, datetime, timedelta, timezone

import pytest

from console_site import add_event  # isort: skip (it boots Django)

from django.test import Client
from django.utils import timezone as site_time

from facelatch_hub.access import groups, policy
from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.accounts import accounts
from facelatch_hub.doors import doors
from facelatch_hub.errors import Forbidden, Invalid
from facelatch_hub.events import passage
from facelatch_hub.models import Area, ReportSchedule, Sides
from facelatch_hub.people import people
from facelatch_hub.reports import catalogue, personal_data, schedules
from facelatch_hub.worker import chores
from hub_rig import ADMIN, VIEWER, add_person
from mailbox_server import REFUSED, mailbox
from waiting import eventually

DAY = {"since": "2026-03-02", "until": "2026-03-02"}  # a Monday


@pytest.fixture
def mail(new_rig):
    """At a site that is nine hours ahead of UTC."""
    with mailbox() as (settings, received):
        new_rig(timezone="Asia/Tokyo", alerts={"email": settings})
        doors.add(ADMIN, "front"), doors.add(ADMIN, "store")
        yield received


def at(hour, day=2):
    return datetime(2026, 3, day, tzinfo=timezone.utc) + timedelta(hours=hour - 9)


def rows(name, **filters):
    return catalogue.make(VIEWER, name, catalogue.Filters(**filters)).rows


def test_passages_are_the_same_everywhere_and_keep_a_leavers_name(mail, command):
    ann, anna = add_person("=Ann", employee_number="007"), add_person("=Anna <b>")
    add_event("store", ann, time=at(0.5))
    add_event("store", anna, time=at(23.5))
    add_event("store", anna, time=at(24.1), result="event", what="grant_unused")
    add_event("store", ann, time=at(12), result="refused")
    add_event("store", ann, time=at(-0.5))
    add_event("front", ann, time=at(8))
    people.leave(ADMIN, ann.id)
    wanted = [
        ["2026-03-02 00:30:00", "store", "in", "=Ann", "007", "face"],
        ["2026-03-02 23:30:00", "store", "did not open it", "=Anna <b>", "", "face"],
    ]
    assert rows("passages", door="store", **DAY) == wanted
    assert [row[1] for row in rows("passages", person="=Ann", **DAY)] == ["store", "front"]

    client = Client(SERVER_NAME="localhost")
    account = accounts.add(ADMIN, "viewer", "viewer", None)
    client.force_login(account, "django.contrib.auth.backends.ModelBackend")
    token = {"Authorization": f"Bearer {accounts.add_token(ADMIN, 'hr', 'viewer')}"}
    asked = DAY | {"door": "store"}
    shell = ["report", "passages", *(f"--{key}={value}" for key, value in asked.items())]
    assert json.loads(command(*shell, "--json"))["rows"] == wanted
    assert client.get("/api/v1/reports/passages", asked, headers=token).json()["rows"] == wanted
    for form in ("csv", "html"):
        chosen = asked | {"format": form}
        answers = [
            client.get("/reports", chosen),
            client.get("/api/v1/reports/passages", chosen, headers=token),
        ]
        for text in [command(*shell, f"--{form}"), *(each.getvalue().decode() for each in answers)]:
            if form == "csv":
                assert list(csv.reader(io.StringIO(text)))[1][3:5] == ["'=Ann", "007"]
            else:
                assert "<td>=Anna &lt;b&gt;</td>" in text and "Asia/Tokyo" in text
    assert "00:30:00" in command(*shell) and "00:30:00" in client.get("/reports", asked).text


def test_first_in_last_out_and_who_is_inside(mail):
    assert "does not know" in catalogue.make(VIEWER, "inside", catalogue.Filters()).notes[0]
    hall, store = (Area.objects.create(name=name) for name in ("Hall", "Store"))
    Sides.objects.create(door=doors.get("front"), inner=hall)
    Sides.objects.create(door=doors.get("store"), outer=hall, inner=store)
    gone, stays = add_person("gone", employee_number="1"), add_person("stays")
    for hour, way in [(8, "in"), (12, "out"), (13, "in"), (17, "out")]:
        add_event(person=gone, time=at(hour), direction=way)
    for hour, door, way in [
        (9, "front", "in"),
        (10, "front", "out"),
        (11, "front", "in"),
        (12, "store", "out"),
    ]:
        add_event(door, stays, time=at(hour), direction=way)
    passage.locate([gone.id, stays.id])
    assert rows("attendance", **DAY) == [
        ["2026-03-02", "gone", "1", "08:00:00", "front", "17:00:00", "front"],
        ["2026-03-02", "stays", "", "09:00:00", "front", "", ""],
    ]
    assert rows("inside") == [["Hall", "stays", "", "2026-03-02 12:00:00", "store"]]


def test_who_may_open_a_door_and_through_which_group(mail):
    groups.add(ADMIN, {"name": "Stock", "doors": ["store"], "hours": ["mon-fri 9-17"]})
    add_person("both", "member-1", groups=["Stock", "All doors"], employee_number="1", card="1:2")
    add_person("own", "member-1", groups=["Stock"], hours=["sat"])
    add_person("off", enabled=False)
    assert [row[1:5] for row in rows("access", door="store")] == [
        ["both", "1", "All doors", "At any time"],
        ["both", "1", "Stock", "Mon–Fri 09:00–17:00"],
        ["own", "", "Stock", "Sat all day (their own)"],
    ]
    assert [row[0] for row in rows("access", person="own")] == ["store"]


def test_why_someone_would_be_refused(mail):
    groups.add(ADMIN, {"name": "Stock", "doors": ["store"], "hours": ["mon-fri 9-17"]})
    person = add_person(face="member-1", groups=["Stock"], valid_from="2026-02-01")
    policy.change_settings(ADMIN, None, {"holidays": ["2026-03-03"]})

    def why(when="2026-03-02 09:30", door="store"):
        return rows("why", person="member-1", door=door, at=when)[0][1:]

    assert why() == ["admitted", "Access granted."]
    assert why("2026-03-02 08:59") == ["refused", "Outside the permitted hours."]
    assert "holiday" in why("2026-03-03 10:00")[1]
    assert "none of their groups" in why(door="front")[1].lower()
    people.change(ADMIN, person.id, {"valid_from": "2099-01-01"})
    assert "begins on 2099" in why()[1]
    set_lockdown(ADMIN, ["store"], True)
    assert "lockdown" in why()[1]
    with pytest.raises(Invalid, match="needs a door"):
        rows("why", person="member-1")
    with pytest.raises(Invalid, match="takes no since"):
        rows("access", since="7d")


def test_what_is_kept_of_a_person_is_told_in_words_beside_the_json(mail):
    person = add_person(face="member-1", card="1:2")
    add_event(person=person, time=at(8))
    told = dict(catalogue.make(ADMIN, "person", catalogue.Filters(person="member-1")).rows)
    assert told["Cards"] == "1:2" and "encrypted" in told["Face"] and "08:00" in told["Door events"]
    assert personal_data.export(ADMIN, person.id)["in_words"].keys() == told.keys()
    with pytest.raises(Forbidden):
        rows("person", person="member-1")


def test_a_schedule_mails_each_period_once_and_tries_again(mail, command, monkeypatch):
    def on(moment):
        monkeypatch.setattr(site_time, "now", lambda: moment)
        mail.clear()
        schedules.send_due()
        return [next(each.iter_attachments()).get_content().count("store") for each in mail]

    for day in (1, 2, 8, 9, 17):
        add_event("store", add_person(), time=at(12, day))
    on(at(10, 4))
    weekly = ["--report", "passages", "--every", "week", "--door", "store"]
    assert "2026-03-09 06:00" in command(
        "schedules", "add", "Store", *weekly, "--to", "a@a.example"
    )
    assert (on(at(5, 9)), on(at(7, 9)), on(at(8, 9))) == ([], [2], [])

    ReportSchedule.objects.update(recipients=[REFUSED])
    assert on(at(7, 16)) == [] and "550" in command("schedules", "list")
    ReportSchedule.objects.update(recipients=["a@a.example"])
    assert on(at(7, 31)) == [1]
    assert ReportSchedule.objects.values_list("next_day", "failure").get() == (
        date(2026, 4, 6),
        "",
    )


def test_a_schedule_follows_a_renamed_area_and_ends_with_an_erased_person(mail):
    hall, person = Area.objects.create(name="Hall"), add_person()
    daily = {"every": "day", "to": ["a@a.example"]}
    schedules.add(ADMIN, daily | {"name": "Muster", "report": "inside", "area": "Hall"})
    schedules.add(ADMIN, daily | {"name": "One", "report": "passages", "person": person.name})
    Area.objects.filter(pk=hall.pk).update(name="Foyer")
    people.erase(ADMIN, person.id)
    ReportSchedule.objects.update(due=site_time.now())
    schedules.send_due()
    assert len(mail) == 1 and schedules.covers(ReportSchedule.objects.get()) == "area Foyer"


def test_a_schedule_is_changed_from_the_shell_and_the_api(mail, command):
    daily = {"name": "Daily", "report": "passages", "every": "day", "to": ["a@a.example"]}
    due = schedules.add(ADMIN, daily | {"door": "store"}).due
    command("schedules", "set", "Daily", "--to", "b@a.example")
    kept = ReportSchedule.objects.get()
    assert (kept.recipients, kept.filters, kept.due) == (["b@a.example"], {"door": "store"}, due)
    command("schedules", "set", "Daily", "--door", "none", "--rename", "All")
    assert "the whole site" in command("schedules", "list")
    bearer = {"Authorization": f"Bearer {accounts.add_token(ADMIN, 'hr', 'administrator')}"}
    client, weekly = Client(SERVER_NAME="localhost", headers=bearer), daily | {"every": "week"}
    assert (
        weekly.items()
        <= client.put("/api/v1/schedules/All", weekly, "application/json").json().items()
    )


def test_running_workers_mail_a_report_that_is_due_once(open_broker, new_rig):
    with mailbox() as (settings, received):
        rig = new_rig(broker={"url": open_broker.url, "managed": False}, alerts={"email": settings})
        doors.add(ADMIN, "front")
        add_event(person=add_person("early"), time=site_time.now() - timedelta(1))
        daily = {"name": "Daily", "report": "passages", "every": "day", "to": ["a@a.example"]}
        schedules.add(ADMIN, daily)
        today = site_time.localdate()
        ReportSchedule.objects.update(next_day=today, due=site_time.now())
        with chores.doing_chores():
            rig.serve()
            eventually(lambda: ReportSchedule.objects.get().next_day > today)
        rig.stop()
    [message] = [each for each in received if each["Subject"] == "Facelatch: Daily"]
    assert "early" in next(message.iter_attachments()).get_content()
