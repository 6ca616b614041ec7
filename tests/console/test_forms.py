"""Each form does what it says, and keeps what was typed when it cannot."""

import csv
import io
import re
import subprocess
import sys
from datetime import timedelta
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console_site import add_event, add_enrolment_session, furnish  # isort: skip (it boots Django)

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone

from facelatch.door.access import Access
from facelatch.door.hours import parse
from facelatch.door.machine import DoorState
from facelatch.door.rules import Rules
from facelatch.face import sighting
from facelatch.home import Home
from facelatch_hub.access import groups
from facelatch_hub.access.forms.hours import DAYS, Row
from facelatch_hub.backups import database
from facelatch_hub.console import activity, words
from facelatch_hub.credentials import enrolment
from facelatch_hub.doors import doors
from facelatch_hub.models import Door, EnrolmentSession, Event, Group, Person
from facelatch_hub.people import people
from hub_rig import ADMIN, add_person, names_at
from waiting import eventually
from wired_door import stand_alone


def hidden(answer, name):
    return answer.text.split(f'name="{name}" value="')[1].split('"')[0]


def preview(client, text):
    return client.post("/people/import", {"file": SimpleUploadedFile("a.csv", text.encode())})


@given(st.sets(st.sampled_from(DAYS), min_size=1), st.integers(0, 1439), st.integers(1, 1440))
def test_hours_mean_the_same_after_a_trip_through_the_editor(days, start, end):
    times = "" if start == end else " {:02}:{:02}-{:02}:{:02}"
    span = ",".join(sorted(days)) + times.format(*divmod(start, 60), *divmod(end, 60))
    assert parse(Row.of(span).as_span()) == parse(span)


def test_a_mistake_is_named_and_nothing_typed_is_lost(client_of):
    client = client_of("operator")
    for typed, complaint in (
        ({"card": "x1"}, "A card is a number"),
        ({"hours": "limited"}, "Choose at least one day"),
        ({"hours": "limited", "hours-0-start": "08:00"}, "Row 1: Choose its days"),
        ({"hours": "limited", "hours-0-days": "mon", "hours-0-end": "08:00"}, "two different"),
        ({"valid_from": "2030-01-02", "valid_until": "2030-01-01"}, "before the first"),
    ):
        answer = client.post("/people/add", {"name": "Example Person", **typed})
        assert complaint in answer.text and 'value="Example Person"' in answer.text
    assert not Person.objects.exists()


def test_no_complaint_of_any_form_shows_python_or_a_code_name(client_of):
    addresses, client, complaints = furnish(), client_of("administrator"), set()
    for name, address in addresses.items():
        if name in ("export-events", "face", "backup", "me", "second-factor"):  # no form, or slow
            continue
        page = client.get(address).text
        typed = re.findall(r'<input type="(?:text|number|date|email|password)" name="(.*?)"', page)
        given = dict(re.findall(r'<(?:input type="\w+") name="(\w+)" value="(.*?)"', page))
        for field, odd in product(typed, ("\u202e-1", "9" * 600)):
            if '<form method="post"' in page:
                with transaction.atomic():
                    answer = client.post(address, {"name": "x"} | given | {field: odd})
                    transaction.set_rollback(True)
                complaints.update(re.findall(r'role="alert">(?:<svg.*?<p>)?(.*?)</p>', answer.text))
    assert len(complaints) > 15
    code = re.compile(r"[a-z]_[a-z]|None|Error|[{}\[\]]|Input should|String should")
    assert [each for each in complaints if code.search(each)] == []


def test_a_form_left_open_cannot_undo_someone_elses_change(client_of):
    client, person = client_of("operator"), add_person()
    address, typed = f"/people/{person.pk}/edit", {"name": "renamed", "enabled": "on"}
    seen = hidden(client.get(address), "seen")
    people.change(ADMIN, person.pk, {"enabled": False})
    assert "Someone else changed" in client.post(address, typed | {"seen": seen}).text
    assert not Person.objects.get().enabled
    client.post(address, typed | {"seen": hidden(client.get(address), "seen")})
    assert Person.objects.values_list("name", "enabled").get() == ("renamed", True)


def test_a_visitor_needs_a_last_day_and_their_face_does_not_stay(client_of):
    client, today = client_of("operator"), timezone.localdate()
    visitor = {"name": "visitor-1", "groups": "All doors", "valid_from": today}
    assert client.post("/people/add-visitor", visitor).status_code == 200
    client.post("/people/add-visitor", visitor | {"valid_until": today + timedelta(30)})
    assert Person.objects.get().retention_days == 37
    Person.objects.update(valid_from=None, valid_until=today - timedelta(1))
    add_person("member-1")
    listed = client.get("/people?kind=visitors").text
    assert "Expired" in listed and "member-1" not in listed


def test_an_import_is_previewed_and_switches_leavers_off_only_when_asked(client_of):
    client = client_of("operator")
    add_person("leaver", employee_number="1")
    faulty = preview(client, "Employee number,Name,Groups\n2,member-2,All doors\n3,member-3,Nope\n")
    assert "no group called Nope" in faulty.text and Person.objects.count() == 1
    sent = {name: hidden(faulty, name) for name in ("content", "skip_errors", "previewed")}
    assert "1 added, 1 skipped" in client.post("/people/import/accept", sent, follow=True).text
    assert Person.objects.filter(enabled=True).count() == 2

    sound = preview(client, "Employee number;Name\n2;member-2\n")
    assert "1 person is not in this file" in sound.text
    sent = {name: hidden(sound, name) for name in ("content", "previewed")} | {
        "disable_leavers": "on"
    }
    latecomer = add_person("latecomer", employee_number="9")
    again = client.post("/people/import/accept", sent)
    assert "Check it again" in again.text and "2 people are not in this file" in again.text
    assert not Person.objects.filter(enabled=False).exists()
    people.erase(ADMIN, latecomer.id)
    client.post("/people/import/accept", sent)
    assert Person.objects.get(enabled=False).name == "leaver"
    assert "no people" in preview(client, "Employee number,Name\n").text
    assert "not UTF-8" in preview(client, "PK\0\0").text
    assert client.post("/people/import/accept", {"content": "é"}).status_code == 400


def test_an_import_asks_what_a_column_means_and_then_what_its_values_do(client_of):
    client, text = client_of("operator"), "Name,Stav\nmember-1,platný\nmember-2,zrušen\n"
    asked = preview(client, text)
    sent = {"content": hidden(asked, "content"), "map": ["stav=status"]}
    assert 'value="stav=status"' in asked.text
    asked = client.post("/people/import/accept", sent | {"step": "preview"})
    sent["value"] = ["stav:platný=on", "stav:zrušen=off"]
    assert all(f'value="{each}"' in asked.text for each in sent["value"])
    shown = client.post("/people/import/accept", sent | {"step": "preview"})
    client.post("/people/import/accept", sent | {"previewed": hidden(shown, "previewed")})
    assert Person.objects.get(enabled=False).name == "member-2"
    assert "To add" in preview(client, text).text


def test_an_import_settles_marks_dates_and_groups_with_no_new_upload(client_of):
    client = client_of("operator")
    rows = "member-1,Sales,01/02/2037\nmember-2 (left),,\n"
    asked = preview(client, f"Name,Groups,Last day\n{rows}member-3,,\nmember-3,,\n")
    sent = {"content": hidden(asked, "content"), "mark": "member-2 (left)=off"}
    assert f'value="{sent["mark"]}"' in asked.text
    asked = client.post("/people/import/accept", sent | {"step": "preview"})
    sent |= {"dates": "dmy", "value": "groups:Sales=All doors"}
    assert '<option value="dmy"' in asked.text and f'value="{sent["value"]}"' in asked.text
    shown = client.post("/people/import/accept", sent | {"step": "preview"})
    assert "It repeats line 4" in shown.text
    sent["previewed"] = hidden(shown, "previewed")
    assert "3 added, 1 skipped" in client.post("/people/import/accept", sent, follow=True).text
    assert str(people.find("member-1").valid_until) == "2037-02-01"
    assert not people.find("member-2").enabled


def test_no_face_is_taken_without_consent(client_of, hub):
    client, person = client_of("operator"), add_person()
    hub.serve().door("front")
    address = f"/people/{person.pk}/enrol"
    assert "only with their consent" in client.post(address, {"door": "front"}).text
    assert not EnrolmentSession.objects.exists() and Person.objects.get().consent_given is None
    client.post(address, {"door": "front", "consent": "on", "note": "in the folder"})
    assert EnrolmentSession.objects.get().person.consent_note == "in the folder"


def test_a_look_alike_and_another_face_than_before_are_pointed_out(client_of):
    client, person = client_of("operator"), add_person("member-1", "member-1")
    again, other = (add_enrolment_session(person, face) for face in ("member-1", "member-2"))
    assert "matches the earlier one" in client.get(f"/enrolments/{again.pk}").text
    EnrolmentSession.objects.filter(pk=other.pk).update(look_alike=add_person("member-9"))
    text = client.get(f"/enrolments/{other.pk}").text
    assert "not like their earlier face" in text
    assert "look like someone else" in text and "member-9" in text


def test_a_face_that_is_already_someones_is_pointed_out_and_cannot_be_confirmed(client_of):
    client, _ = client_of("operator"), add_person("member-1", "member-1")
    address = f"/enrolments/{add_enrolment_session(add_person('Example Person'), 'member-1').pk}"
    text = client.get(address).text
    assert "already enrolled" in text and "member-1" in text and "/confirm" not in text
    assert "already enrolled as member-1" in client.post(f"{address}/confirm").text
    assert client.post(f"{address}/cancel", {"again": ""}).url.endswith("/enrol")
    assert client.get(f"{address}/face.png").status_code == 409


def test_a_persons_export_and_withdrawal(client_of):
    client, person = client_of("operator"), add_person("member-1", "member-1")
    doors.add(ADMIN, "front")
    add_event(person=person)
    exported = client.get(f"/people/{person.pk}/export").json()
    assert exported["consent"] and exported["events"][0]["door"] == "front"
    text = client.post(f"/people/{person.pk}/erase-face", follow=True).text
    assert "Not enrolled" in text and "<dd>Withdrawn" in text and "Waiting" in text


def test_a_lockdown_reaches_just_the_doors_that_it_names(client_of):
    client = client_of("operator")
    for name in ("front", "lab", "yard"):
        doors.add(ADMIN, name)
    group = groups.add(ADMIN, {"name": "Lab", "doors": ["lab"]})
    empty = groups.add(ADMIN, {"name": "Empty"})
    for address, locked in (
        (f"/groups/{empty.pk}/lockdown", set()),
        (f"/groups/{group.pk}/lockdown", {"lab"}),
        ("/lockdown", {"front", "lab", "yard"}),
        ("/doors/yard/lift-lockdown", {"front", "lab"}),
    ):
        client.post(address)
        assert set(Door.objects.filter(lockdown=True).values_list("name", flat=True)) == locked
    assert client.get("/").text.count("Lockdown not yet in force") == 2
    assert "is not online" in client.post("/doors/yard/unlock").text


def test_groups_and_doors_are_changed_and_removed(client_of):
    addresses, client = furnish(), client_of("administrator")
    seen = hidden(client.get(addresses["edit-group"]), "seen")
    client.post(addresses["edit-group"], {"name": "Renamed", "all_doors": "on", "seen": seen})
    assert Group.objects.get(name="Renamed", all_doors=True).hours is None
    client.post(addresses["remove-group"])
    assert not Person.objects.get().groups.exists()
    assert "already a door" in client.post("/add-door", {"name": "FRONT"}).text
    assert "Revoked" in client.post(addresses["revoke"], follow=True).text
    assert 'download="front.join"' in client.post(addresses["replace"]).text
    assert "download=" not in client.get(addresses["joining"]).text


@pytest.mark.parametrize("hub", [{"timezone": "Asia/Kolkata"}, "postgresql"], indirect=True)
def test_events_are_filtered_exported_and_charted_alike(client_of):
    client, now, person = client_of("viewer"), timezone.now(), add_person()
    doors.add(ADMIN, "front"), doors.add(ADMIN, "lab")
    add_event(person=person, ms=100)
    add_event(person=person, method="card", ms=0)
    add_event(result="refused", what="spoof", ms=300)
    add_event("lab", person, time=now - timedelta(3))
    add_event("lab", result="event", what="released")
    yesterday = f"{timezone.localtime(now - timedelta(1)):%Y-%m-%dT%H:%M}"
    for chosen, count in (
        ({}, 4),
        ({"outcome": "all"}, 5),
        ({"outcome": "refused"}, 1),
        ({"door": "lab"}, 1),
        ({"name": "MEMBER"}, 3),
        ({"name": "MEMBER-1", "door": "lab"}, 1),
        ({"person": person.pk, "since": yesterday}, 2),
        ({"until": yesterday}, 1),
        ({"until": timezone.localdate(now - timedelta(3))}, 1),
    ):
        assert client.get("/events", chosen).text.count('id="event-') == count, chosen
        exported = b"".join(client.get("/events.csv", chosen).streaming_content).decode()
        assert len(list(csv.DictReader(io.StringIO(exported)))) == count, chosen
    for odd in (
        {"since": "0001-01-01T00:00"},
        {"name": "\0"},
        {"name": "nobody"},
        {"person": "x"},
        {"door": "?"},
    ):
        assert 'role="alert">' in client.get("/events", odd | {"before": "9" * 30}).text
        assert client.get("/events.csv", odd).status_code == 400

    add_event(person=add_person("member-10"))
    assert client.get("/events?name=member-1").text.count('id="event-') == 3
    assert "one of: member-1; member-10." in client.get("/events?name=member").text
    Event.objects.latest("pk").delete()

    front, lab = (doors.get(name).pk for name in ("front", "lab"))
    hours = activity.count([front, lab], activity.last_hours())
    charts = activity.admissions, activity.refusals, activity.decision_time
    assert [chart(hours[front]).figure for chart in charts] == [2, 1, 200]
    assert [chart(hours[lab]).figure for chart in charts] == [0, 0, None]
    assert activity.count([lab], activity.last_days())[lab][3].admitted == 1
    assert all(client.get(each).status_code == 200 for each in ("/", "/doors/front", "/groups"))


def test_a_review_brings_a_doors_own_people_only_when_told_to(client_of, hub, tmp_path):
    client, home = client_of("administrator"), Home(tmp_path / "alone")
    add_person("at the hub")
    command = [Path(sys.executable).with_name("facelatch"), "--home", home.folder]
    subprocess.run([*command, "people", "add", "local", "--card", "5"], check=True)
    door = hub.serve().start(hub.joined_home("front", home=home))
    eventually(lambda: "local (front)" in client.get("/review").text)
    ticked = re.findall(r'name="let_in" value="(.*?)" checked', client.get("/review").text)
    agreed = {"door": "front", "let_in": ticked}
    assert client.post("/review", agreed).status_code == 409 and names_at(door) == ["local"]
    client.post("/review", agreed | {"bring": "yes"})
    eventually(lambda: names_at(door) == ["at the hub", "local"])
    assert Person.objects.filter(enabled=True).count() == 2


def test_the_doors_own_reasons_are_put_plainly():
    def told(reason):
        return words.of_event(Event(result="refused", what="retry", reason=reason)).detail

    late = Rules().on_face("", Access(hours=()), DoorState(), timezone.now())
    assert told(late.reason) == "It was outside their hours."
    assert told(sighting.TOO_FAR) == "They stood too far from the camera."
    assert told("a reason from a newer door") == "A reason from a newer door."


def test_saving_a_new_person_twice_asks_whether_there_are_two(client_of):
    client, typed = client_of("operator"), {"name": "member-1", "enabled": "on"}
    assert [client.post("/people/add", typed).status_code for _ in range(2)] == [302, 200]
    assert Person.objects.count() == 1
    client.post("/people/add", typed | {"namesake": "on"})
    assert Person.objects.count() == 2


def test_moving_a_visitors_dates_moves_the_erasure_of_their_face(client_of):
    client, today = client_of("operator"), timezone.localdate()
    visitor = add_person(face="member-1", valid_until=today, visitor=True)
    address, later = f"/people/{visitor.pk}/edit", today + timedelta(30)
    typed = {"name": "member-1", "valid_from": later, "valid_until": later, "retention_days": 7}
    client.post(address, typed | {"seen": hidden(client.get(address), "seen")})
    assert timezone.localdate(people.get(visitor.pk).face_expires) == later + timedelta(7)


def test_narrowing_or_removing_a_group_first_says_who_loses_which_doors(client_of):
    client = client_of("administrator")
    doors.add(ADMIN, "front"), doors.add(ADMIN, "lab")
    group = groups.add(ADMIN, {"name": "Lab", "doors": ["front", "lab"]})
    add_person("member-1", groups=["Lab"]), add_person("member-2", groups=["Lab", "All doors"])
    address = f"/groups/{group.pk}"
    assert "1 person loses front and lab: member-1." in client.get(f"{address}/remove").text
    typed = {"name": "Lab", "doors": ["front"], "seen": hidden(client.get(address), "seen")}
    warned = hidden(client.post(address, typed), "warned")
    assert warned == "1 person loses lab: member-1." and group.doors.count() == 2
    client.post(address, typed | {"warned": warned})
    assert group.doors.count() == 1


def test_a_person_has_one_enrolment_at_a_time_and_a_double_that_is_gone_counts_no_more(client_of):
    client, person, double = (
        client_of("operator"),
        add_person("second"),
        add_person(face="member-1"),
    )
    first, second = (
        add_enrolment_session(person, "member-1"),
        add_enrolment_session(person, "member-2"),
    )
    assert client.post(f"/people/{person.pk}/enrol", {"door": "x"}).url.startswith("/enrolments/")
    assert "already enrolled" in client.get(f"/enrolments/{first.pk}").text
    people.erase(ADMIN, double.id)
    assert "already enrolled" not in client.get(f"/enrolments/{first.pk}").text
    enrolment.examine(first.pk)
    client.post(f"/enrolments/{first.pk}/confirm")
    assert client.post(f"/enrolments/{second.pk}/confirm").status_code == 409


def test_a_failed_scans_advice_fits_its_cause(client_of):
    client, session = client_of("operator"), EnrolmentSession.objects.create(person=add_person())
    for cause, advice in {
        "31% of the face is covered or unseen: uncover it, and turn": "Ask them to move hair",
        "the depth is too noisy: come closer, or give more frames": "half a metre from the camera",
        "no face was found": "half a metre from the camera",
        "too close: step back": "Ask them to step back",
        "turned away: look at the camera": "follow each prompt",
        "the frames show more than one person": "step out of view",
        "the picture is missing, too dark or burnt out: check the light": "Light their face",
        "the same frame repeats: the camera is frozen, or this is a copy": "camera, or choose",
        "the camera is busy with another enrolment": "Wait until",
        "the camera is still starting: try again soon": "Wait until",
        "the door did not answer": "door is online",
        "the command came too late, or the door's clock is ahead": "its clock is right",
        "nobody confirmed it in time": "within 30 minutes",
        "the door's journal cannot be written": "tell your installer",
    }.items():
        EnrolmentSession.objects.update(state=EnrolmentSession.State.FAILED, hint=cause)
        assert advice in client.get(f"/enrolments/{session.pk}").text, cause


def test_a_doors_refusal_names_no_setting():
    told = words.plain("hold_open for 7200 s, sent by Ann_B: its hub.max_hold_open_s is 3600")
    assert told == "Keep unlocked for 2 hours, sent by Ann_B: the door allows at most 1 hour."
    told = words.plain("its config does not allow this: set hub.allow_unlock = true")
    assert told == "This is switched off at the door."


def test_names_stored_by_an_earlier_hub_are_found_by_plain_letters(hub):
    for name in ("Søren", "O’Connor"):
        Person.objects.filter(pk=add_person(name).pk).update(name_key=name.casefold())
    assert not people.search("soren")
    database.migrate([("hub", "0005_card_readings")])
    database.prepare()
    assert people.search("soren").get().name == "Søren"
    assert people.search("O'Connor").get().name == "O’Connor"


def test_a_review_asks_who_is_who_and_keeps_out_whoever_is_not_ticked(hub, client_of, tmp_path):
    known, client = add_person("namesake"), client_of("administrator")
    home = stand_alone(Home(tmp_path / "alone"), "namesake", None, enabled=False)
    door = hub.serve().start(hub.joined_home("front", home=home))
    agreed = {"door": "front"}
    eventually(lambda: "The hub has a namesake" in client.get("/review").text)
    assert client.post("/review", agreed | {"bring": "yes"}).url == "/review"
    [question] = eventually(lambda: set(re.findall(r'"(same-.*?)"', client.get("/review").text)))
    assert client.post("/review", agreed | {question: "yes"}).url == "/review"
    eventually(lambda: "more access than their doors do" in client.get("/review").text)
    client.post("/review", agreed)
    hub.in_step()
    assert not people.get(known.id).enabled and names_at(door) == []
