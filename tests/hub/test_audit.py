"""The audit trail, the hub's search of the logs, and leaving as against erasing."""

import csv
import io
import json
from datetime import timedelta

import pytest

from facelatch_hub.events import audit
from facelatch_hub.people import people
from hub_rig import ADMIN, AUDITOR, add_person

from console_site import add_event  # isort: skip (it boots Django)

from django.test import Client
from django.utils import timezone

from facelatch_hub.access import groups, permissions
from facelatch_hub.accounts import accounts
from facelatch_hub.doors import doors
from facelatch_hub.errors import Forbidden, Invalid
from facelatch_hub.events import events
from facelatch_hub.models import AuditEntry, Event, Face, Person
from facelatch_hub.people import retention
from facelatch_hub.people.person_details import Details
from hub_rig import OPERATOR


def latest():
    return AuditEntry.objects.latest("pk")


def found(text=None, **more):
    return [entry.action for entry in audit.page(AUDITOR, audit.Filter(text, **more))]


def test_old_and_new_values_are_recorded_and_can_be_searched(idle, database):
    groups.add(ADMIN, {"name": "Küche"})
    person = add_person(groups=["Küche"], employee_number="77")
    people.change(OPERATOR, person.id, {"groups": ["All doors"]})
    assert latest().changes == {"groups": [["Küche"], ["All doors"]]}
    groups.change(ADMIN, "Küche", {"name": "Canteen"})
    assert audit.described(latest()) == "Canteen: name: Küche → Canteen"
    assert found("Küche") == ["group_changed", "person_changed", "person_added", "group_added"]
    assert found("Küche", actor="operator") == found("MEMBER changed") == ["person_changed"]
    assert found(person=person.id, action="person_added") == ["person_added"]
    assert not found(since=timezone.now())


def test_a_save_that_changes_nothing_records_nothing_and_a_reset_says_so(idle):
    person = add_person()
    accounts.add(ADMIN, "colleague", "viewer", None)
    before = latest()
    people.change(ADMIN, person.id, Details.of(person).model_dump())
    people.erase_face(ADMIN, person.id)
    groups.change(ADMIN, "All doors", {"all_doors": True})
    accounts.change(ADMIN, "colleague", "viewer", True)
    assert latest() == before
    accounts.set_password(ADMIN, "colleague", None)
    assert latest().action == "password_reset"


def test_erasing_takes_every_name_number_and_card_out_of_the_trail(idle):
    person = add_person("First Name", employee_number="4711", card="12:3456")
    people.change(ADMIN, person.id, {"name": "Second Name", "cards": ["12:6543", "12:7777"]})
    people.erase(ADMIN, person.id)
    kept = json.dumps(list(AuditEntry.objects.values_list("detail", "changes")))
    assert "All doors" in kept and not any(each in kept for each in ("Name", "4711", "12:"))


def test_an_auditor_exports_the_trail_and_an_operator_cannot(idle, command):
    add_person("=SUM(1)", employee_number="7")
    with pytest.raises(Forbidden):
        audit.as_csv(OPERATOR, audit.Filter())
    with pytest.raises(Forbidden):
        people.add(AUDITOR, {"name": "x"})
    client = Client(SERVER_NAME="localhost")
    account = accounts.add(ADMIN, "auditor", "auditor", None)
    client.force_login(account, "django.contrib.auth.backends.ModelBackend")
    token = {"Authorization": f"Bearer {accounts.add_token(ADMIN, 'books', 'auditor')}"}
    exports = [
        client.get("/audit?person=7&export=csv").getvalue().decode(),
        client.get("/api/v1/audit.csv?employee_number=7", headers=token).getvalue().decode(),
        command("audit", "--person", "7", "--since", "today", "--csv"),
    ]
    for text in exports:
        [row] = csv.DictReader(io.StringIO(text))
        assert (row["Person"], row["Employee number"]) == ("'=SUM(1)", "7")
    assert "All doors" in client.get("/audit?text=sum").text
    assert client.get("/accounts").status_code == client.get("/people/add").status_code == 403


def test_events_are_filtered_as_at_a_door(idle, command):
    doors.add(ADMIN, "front")
    ann, anna = add_person("Ann", employee_number="1"), add_person("Anna")
    add_event(person=ann, time=timezone.now() - timedelta(3))
    add_event(person=anna)
    add_event(person=ann, result="refused", reason="outside the permitted hours")
    add_event(result="event", what="forced_open")

    def listed(*words):
        return [
            json.loads(line)["person"] for line in command("events", "--json", *words).splitlines()
        ]

    assert listed("--person", "ann") == ["Ann", "Ann"]
    assert listed("--refused") == listed("permitted") == listed("--until", "2d") == ["Ann"]
    assert listed("--since", "today", "--result", "granted") == ["Anna"]
    assert listed("forced") == listed("--limit", "1") == [None]
    assert "66.7%" in command("events", "--summary")
    assert "not a time" in command("events", "--since", "soon", ok=False)


def test_a_leaver_loses_everything_but_their_name_which_goes_with_their_last_event(idle, command):
    doors.add(ADMIN, "front")
    person = add_person(face="member-1", card="1:2", other_cards=["1:3"], employee_number="7")
    visit = add_event(person=person)
    command("people", "leave", "7", "--yes")
    person = people.get(person.id)
    assert not (Face.objects.exists() or person.cards or permissions.of_person(person))
    assert events.as_row(events.page(events.Filter())[0])["person"] == "member-1"
    with pytest.raises(Invalid, match="has left"):
        people.change(ADMIN, person.id, {"card": "1:2"})

    long_ago = timezone.now() - timedelta(400)
    Person.objects.update(left=long_ago)
    retention.enforce()
    assert Person.objects.exists()
    Event.objects.filter(pk=visit.pk).update(time=long_ago, received=long_ago)
    add_event(result="event", what="started")
    retention.enforce()
    assert not Person.objects.exists()


def test_switching_a_leaver_on_takes_them_back(idle):
    person = people.leave(ADMIN, add_person().id)
    back = people.change(ADMIN, person.id, {"enabled": True, "groups": ["All doors"]})
    assert back.left is None and latest().action == "person_returned"


def test_an_auditor_can_neither_read_nor_search_for_a_card_number(idle, database):
    person = add_person(card="21:15890", employee_number="77")
    people.change(OPERATOR, person.id, {"card": "4567"})
    token = accounts.add_token(ADMIN, "audit", "auditor")
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})
    told = json.dumps(
        [[each["changes"], each["detail"]] for each in client.get("/api/v1/audit").json()]
    )
    told += "".join(audit.as_csv(AUDITOR, audit.Filter()))
    assert "…90" in told and "15890" not in told and "4567" not in told
    assert not any(map(found, ["21:15890", "158", "4567", "21:"])) and found("77")
    [entry] = audit.page(ADMIN, audit.Filter("4567"))
    assert "21:15890" in audit.described(entry)


def test_an_auditor_gets_no_card_out_of_a_note(idle):
    people.change(ADMIN, add_person().id, {"note": "Has the spare, 21:15890"})
    assert "15890" not in "".join(audit.as_csv(AUDITOR, audit.Filter()))
    assert [len(audit.page(who, audit.Filter("15890"))) for who in (AUDITOR, ADMIN)] == [0, 1]
