"""Alerts and reports through a real mail server, with TLS and a log-in."""

import base64
import email
import email.policy
import json
import socketserver
import ssl
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from hub_rig import ADMIN  # isort: skip (it boots Django)

from django.utils import timezone

from broker import HOST, free_port
from facelatch_hub.alerts import alert_routing, alerts, notifier, transports
from facelatch_hub.doors import doors
from facelatch_hub.errors import HubError, Invalid
from facelatch_hub.models import Delivery, Recipient, ReportSchedule
from facelatch_hub.reports import schedules

GOOD, BAD = "guard@a.example", "gone@a.example"


class Server:
    def __init__(self):
        self.mail, self.refusals, self.spoilers = [], {}, set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 ok")

    async def handle_DATA(self, server, session, envelope):
        if self.spoilers & set(envelope.rcpt_tos):
            return "554 not for them"
        self.mail += [(to, envelope.content) for to in envelope.rcpt_tos]
        return "250 ok"

    async def auth_XOAUTH2(self, server, words):
        expected = b"user=hub\1auth=Bearer a-token\1\1"
        return AuthResult(success=base64.b64decode(words[1]) == expected, handled=False)

    def subjects(self, address):
        parsed = (
            email.message_from_bytes(raw, policy=email.policy.default)
            for to, raw in self.mail
            if to == address
        )
        return [each["Subject"].removeprefix("Facelatch: ") for each in parsed]


@pytest.fixture
def start(new_rig, tmp_path, monkeypatch, request):
    def start(trusted=True, password="a secret", **more):
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(HOST).configure_cert(tls)
        (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        monkeypatch.setattr(transports, "is_loopback", lambda _: False)
        (tmp_path / "password").write_text(f"{password}\n")

        def check(*given):
            return AuthResult(success=tuple(given[-1]) == (b"hub", b"a secret"), handled=False)

        strict = {"require_starttls": True, "auth_required": True, "enable_SMTPUTF8": False}
        server, port = Server(), free_port()
        running = Controller(
            server, HOST, port, ready_timeout=60, tls_context=tls, authenticator=check, **strict
        )
        running.start()
        request.addfinalizer(running.stop)
        log_in = {"username": "hub", "password_file": str(tmp_path / "password")}
        email = {"host": HOST, "port": port, "sender": "hub@a.example", "to": [GOOD]}
        new_rig(alerts={"email": email | log_in | more})
        doors.add(ADMIN, "front")
        return server

    return start


def sound(*kinds):
    alerts.settle({(doors.get("front").pk, kind): "" for kind in kinds})
    notifier.turn()


def test_mail_goes_over_tls_with_a_password(start):
    server = start()
    assert alert_routing.send_test(ADMIN) == [GOOD] and len(server.subjects(GOOD)) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"trusted": False}, "certificate"), ({"password": "wrong"}, "the mail server answered 535")],
)
def test_a_false_server_or_a_wrong_password_is_named(start, fault, cause):
    server = start(**fault)
    with pytest.raises(HubError, match=cause):
        alert_routing.send_test(ADMIN)
    assert not server.mail


def test_mail_goes_with_an_oauth_token(start):
    asked = []

    class Tokens(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": "a-token"}).encode())

    with socketserver.TCPServer((HOST, 0), Tokens) as tokens:
        url = f"http://{HOST}:{tokens.server_address[1]}/token"
        server = start(password="the client's", token_url=url, client_id="an-id")
        threading.Thread(target=tokens.handle_request, daemon=True).start()
        alert_routing.send_test(ADMIN)
    assert server.mail and asked[0]["client_secret"] == ["the client's"]


@pytest.mark.parametrize("answer", ["451 later", "550 nobody", "421 goodbye", "at the end"])
def test_a_refused_address_fails_alone_is_named_and_gets_its_mail_later_in_order(start, answer):
    server = start()
    alert_routing.subscribe(ADMIN, BAD, ["critical"])
    if answer == "at the end":
        server.spoilers.add(BAD)
    else:
        server.refusals[BAD] = answer
    sound("fire"), sound()
    assert len(server.subjects(GOOD)) == 2 and not server.subjects(BAD)
    assert BAD in notifier.trouble() and GOOD not in notifier.trouble()
    server.refusals.clear(), server.spoilers.clear()
    Delivery.objects.update(due=timezone.now())
    notifier.turn()
    assert server.subjects(BAD) == server.subjects(GOOD) and notifier.trouble() is None


@pytest.mark.parametrize("address", ["guard@[example.org", "a:b@a.example", "ü@a.example"])
def test_a_stored_address_that_cannot_be_mailed_fails_alone_until_it_is_removed(start, address):
    server = start()
    Recipient.objects.create(address=address, severities=["critical"])
    sound("fire")
    assert server.subjects(GOOD) and address in notifier.trouble()
    alert_routing.subscribe(ADMIN, address, [])
    Delivery.objects.update(due=timezone.now())
    notifier.turn()
    assert notifier.trouble() is None
    if address.isascii():
        with pytest.raises(Invalid, match="not an email address"):
            alert_routing.subscribe(ADMIN, address, ["critical"])


@pytest.mark.parametrize("name", ["=?utf-8?q?a=0D=0ABcc:_x@a.example?=", "Büro " * 12 + "end"])
def test_a_report_keeps_its_name_as_text_and_is_tried_again_for_whoever_missed_it(
    start, name, monkeypatch
):
    server = start()
    server.refusals[BAD] = "451 later"
    kept = schedules.add(
        ADMIN, {"name": name, "report": "access", "every": "day", "to": [GOOD, BAD]}
    )

    def after(minutes):
        monkeypatch.setattr(timezone, "now", lambda: kept.due + timedelta(minutes=minutes))
        schedules.send_due()
        return server.subjects(GOOD), server.subjects(BAD)

    assert after(1) == after(20) == ([name], []) and BAD in ReportSchedule.objects.get().failure
    assert b"\nBcc" not in server.mail[0][1]
    server.refusals.clear()
    assert after(40) == after(60) == ([name], [name]) and not ReportSchedule.objects.get().failure
