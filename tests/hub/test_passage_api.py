"""The routes for cards, PINs, areas, the muster list and the bell."""

import pytest

from hub_rig import ADMIN, add_person  # isort: skip (it boots Django)

from django.test import Client

from facelatch_hub.accounts import accounts
from facelatch_hub.doors import doors
from facelatch_hub.models import Command
from facelatch_hub.sync import ingest
from hub.test_passage import entry


@pytest.fixture
def caller(idle):
    doors.add(ADMIN, "front")

    def as_role(role):
        bearer = {"Authorization": f"Bearer {accounts.add_token(ADMIN, role, role)}"}
        client = Client(SERVER_NAME="localhost", headers=bearer)

        def call(method, path, body=None, status=200):
            more = {} if body is None else {"data": body, "content_type": "application/json"}
            answer = getattr(client, method)(f"/api/v1{path}", **more)
            assert answer.status_code == status, (method, path, answer.text)
            return answer.json() if answer.content else None

        return call

    return as_role


def test_cards_and_pins(caller):
    call, viewer = caller("operator"), caller("viewer")
    person = f"/people/{add_person(card='1:1').id}"
    assert call("post", f"{person}/cards", {"card": "0x153E12"})["other_cards"] == ["21:15890"]
    lost = call("post", f"{person}/cards/lost", {"card": "1-1"})
    assert (lost["card"], lost["other_cards"], lost["lost_cards"]) == ("21:15890", [], ["1:1"])
    assert call("post", f"{person}/cards/found", {"card": "1:1"})["other_cards"] == ["1:1"]
    assert call("post", f"{person}/cards/remove", {"card": "1:1"})["other_cards"] == []
    assert "does not fit" in call("post", f"{person}/cards", {"card": "999:70000"}, 422)["detail"]
    assert call("get", "/card-formats") == ["h10301"]

    assert call("put", f"{person}/pin", {"pin": "0471", "duress_pin": "0472"})["has_pin"]
    for body in ({"pin": "471"}, {"pin": 4711}, {"pin": "4711", "duress_pin": "4711"}):
        assert "471" not in call("put", f"{person}/pin", body, 422)["detail"]
    viewer("put", f"{person}/pin", {"pin": "4711"}, 403)
    assert not call("delete", f"{person}/pin")["has_pin"]
    lost_doors = call("get", f"{person}/doors-needing-face")
    assert lost_doors == [{"door": "front", "reason": "it takes no cards"}]

    assert "not online" in call("post", "/card-readings", {"door": "front"}, 409)["detail"]
    done = {"door": doors.get("front"), "state": "done", "expires": "2027-01-01T00:00Z"}
    reading = Command.objects.create(action="read_card", card="1:77", **done)
    assert call("get", f"/card-readings/{reading.pk}")["card"] == "1:77"
    viewer("get", f"/card-readings/{reading.pk}", status=403)
    assert "1:77" not in str(viewer("get", "/commands"))


def test_areas_the_muster_list_and_the_bell(caller):
    call, viewer, person = caller("administrator"), caller("viewer"), add_person()
    call("post", "/areas", {"name": "Ward 1/2"}, 201)
    assert call("patch", "/areas/Ward 1/2", {"anti_passback": "soft"}) == call("get", "/areas")[0]
    sides = {"outer": None, "inner": "Ward 1/2"}
    assert call("put", "/doors/front/areas", sides) == viewer("get", "/doors/front/areas") == sides
    ingest.store([entry("front", person, 1), entry("front", None, 0, event="doorbell")])
    assert [ring["door"] for ring in viewer("get", "/rings")] == ["front"]
    (inside,) = viewer("get", "/muster")["people"]
    assert (inside["name"], inside["area"], inside["door"]) == ("member-1", "Ward 1/2", "front")
    viewer("post", "/muster/forgive", {"everyone": True}, 403)
    call("post", "/muster/sign-out", {}, 422)
    assert call("post", "/muster/forgive", {"person": str(person.id)}) == {"count": 1}
    assert call("post", "/muster/sign-out", {"area": "ward 1/2"}) == {"count": 1}
    assert call("get", "/muster")["people"] == []
    call("delete", "/areas/Ward 1/2", status=422)
    call("put", "/doors/front/areas", {"inner": None})
    call("delete", "/areas/Ward 1/2", status=204)
