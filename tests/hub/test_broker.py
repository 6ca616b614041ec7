"""The hub's own Mosquitto: TLS, client certificates, ACLs; joining, replacing and revoking."""

import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest
import trustme
from django.utils import timezone
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from broker import HOST, Mosquitto, program
from facelatch.config import MqttSettings
from facelatch.fleet.certificate import identity_file, valid_until
from facelatch.home import Home
from facelatch.link.session import LinkDown, Session, tls_context
from facelatch.messages.log import EventBody
from facelatch_hub.doors import broker_files, doors
from facelatch_hub.home import write_file
from facelatch_hub.models import Board, Event
from facelatch_hub.sync import recorder
from hub_rig import ADMIN, Rig, add_person, names_at
from waiting import eventually


@pytest.fixture
def rig(new_rig):
    program("mosquitto")
    return new_rig().serve()


@contextmanager
def client(rig, identity):
    """Yields a way to publish, which says whether that was allowed, and the topics heard."""
    context = ssl.create_default_context(cafile=rig.hub.home.authority)
    context.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13
    context.load_cert_chain(identity)
    mqtt, heard, codes = (
        Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion(5)),
        [],
        {},
    )
    mqtt.tls_set_context(context)
    subscribed = threading.Event()
    mqtt.on_subscribe = lambda *_: subscribed.set()
    mqtt.on_message = lambda _client, _data, message: heard.append(message.topic)
    mqtt.on_publish = lambda _client, _data, mid, code, _p: codes.update({mid: [code]})
    mqtt.connect(HOST, rig.hub.mqtt.port)
    mqtt.subscribe("#", qos=1)
    mqtt.loop_start()

    def may_publish(topic):
        mid = mqtt.publish(topic, "{}", qos=1).mid
        return not eventually(lambda: codes.get(mid))[0].is_failure

    try:
        assert subscribed.wait(60)
        yield may_publish, heard
    finally:
        mqtt.disconnect()
        mqtt.loop_stop()


def served_certificate(rig):
    context = tls_context(rig.hub.mqtt)
    plain = socket.create_connection((HOST, rig.hub.mqtt.port))
    with context.wrap_socket(plain, server_hostname=HOST) as connection:
        return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True))


def test_a_door_reaches_only_its_own_topics_and_a_listener_only_reads(rig, tmp_path):
    (tmp_path / "listener.pem").write_text(doors.add_listener(ADMIN, "dashboard"))
    front, lab = rig.door("front"), rig.door("lab")
    own_messages = f"facelatch/front/to-door/{rig.view().door.board.id}"
    with (
        client(rig, identity_file(front.home)) as (front_may, front_heard),
        client(rig, tmp_path / "listener.pem") as (listener_may, listener_heard),
    ):
        assert front_may("facelatch/front/decision")
        for topic in ("facelatch/lab/decision", "facelatch/lab/to-hub", own_messages):
            assert not front_may(topic) and not listener_may(topic)
        assert not front_may("facelatch-hub/alerts")
        lab.note(EventBody(event="exit"))
        add_person()
        eventually(lambda: "facelatch/lab/log" in listener_heard and names_at(lab) and front_heard)
    assert set(front_heard) == {own_messages}
    assert not [topic for topic in listener_heard if "/to-" in topic]

    port = rig.hub.mqtt.port
    for settings in (
        MqttSettings(url=f"mqtt://{HOST}:{port}"),
        MqttSettings(url=f"mqtts://{HOST}:{port}", ca_file=rig.hub.home.authority),
    ):
        with closing(Session(settings, "front", "5")) as no_certificate, pytest.raises(LinkDown):
            no_certificate.open()


def test_a_used_invitation_publishes_nothing_that_a_listener_reads(rig, tmp_path):
    invitation = doors.add(ADMIN, "front")
    (tmp_path / "invited.pem").write_text(invitation.identity)
    door = rig.start(rig.joined_home("front", invitation))
    with client(rig, tmp_path / "invited.pem") as (may_publish, _):
        eventually(lambda: not may_publish("facelatch/front/decision"))
        assert not any(may_publish(f"facelatch/front/{leaf}") for leaf in broker_files.PUBLIC)
    door.note(EventBody(event="exit"))
    eventually(lambda: not door.journal.backlog and not door.uplink.fault)


def test_certificates_renew_themselves_at_the_door_the_hub_and_the_broker(rig):
    invitation, year = doors.add(ADMIN, "front"), timezone.now() + timedelta(365)
    door = rig.start(rig.joined_home("front", invitation))
    eventually(lambda: valid_until(identity_file(door.home).read_text()) > year)
    old_key = invitation.identity.partition("-----BEGIN PRIVATE")[2]
    assert valid_until(invitation.identity) < year
    assert old_key not in identity_file(door.home).read_text()

    door.close()
    rig.stop()
    home, authority = rig.hub.home, rig.hub.keys.authority
    home.identity.write_text(authority.identity("hub", days=-1))
    rig.serve()
    nearly_over = authority.identity("broker", days=30, hosts=(HOST, "localhost"))
    before = served_certificate(rig)
    write_file(home.broker_identity, nearly_over)
    renewed = eventually(lambda: (now := served_certificate(rig)) != before and now)
    assert valid_until(renewed) > year
    add_person()
    door = rig.start(door.home)
    eventually(lambda: names_at(door))


def test_a_replaced_board_is_shut_out_and_erases_itself_and_the_history_stays(rig, database):
    add_person(face="member-1")
    old, lab = rig.door("front"), rig.door("lab")
    old.note(EventBody(event="exit"))
    eventually(Event.objects.filter(what="exit").exists)
    old.close()
    new = rig.start(rig.joined_home("front", doors.replace(ADMIN, "front")))
    eventually(lambda: names_at(new))
    new.note(EventBody(event="exit"))
    eventually(lambda: Event.objects.filter(what="exit", door__name="front").count() == 2)

    old = rig.start(old.home)
    eventually(lambda: not names_at(old) and "revoked" in old.status().alarms.get("hub", ""))
    with client(rig, identity_file(old.home)) as (old_may, _):
        assert not old_may("facelatch/front/log")

    doors.revoke(ADMIN, "front")
    eventually(lambda: not names_at(new))
    add_person("member-2")
    eventually(lambda: names_at(lab) == ["member-1", "member-2"])
    assert (rig.view().connection, names_at(new)) == ("revoked", [])


def test_an_invitation_works_once_and_only_in_time(open_broker, new_rig, monkeypatch):
    rig, refused = new_rig(broker={"url": open_broker.url, "managed": False}).serve(), []
    monkeypatch.setattr(recorder, "refuse", lambda door, why: refused.append((door, str(why))))
    add_person()
    invitation, late = doors.add(ADMIN, "front"), doors.add(ADMIN, "lab")
    Board.objects.filter(pk=late.board).update(invited_until=timezone.now())
    first = rig.start(rig.joined_home("front", invitation))
    eventually(lambda: names_at(first))
    others = [rig.start(rig.joined_home(each.door, each)) for each in (invitation, late)]
    eventually(lambda: len({door for door, why in refused if "used or too old" in why}) == 2)
    assert [names_at(door) for door in others] == [[], []]
    eventually(lambda: [alert.kind for alert in rig.view("lab").alerts] == ["invitation"])


def test_a_site_s_own_broker_with_its_own_authority_and_passwords(tmp_path, command, request):
    authority, broker = trustme.CA(), Mosquitto(tmp_path / "broker")
    request.addfinalizer(broker.close)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    (tmp_path / "passwords").write_text("hub:secret\nfront:secret\n")
    (tmp_path / "password").write_text("secret\n")
    subprocess.run([program("mosquitto_passwd"), "-U", tmp_path / "passwords"], check=True)
    tls = dict.fromkeys(("certfile", "keyfile"), tmp_path / "tls.pem")
    broker.guard(**tls, password_file=tmp_path / "passwords")
    broker.start()

    url, login = f"mqtts://{HOST}:{broker.guarded_port}", ["--password-file", "password"]
    command("init", "--broker", url, "--ca-file", "ca.pem", "--username", "hub", *login)
    assert "takes passwords" in command("add-door", "front", ok=False)
    command("add-door", "front", "--username", "front", *login)
    command("join", "front.join", door=tmp_path / "door")
    rig = Rig(tmp_path)
    request.addfinalizer(rig.close)
    add_person()
    door = rig.serve().start(Home(tmp_path / "door"))
    eventually(lambda: names_at(door))


def test_the_broker_s_files_survive_a_home_with_spaces_and_being_deleted(tmp_path, request):
    program("mosquitto")
    rig = Rig.new(tmp_path / "a folder")
    request.addfinalizer(rig.close)
    before = broker_files.write_acl()
    shutil.rmtree(rig.hub.home.broker_config.parent)
    rig.serve()
    assert rig.hub.home.broker_acl.read_text() == before
