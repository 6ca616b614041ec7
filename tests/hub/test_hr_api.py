"""The API as an HR system uses it, and against its own schema."""

import re
from datetime import datetime, timezone

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from console_site import add_event  # isort: skip (it boots Django)

from django.core.handlers.wsgi import WSGIHandler
from django.test import Client

from facelatch_hub.access import groups
from facelatch_hub.accounts import accounts
from facelatch_hub.credentials import credentials
from facelatch_hub.doors import doors
from facelatch_hub.imports import importing
from facelatch_hub.models import Person
from hub_rig import ADMIN, add_person


@pytest.fixture
def bearer(new_rig):
    new_rig(timezone="America/Los_Angeles")
    doors.add(ADMIN, "front")
    return {"Authorization": f"Bearer {accounts.add_token(ADMIN, 'hr', 'administrator')}"}


@pytest.fixture
def call(bearer):
    client = Client(SERVER_NAME="localhost", headers=bearer)

    def ask(method, path, body=None, status=200):
        more = {} if body is None else {"data": body, "content_type": "application/json"}
        answer = getattr(client, method)(f"/api/v1{path}", **more)
        assert answer.status_code == status, (method, path, answer.text)
        return answer.json()

    return ask


def test_people_are_found_and_upserted_by_employee_number(call):
    add_person("member-1", employee_number="11000")
    call("get", "/employees/1100", status=404)
    assert call("get", "/people?employee_number=1100")["count"] == 0
    added = call("put", "/employees/1100", {"name": "member-2", "card": "1:2"}, 201)
    changed = call("put", "/employees/01100", {"hours": ["Monday-Friday 9am-5pm"]})
    assert changed == added | {"hours": ["mon-fri 09:00-17:00"]} == call("get", "/employees/1100")
    assert call("get", "/people?employee_number=1100")["items"] == [changed]
    assert (
        "ambiguous" in call("put", "/employees/1100", {"hours": ["mon 9:00-5:00"]}, 422)["detail"]
    )
    call("put", "/employees/1100", {"employee_number": "11000"}, 422)
    call("put", "/employees/7", {}, 422)
    for vague in ("employee_number=", "employee_number=1&employee_number=2", "door="):
        call("get", f"/people?{vague}", status=422)
    assert call("post", f"/people/{added['id']}/leave")["card"] is None


def test_the_door_filter_keeps_those_who_may_pass(call):
    doors.add(ADMIN, "lab")
    groups.add(ADMIN, {"name": "Front", "doors": ["front"]})
    add_person("both", groups=["Front", "All doors"])
    add_person("front", groups=["Front"])
    add_person("off", enabled=False)
    add_person("ended", valid_until="2020-01-01")
    for door, names in {"front": ["both", "front"], "lab": ["both"]}.items():
        assert [each["name"] for each in call("get", f"/people?door={door}")["items"]] == names
    call("get", "/people?door=nowhere", status=404)


def test_a_plain_date_is_a_whole_day_in_the_sites_zone(call):
    person = add_person(employee_number="7")
    for day, hour in [(1, 7), (1, 8), (2, 7), (2, 8)]:  # midnight there is 08:00 UTC
        add_event(person=person, time=datetime(2026, 3, day, hour, 30, tzinfo=timezone.utc))
    found = call("get", "/events?since=2026-03-01&until=2026-03-01&employee_number=7")
    assert [each["time"][:13] for each in found] == ["2026-03-02T07", "2026-03-01T08"]
    assert len(call("get", "/events?since=2026-03-01T23:00")) == 2
    assert len(call("get", "/events?since=2026-03-01T08:00:00Z")) == 3


def test_no_route_ignores_a_parameter(call):
    person = add_person()
    for template, methods in call("get", "/openapi.json")["paths"].items():
        path = re.sub(
            r"\{\w+\}", str(person.id), template.replace("reports/{name}", "reports/access")
        )
        path = path.removeprefix("/api/v1")
        for method, operation in methods.items():
            body = {} if "requestBody" in operation else None
            refusal = call(method, f"{path}?unheard_of=1", body, 422)
            assert "unheard_of" in refusal["detail"] or body == {}, (method, path)
    call("post", "/people?dry_run=true", {"name": "member-2"}, 422)
    assert list(Person.objects.all()) == [person]


def test_every_answer_fits_the_schema(bearer):
    person = add_person(employee_number="7", card="1:2")
    add_event(person=person)
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", WSGIHandler())
    fitting = [
        not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]
    statuses = set()
    for operation in (each.ok() for each in schema.get_all_operations()):

        @seed(1)
        @settings(
            max_examples=6,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(case=operation.as_strategy(generation_mode=GenerationMode.POSITIVE))
        def check(case):
            for key, real in {"person_id": str(person.id), "employee_number": "7"}.items():
                if key in case.path_parameters and case.method != "DELETE":
                    case.path_parameters[key] = real
            statuses.add(case.call_and_validate(headers=bearer, checks=fitting).status_code)

        check()
    assert {200, 201, 404, 422} <= statuses


@pytest.mark.parametrize("role", ["viewer", "auditor", "operator"])
def test_only_an_operator_s_token_learns_a_card_number(bearer, role):
    person = add_person(employee_number="12", cards=["7:4401", "7:4402", "7:4403"])
    credentials.report_lost(ADMIN, person.id, "7:4403")
    token = {"Authorization": f"Bearer {accounts.add_token(ADMIN, role, role)}"}
    client, may = Client(SERVER_NAME="localhost", headers=token), role == "operator"
    for path in ("/people", f"/people/{person.id}", "/employees/12"):
        answer = client.get(f"/api/v1{path}").text
        assert '"has_card": true' in answer
        assert [f"7:440{n}" in answer for n in (1, 2, 3)] == [may] * 3
    for card in ("7:4401", "7:4402", "7:4403"):
        assert client.get(f"/api/v1/people?search={card}").json()["count"] == may


def test_someone_who_was_erased_comes_back_only_on_purpose(call, command):
    body = {"name": "Example Person", "groups": ["All doors"]}
    call("delete", f"/people/{call('put', '/employees/7', body, 201)['id']}")
    assert "was erased" in call("put", "/employees/007", body, 422)["detail"]
    call("post", "/people", body | {"employee_number": "7"}, 422)
    assert "--add-erased" in command("people", "add", "Example Person", "--number", "7", ok=False)
    assert not Person.objects.exists()
    call("put", "/employees/7?add_erased=true", body, 201)
    call("put", "/employees/7", body)


def test_an_email_address_and_a_note_are_for_operators_and_go_with_an_erasure(call):
    private = {"email": "member-1@example.org", "note": "Pays by the year"}
    added = call("put", "/employees/1", {"name": "member-1", **private}, 201)
    assert private.items() <= added.items()
    assert "email" in call("put", "/employees/1", {"email": "a@b\nBcc: c@d"}, 422)["detail"]
    told = call("get", f"/people/{added['id']}/export")["in_words"]
    assert (told["Email address"], told["Note"]) == tuple(private.values())
    viewer = {"Authorization": f"Bearer {accounts.add_token(ADMIN, 'panel', 'viewer')}"}
    seen = Client(SERVER_NAME="localhost", headers=viewer).get("/api/v1/employees/1").json()
    assert (seen["email"], seen["note"]) == (None, None)

    listed = b"Number,Name,Email,Home email\n1,member-1,none@,\n2,member-2,,two@example.org\n"
    importing.apply(ADMIN, listed)
    assert {*Person.objects.values_list("email", flat=True)} == {
        private["email"],
        "two@example.org",
    }
    call("delete", f"/people/{added['id']}")
    assert not re.search("member-1|Pays", str(call("get", "/audit")))
