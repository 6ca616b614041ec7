"""The REST API and metrics, through the hub's own web server."""

import json
import re
import ssl
import uuid
from http.client import HTTPConnection, HTTPSConnection

import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from broker import HOST, free_port
from facelatch.messages.log import EventBody
from facelatch.messages.upkeep import Invitation
from facelatch_hub.accounts import accounts
from hub_rig import ADMIN, add_person, names_at
from waiting import eventually


@pytest.fixture
def rig(open_broker, new_rig):
    return new_rig(broker={"url": open_broker.url, "managed": False}).serve(web=True)


def caller(rig, role):
    token = accounts.add_token(ADMIN, role, role) if role else "fl_unknown"

    def call(method, path, body=None, status=200, **headers):
        connection = HTTPConnection(HOST, rig.hub.config.web.port)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        path = path if path == "/metrics" else f"/api/v1{path}"
        connection.request(method, path, data, {"Authorization": f"Bearer {token}"} | headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        assert response.status == status, (method, path, text)
        return (
            json.loads(text) if "json" in response.getheader("Content-Type", "") and text else text
        )

    return call


def test_a_door_and_its_people_from_start_to_end(rig, database):
    call = caller(rig, "administrator")
    invitation = Invitation.model_validate_json(
        json.dumps(call("POST", "/doors", {"name": "front"}, 201))
    )
    door = rig.start(rig.joined_home("front", invitation, allow_unlock=True))
    call("POST", "/groups", {"name": "Day/Night", "doors": ["front"]}, 201)
    call("PATCH", "/groups/Day/Night", {"hours": ["Mon - Fri"]})
    details = {"name": "<b>Example</b>", "groups": ["day/night"], "card": "7"}
    person = f"/people/{call('POST', '/people', details, 201)['id']}"
    changed = call("PATCH", person, {"card": None})
    assert (changed["name"], changed["card"], changed["groups"]) == (
        details["name"],
        None,
        ["Day/Night"],
    )
    assert call("PUT", f"{person}/consent", {"note": "form"})["consent_given"]
    assert call("GET", f"{person}/export")["doors"] == [{"door": "front", "hours": ["mon-fri"]}]
    sheet = b"Employee number;Name\n1;Imported\n"
    assert call("POST", "/people/import", sheet)["rows"][0]["outcome"] == "add"
    assert call("GET", "/people?search=imp")["count"] == 0
    call("POST", "/people/import?apply=true", sheet)
    assert call("GET", "/people?offset=1&limit=1")["items"][0]["name"] == "Imported"
    eventually(lambda: call("GET", "/doors/front")["sync"] == "in step" and names_at(door))

    sent = call("POST", "/commands", {"door": "front", "action": "unlock"}, 202)
    eventually(lambda: call("GET", f"/commands/{sent['id']}")["state"] == "done")
    assert call("GET", "/commands")[0]["sender"] == "token:administrator"
    session = call("POST", "/enrolments", {"door": "front", "person": changed["id"]}, 202)
    eventually(lambda: "no camera" in call("GET", f"/enrolments/{session['id']}")["hint"])
    call("POST", f"/enrolments/{session['id']}/confirm", status=409)
    assert call("PUT", "/lockdown", {"group": "Day/Night", "active": True}) == ["front"]
    assert call("PATCH", "/doors/front/settings", {"release_s": 9})["settings"] == {"release_s": 9}
    eventually(lambda: call("GET", "/doors")[0]["status"]["mode"] == "lockdown")

    door.note(EventBody(event="forced_open"))
    [event] = eventually(lambda: call("GET", "/events?door=front&what=forced_open"))
    assert event not in call("GET", f"/events?before={event['id']}")
    assert call("GET", "/alerts")[0]["kind"] == "forced_open"
    samples = [
        s for f in text_string_to_metric_families(call("GET", "/metrics")) for s in f.samples
    ]
    metrics = {(each.name, *each.labels.values()): each.value for each in samples}
    assert metrics["facelatch_alert", "front", "forced_open"] == 1
    assert metrics["facelatch_door_online", "front"] == 1

    assert call("DELETE", person)[0]["door"] == "front"
    eventually(lambda: not call("GET", "/removals") and not names_at(door))
    call("DELETE", "/doors/front", status=204)
    assert call("GET", "/audit?limit=1")[0]["action"] == "door_revoked"


def test_every_route_needs_a_token_and_a_viewer_changes_nothing(rig):
    nobody, viewer = caller(rig, None), caller(rig, "viewer")
    bodies = {
        "/people": {"name": "x"},
        "/groups": {"name": "x"},
        "/doors": {"name": "x"},
        "/lockdown": {"active": True, "all_doors": True},
        "/commands": {"door": "x", "action": "unlock"},
        "/enrolments": {"door": "x", "person": str(uuid.uuid4())},
        "/alerts/recipients": {"address": "x@example.org", "severities": []},
        "/alerts/mutes": {"door": None, "seconds": 60},
        "/card-readings": {"door": "x"},
        "/areas": {"name": "x"},
        "/consent-texts": {"text": "x"},
        "/doors/{name}/areas": {"inner": None},
        "/people/{person_id}/pin": {"pin": "4821"},
        "/schedules": {"name": "x", "report": "access", "every": "day", "to": ["x@example.org"]},
    }
    bodies |= {f"/muster/{action}": {"everyone": True} for action in ("forgive", "sign-out")}
    bodies |= {
        f"/people/{{person_id}}/cards{action}": {"card": "1:1"}
        for action in ("", "/lost", "/found", "/remove")
    }
    bodies["/schedules/{name}"] = bodies["/schedules"]
    paths = nobody("GET", "/openapi.json")["paths"]
    assert len(paths) > 15
    for template, methods in paths.items():
        path = re.sub(r"\{\w+\}", str(uuid.uuid4()), template.removeprefix("/api/v1"))
        for method in map(str.upper, methods):
            nobody(method, path, status=401)
            if method != "GET":
                viewer(method, path, bodies.get(template.removeprefix("/api/v1"), {}), status=403)
    nobody("GET", "/metrics", status=401)
    viewer("GET", "/audit", status=403)
    accounts.revoke_token(ADMIN, "viewer")
    viewer("GET", "/people", status=401)


def test_bad_requests_get_a_status_and_a_cause(rig):
    call = caller(rig, "administrator")
    assert "card" in call("POST", "/people", {"name": "x", "card": "y"}, 422)["detail"]
    assert "nmae" in call("PATCH", f"/people/{uuid.uuid4()}", {"nmae": "x"}, 422)["detail"]
    assert "no person" in call("GET", f"/people/{uuid.uuid4()}", status=404)["detail"]
    call("PUT", "/lockdown", {"active": False}, 422)
    call("PUT", "/lockdown", {"active": False, "doors": []}, 422)
    call("POST", "/doors", {"name": "a/#"}, 422)
    call("GET", "/events?door=%00", status=404)
    call("GET", "/events?since=0001-01-01T00:00:00%2B10:00", status=422)
    call("POST", "/people", b"[" * 100_000, 400)
    for method, path, status, headers in [
        ("POST", "/people/import", 413, {"Content-Length": "10000001"}),
        ("GET", "/people", 400, {"Host": "elsewhere.example"}),
        ("GET", "/people/not-an-id", 404, {}),
        ("POST", "/../v2/people", 404, {}),
        ("PUT", "/events", 405, {}),
    ]:
        assert call(method, path, status=status, **headers)["detail"]


def test_it_serves_tls_when_given_a_certificate(open_broker, new_rig, tmp_path):
    authority, pem, context = trustme.CA(), tmp_path / "web.pem", ssl.create_default_context()
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(context)
    web = {"port": free_port(), "cert_file": str(pem), "key_file": str(pem)}
    new_rig(broker={"url": open_broker.url, "managed": False}, web=web).serve(web=True)
    connection = HTTPSConnection(HOST, web["port"], context=context)
    connection.request("GET", "/api/v1/people")
    assert connection.getresponse().status == 401


@pytest.mark.parametrize(("number", "in_path"), [("HR/042", "HR%2F042"), ("5%2Fé", "5%252F%C3%A9")])
def test_an_employee_number_is_decoded_once(rig, number, in_path):
    person = add_person(employee_number=number)
    body = {"name": "member-1", "enabled": False}
    assert caller(rig, "operator")("PUT", f"/employees/{in_path}", body)["id"] == str(person.id)
