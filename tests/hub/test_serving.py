"""The hub as its installer sets it up: HTTPS, the first link, doctor, backups and a trial."""

import http.client
import json
import os
import socket
import ssl
import time
from contextlib import closing
from datetime import datetime, timedelta, timezone
from urllib.parse import urlsplit

import pytest
from cryptography import x509

from broker import HOST, free_port
from facelatch_hub import authority
from facelatch_hub.access import lockdown
from facelatch_hub.accounts import accounts
from facelatch_hub.backups import nightly
from facelatch_hub.doors import fleet
from facelatch_hub.errors import HubError
from facelatch_hub.home import write_file
from facelatch_hub.models import Door
from facelatch_hub.server import health, https, mosquitto
from hub_rig import ADMIN
from waiting import eventually


@pytest.fixture
def secure(new_rig):
    rig = new_rig(web={"port": free_port(), "hosts": [HOST], "own_certificate": True})
    rig.web_patches["facelatch_hub.server.web.RENEW_EVERY_S"] = 0.05
    return rig


def ask(rig, path, method="GET", timeout_s=60):
    """As a browser that trusts the hub's authority, and no other."""
    context = ssl.create_default_context(cadata=https.browsers_authority())
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    port = rig.hub.config.web.port
    with closing(http.client.HTTPSConnection(HOST, port, timeout=timeout_s, context=context)) as to:
        to.request(method, path)
        answer = to.getresponse()
        return answer.status, answer.read().decode()


def served(rig):
    pem = ssl.get_server_certificate((HOST, rig.hub.config.web.port))
    return x509.load_pem_x509_certificate(pem.encode())


def test_init_https_puts_the_console_on_the_network_and_plain_init_does_not(command, tmp_path):
    command("init", "--host", "Hub.Example", "--https")
    assert 'listen = "0.0.0.0"' in (tmp_path / "hub/hub.toml").read_text()
    assert "https://hub.example:8480/authority.crt" in (told := command("authority"))
    assert command("authority", "--out", "a.crt").splitlines()[1:] == told.splitlines()[1:]
    assert authority.fingerprints((tmp_path / "a.crt").read_text())["SHA-256"] in told
    command("init", "--host", "hub.example", "--home", "plain")
    assert "not the hub's own" in command("authority", "--home", "plain", ok=False)
    assert "not a name" in command("init", "--host", "a_b", "--https", "--home", "c", ok=False)


def test_the_first_link_opens_over_https_and_is_offered_until_it_is_used(secure, command):
    def invite():
        return command("accounts", "invite", "admin", "--role", "administrator", "--first")

    stale, link = (urlsplit(invite().split()[-1]) for _ in range(2))
    secure.serve(web=True)
    assert (link.scheme, link.port) == ("https", secure.hub.config.web.port)
    assert (ask(secure, stale.path)[0], ask(secure, link.path)[0]) == (410, 200)
    assert ask(secure, "/authority.crt") == (200, https.browsers_authority())
    secure.stop()
    accounts.set_password(ADMIN, "admin", "a long enough password")
    assert "welcome" not in invite()
    again = command("accounts", "invite", "admin", "--role", "administrator", ok=False)
    assert "already an account" in again


@pytest.mark.parametrize("other", ["bank.example", "127.0.0.2"])
def test_a_browser_that_trusts_the_authority_trusts_it_for_no_other_site(secure, tmp_path, other):
    def accepts(host):
        (path := tmp_path / "site.pem").write_text(
            secure.hub.keys.authority.console_identity([host])
        )
        server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.load_cert_chain(path)
        up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
        browser = ssl.create_default_context(cadata=https.browsers_authority())
        ends = browser.wrap_bio(down, up, server_hostname=host), server.wrap_bio(up, down, True)
        for end in ends:
            with pytest.raises(ssl.SSLWantReadError):
                end.do_handshake()
        ends[0].do_handshake()

    accepts(HOST)
    with pytest.raises(ssl.SSLCertVerificationError, match="subtree"):
        accepts(other)


def test_the_certificate_is_renewed_while_serving_and_no_silent_client_blocks_others(
    secure, monkeypatch
):
    first, hub = served(secure.serve(web=True)), secure.hub
    monkeypatch.setattr(authority, "VALID_DAYS", 30)  # in this process, and not the web server's
    write_file(hub.home.console_identity, hub.keys.authority.console_identity((HOST,)))
    eventually(lambda: served(secure).serial_number != first.serial_number)
    next_year = datetime.now(timezone.utc) + timedelta(365)
    eventually(lambda: served(secure).not_valid_after_utc > next_year)
    renewed = served(secure)
    assert (renewed.not_valid_after_utc - renewed.not_valid_before_utc).days <= 825
    address = HOST, secure.hub.config.web.port
    with socket.create_connection(address) as silent:
        assert ask(secure, "/log-in")[0] == 200
        silent.sendall(b"GET / HTTP/1.1\r\n\r\n")  # so it has not been waited out
        assert b"https://" in silent.recv(1000)


def test_doctor_names_what_is_down_and_a_hub_on_trial_takes_no_change(secure, command):
    def failed(since=None):
        return {each.check for each in health.examine(since) if each.state == "failed"}

    assert failed() == {"console", "broker", "worker"}
    (secure.hub.home.folder / "on-trial").touch()
    assert "being upgraded" in command("people", "add", "Example Person", ok=False)
    secure.serve(web=True)
    assert not failed() and failed(datetime.now(timezone.utc) + timedelta(1)) == {"worker"}
    assert ask(secure, "/lift-lockdown", "POST")[0] == 503
    # These get as far as the checks of any other day.
    assert [ask(secure, path, "POST")[0] for path in ("/log-in", "/lockdown")] == [403, 403]
    assert ask(secure, "/api/v1/lockdown", "PUT")[0] == 401
    assert "upgraded" in json.loads(ask(secure, "/api/v1/people", "POST")[1])["detail"]
    (secure.hub.home.folder / "on-trial").unlink()
    assert ask(secure, "/api/v1/people", "POST")[0] == 401


def test_a_hub_on_trial_takes_a_lockdown_and_keeps_its_notice_for_going_back(idle, command):
    command("add-door", "front")
    (marker := idle.hub.home.folder / "on-trial").touch()
    assert "Lockdown is on for 1 door" in command("lockdown", "on", "--all")
    assert "being upgraded" in command("lockdown", "off", "--all", ok=False)
    lockdown.adopt_notices(0)
    assert [notice.doors for notice in lockdown.notices().values()] == [None]
    marker.unlink()
    command("lockdown", "off", "--all")
    assert not lockdown.notices() and not Door.objects.get().lockdown


def test_nightly_backups_that_stop_raise_an_alert(new_rig, tmp_path, monkeypatch):
    rig = new_rig()
    monkeypatch.setattr(nightly, "NIGHTLY_FOLDER", tmp_path)
    monkeypatch.setattr(nightly, "SERVICE_HOME", rig.hub.home.folder)
    (newest := tmp_path / "hub-20270101T031500Z.backup").touch()
    assert nightly.overdue() is None
    os.utime(newest, (0, time.time() - 3 * 86_400))
    rig.serve()
    eventually(lambda: "backup" in {alert.kind for alert in fleet.open_alerts()})


def test_only_the_newest_backups_are_kept_and_a_failed_one_drops_none(idle, command, tmp_path):
    (folder := tmp_path / "nightly").mkdir()
    old = [f"hub-{year}0101T000000Z.backup" for year in (2024, 2025, 2100)]
    for name in (*old, "ours.backup", f".{old[0]}.1234abcd"):
        (folder / name).touch()
    (tmp_path / "short").write_text("x")
    command("backup", folder, "--keep", "2", "--passphrase-file", "short", ok=False)
    assert len(nightly.kept_in(folder)) == 3
    made = command("backup", folder, "--keep", "2").split()[-1].rstrip(".")
    assert {path.name for path in folder.iterdir()} == {made.split("/")[-1], old[2], "ours.backup"}
    assert "Restored" in command("restore", made, "--home", "new")


def test_a_broker_that_does_not_start_is_blamed_on_its_port_only_if_that_is_taken(
    idle, tmp_path, monkeypatch
):
    port = idle.hub.config.broker.as_doors_see_it().port
    monkeypatch.setattr(mosquitto, "STARTING_S", 60)
    with socket.create_server((HOST, port)), pytest.raises(HubError, match="already in use"):
        mosquitto.Mosquitto().start()
    (tmp_path / "usr.sbin.mosquitto").touch()
    monkeypatch.setattr(mosquitto, "APPARMOR", tmp_path)
    denied = mosquitto.Mosquitto()
    denied._command[-1] += ".unreadable"
    with pytest.raises(HubError, match="AppArmor"):
        denied.start()


def test_a_body_may_come_in_chunks_and_other_ports_are_not_bound_to_https(secure):
    token = {"Authorization": f"Bearer {accounts.add_token(ADMIN, 'hr', 'operator')}"}
    context = ssl.create_default_context(cadata=https.browsers_authority())
    port = secure.serve(web=True).hub.config.web.port
    with closing(http.client.HTTPSConnection(HOST, port, timeout=60, context=context)) as hub:
        for _ in range(2):  # on one connection
            hub.request("POST", "/api/v1/people/import", iter([b"Name\nmem", b"ber-1\n"]), token)
            answer = hub.getresponse()
            assert json.load(answer)["rows"][0]["name"] == "member-1"
        assert "Strict-Transport-Security" not in answer.headers
        for size, status in ((b"ffffff\r\n", 413), (b"no size\r\n", 400)):
            hub.request(
                "POST", "/api/v1/people/import", size, token | {"Transfer-Encoding": "chunked"}
            )
            answer = hub.getresponse()
            assert answer.status == status and "body" in json.load(answer)["detail"]
