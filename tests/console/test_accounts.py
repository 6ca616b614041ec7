"""Who gets in, and what each role may do."""

import re
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pyotp
import pytest

from console_site import furnish  # isort: skip (it boots Django)

from axes.models import AccessAttempt
from django.db import connection
from django.db.models import F
from django.test import Client, override_settings

from facelatch_hub.accounts import accounts
from facelatch_hub.credentials import credentials
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Account, AuditEntry, Person
from hub_rig import ADMIN, add_person

PASSWORD = "a few plain words"
PROXIED = {"web": {"behind_proxy": True, "hosts": ["hub.example"]}}
FOR_VIEWERS = {"doors", "ringing", "door", "people", "person", "removals", "groups", "events"}
FOR_VIEWERS |= {"export-events", "me", "reports", "muster", "second-factor"}
FOR_ADMINISTRATORS = {"add-door", "review", "joining", "door-settings", "replace", "revoke"}
FOR_ADMINISTRATORS |= {
    "add-group",
    "edit-group",
    "remove-group",
    "audit",
    "schedules",
    "stop-mailing",
}
FOR_ADMINISTRATORS |= {"door-rules", "edit-schedule"}
FOR_ADMINISTRATORS |= {"accounts", "add-account", "edit-account", "reset"}
PLAUSIBLE = {"name": "new", "username": "new", "role": "administrator", "door": "front"}


@pytest.fixture
def stranger(hub):
    with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
        yield Client(SERVER_NAME="localhost")


def everything_stored():
    return [line for line in connection.connection.iterdump() if "events_exported" not in line]


def stored():
    return [line for line in everything_stored() if "sqlite_sequence" not in line]


def seen(answer):
    return re.search(r'name="seen" value="(\w+)"', answer.text)[1]


def log_in(client, password=PASSWORD, name="reception", **more):
    return client.post("/log-in", {"username": name, "password": password, **more})


def test_every_address_keeps_to_its_role_and_a_viewer_changes_nothing(client_of, stranger):
    addresses, viewer, operator = furnish(), client_of("viewer"), client_of("operator")
    forged = client_of("administrator")
    forged.handler.enforce_csrf_checks = True
    before = stored()
    for name, address in addresses.items():
        for send in (stranger.get, stranger.post):
            assert send(address, follow=True).request["PATH_INFO"] == "/log-in", name
        assert forged.post(address, PLAUSIBLE).status_code == 403, name
        if name != "log-out":
            for answer in (viewer.get(address), viewer.post(address, PLAUSIBLE)):
                assert answer.status_code == (200 if name in FOR_VIEWERS else 403), name
        if name in FOR_ADMINISTRATORS or address.startswith("/site"):
            assert operator.post(address, PLAUSIBLE).status_code == 403, name
    assert stored() == before


def test_looking_changes_nothing_whoever_looks(client_of):
    addresses, client = furnish(), client_of("administrator")
    del addresses["export-person"]  # which is recorded
    before = stored()
    assert {client.get(address).status_code for address in addresses.values()} == {200, 302, 405}
    assert stored() == before


def test_a_new_hub_has_no_account_and_says_how_to_make_one(stranger):
    assert not Account.objects.exists()
    assert "facelatch-hub accounts add" in stranger.get("/log-in").text


def test_five_wrong_passwords_stop_even_the_right_one_for_five_minutes(stranger):
    accounts.add(ADMIN, "reception", "operator", PASSWORD)
    answers = [log_in(stranger, f"wrong {n}").status_code for n in range(6)]
    assert answers == [200] * 4 + [429] * 2
    assert "Wait five minutes" in log_in(stranger).text and stranger.get("/").status_code == 302
    assert "wrong 1" not in "".join(everything_stored())
    assert AuditEntry.objects.filter(action="log_in_failed").count() == 4
    assert AuditEntry.objects.filter(action="locked_out", actor="reception").count() == 1
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=5, seconds=1))
    assert log_in(stranger, next="https://elsewhere.example/").url == "/"
    assert stranger.get("/").status_code == 200
    stranger.post("/log-out")
    assert stranger.get("/").status_code == 302


def test_odd_log_ins_are_simply_wrong(stranger):
    for name in ("", "\0", "x" * 5000, "nobody"):
        assert log_in(stranger, name=name).status_code == 200
    assert not AuditEntry.objects.exists()


def test_a_one_time_link_works_once_and_a_reset_logs_them_out(client_of, stranger):
    def link_in(answer):
        return re.search(r"/welcome/[\w/-]+", answer.text)[0]

    manager = client_of("administrator")
    link = link_in(manager.post("/accounts/add", {"username": "reception", "role": "operator"}))
    assert stranger.get(link).status_code == 200 and stranger.get("/").status_code == 302
    assert stranger.post(link[:-1] + "x").status_code == 410
    assert stranger.post(link).status_code == 200 and stranger.get("/").status_code == 302
    assert "too short" in stranger.post(link, {"password": "short", "again": "short"}).text
    assert stranger.post(link, {"password": PASSWORD, "again": PASSWORD}).url == "/"
    assert Client(SERVER_NAME="localhost").post(link).status_code == 410

    other = {"current": "a guess", "password": PASSWORD * 2, "again": PASSWORD * 2}
    assert "not your password" in stranger.post("/me", other).text

    link = link_in(manager.post(f"/accounts/{accounts.get('reception').pk}/reset"))
    assert stranger.get("/").status_code == 302 and log_in(stranger).status_code == 200
    for active in (False, True):
        accounts.change(ADMIN, "reception", active=active)
        assert stranger.post(link).status_code == 410


def test_switching_an_account_off_ends_its_log_ins_and_outdates_an_open_form(client_of):
    manager, client = client_of("administrator"), client_of("viewer")
    accounts.set_password(ADMIN, "viewer", PASSWORD)
    log_in(client, name="viewer")
    address = f"/accounts/{accounts.get('viewer').pk}"
    opened = {"role": "viewer", "active": "on", "seen": seen(manager.get(address))}
    accounts.change(ADMIN, "viewer", active=False)
    assert "Someone else changed" in manager.post(address, opened).text
    manager.post(address, opened | {"seen": seen(manager.get(address))})
    assert accounts.get("viewer").is_active and client.get("/").status_code == 302


def test_logging_out_after_the_log_in_has_expired_leads_back_to_the_doors(stranger):
    assert stranger.post("/log-out").url == "/log-in"
    assert stranger.get("/log-out").url == "/"


def test_the_last_administrator_cannot_step_down(client_of):
    client = client_of("administrator")
    address = f"/accounts/{Account.objects.get().pk}"
    accounts.add(ADMIN, "yet-to-come", "administrator", None)
    for change in ({"role": "viewer", "active": "on"}, {"role": "administrator"}):
        answer = client.post(address, change | {"seen": seen(client.get(address))})
        assert "last administrator" in answer.text
    assert client.get("/accounts").status_code == 200


@pytest.mark.parametrize("hub", [PROXIED], indirect=True)
def test_behind_a_proxy_it_insists_on_https_and_passes_the_deployment_check(hub, stranger):
    assert stranger.get("/", HTTP_HOST="hub.example").url == "https://hub.example/"
    answer = stranger.get("/log-in", HTTP_HOST="hub.example", HTTP_X_FORWARDED_PROTO="https")
    assert answer.cookies["facelatch_csrf"]["secure"] and answer["Strict-Transport-Security"]
    assert "default-src 'self'" in answer["Content-Security-Policy"]
    assert stranger.get("/log-in", HTTP_HOST="other.example").status_code == 400
    command = [Path(sys.executable).with_name("facelatch-hub"), "check", "--deploy"]
    checked = subprocess.run([*command, "--home", hub.hub.home.folder], capture_output=True)
    assert checked.returncode == 0 and b"no issues (0 silenced)" in checked.stdout, checked


def test_a_viewer_cannot_find_a_cards_holder(client_of):
    add_person("member-1", card="12:345")
    for role, told in {"viewer": False, "operator": True}.items():
        client = client_of(role)
        assert ("member-1" in client.get("/people?q=012:00345").text) == told
        assert "member-1" not in client.get("/events?name=12:345").text


@override_settings(OTP_TOTP_THROTTLE_FACTOR=0)  # or a right code may come within a wrong one's wait
def test_a_second_factor_takes_each_code_once_and_wrong_ones_lock_out(stranger):
    accounts.add(ADMIN, "reception", "operator", PASSWORD)
    log_in(stranger)
    offer = stranger.get("/me/second-factor").text
    app = pyotp.TOTP(re.search(r"<code>(\w+)", offer)[1])
    typed = {"secret": app.secret, "current": PASSWORD, "code": (first := app.now())}
    assert (
        "<svg" in offer
        and "not the code" in stranger.post("/me/second-factor", typed | {"code": "é"}).text
    )
    codes = re.findall(r"(?:\w{4}-){4}\w{4}", stranger.post("/me/second-factor", typed).text)
    assert len(codes) == 10 and not any(
        each in "".join(stored()) for each in (app.secret, codes[0])
    )

    def gets_in(code):
        stranger.post("/log-out")
        return log_in(stranger, code=code).status_code == 302

    following = app.at(time.time() + 30)
    tries = ["", first, following, following, codes[0].upper(), codes[0]]
    assert list(map(gets_in, tries)) == [False, False, True, False, True, False]
    assert not any(map(gets_in, ["1", "2", "3", "4", codes[1]]))


def test_turning_the_second_factor_on_or_off_twice_never_does_the_opposite(stranger):
    account = accounts.add(ADMIN, "reception", "operator", PASSWORD)
    log_in(stranger)
    app = pyotp.TOTP(pyotp.random_base32())
    on = {"secret": app.secret, "current": PASSWORD, "code": app.now()}
    for sent, state in ((on, "on"), ({"current": PASSWORD}, "off")):
        stranger.post("/me/second-factor", sent)
        assert f"{state} already" in stranger.post("/me/second-factor", sent, follow=True).text
        assert bool(account.second_factor) == (state == "on")


def test_a_password_of_spaces_is_refused(hub):
    with pytest.raises(Invalid, match="spaces"):
        accounts.add(ADMIN, "reception", "operator", " " * 12)


def test_no_page_shows_an_auditor_a_card_number(client_of):
    addresses, client = furnish(), client_of("auditor")
    person = Person.objects.get()
    credentials.add_card(ADMIN, person.pk, "123:45678")
    credentials.add_card(ADMIN, person.pk, "123:45679")
    credentials.report_lost(ADMIN, person.pk, "123:45678")
    for name in (*FOR_VIEWERS, "audit"):
        assert b"123:4567" not in client.get(addresses[name]).getvalue(), name
