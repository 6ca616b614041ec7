"""The uplink against a real Mosquitto."""

import json
import signal
import socket
import subprocess
from contextlib import closing
from datetime import datetime, timezone

import jinja2
import pytest
import trustme

from broker import HOST, program
from facelatch.config import ConfigError, MqttSettings
from facelatch.link import outbox, session, uplink
from facelatch.link.journal import Journal
from facelatch.link.uplink import Uplink
from facelatch.messages.log import DecisionBody
from facelatch.messages.status import Status, Timings
from waiting import eventually

STATUS = Status(
    door="front",
    software="1",
    lock="released",
    contact="closed",
    mode="normal",
    camera="ok",
    clock="trusted",
    broker="connected",
    model="m",
    gallery_version=1,
    people=1,
    backlog=0,
    timings=Timings(),
    alarms={"tamper": "the enclosure is open"},
)


class Door:
    def __init__(self, home, later):
        self.journal = later.enter_context(closing(Journal.open(home, "front")))
        self._later = later

    def link(self, url, **settings):
        self.uplink = Uplink(
            MqttSettings(url=url, **settings), "front", self.journal, lambda: STATUS
        )
        self.uplink.start()
        self._later.callback(self.uplink.stop)
        assert self.uplink.tried.wait(60)
        return self.uplink

    def decide(self, person="member-1"):
        body = DecisionBody(outcome="match", person=person, reason="agreed", granted=True)
        self.uplink.announce(self.journal.append(body, datetime.now(timezone.utc)))

    def all_sent(self):
        eventually(lambda: self.journal.backlog == 0)


@pytest.fixture
def door(home, mosquitto, later, monkeypatch):
    monkeypatch.setattr(uplink, "RETRY_FIRST_S", 0.05)
    monkeypatch.setattr(uplink, "RETRY_MAX_S", 0.2)
    return Door(home, later)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_decision_goes_out_live_and_to_the_log_and_is_not_retained(door, mosquitto, version):
    early = mosquitto.start().listen()
    link = door.link(mosquitto.url, version=version)
    door.decide("Zoë 李")
    [decision] = eventually(lambda: early.on("log") and early.on("decision"))
    assert early.on("log") == [decision]
    assert (decision["v"], decision["door"], decision["person"]) == (1, "front", "Zoë 李")
    assert early.latest("availability") == {"v": 1, "state": "online"}
    link.stop()
    eventually(lambda: early.latest("availability")["state"] == "offline")

    late = mosquitto.listen("facelatch/#")
    eventually(lambda: late.on("status") and late.on("availability"))
    assert late.latest("availability")["state"] == "offline"
    assert len(late.messages) == 2


def test_a_backlog_goes_to_the_log_in_order_and_fires_nothing_live(door, mosquitto):
    """Hikvision-Addons 29, esp-rfid 402 and paho.mqtt.python 894."""
    listener = mosquitto.start().listen()
    link = door.link(mosquitto.url)
    for outage in range(2):
        mosquitto.stop()
        eventually(lambda: door.uplink.fault)
        for _ in range(25):
            door.decide("late")
        if outage:  # the door restarts too
            link.stop()
            link = door.link(mosquitto.url)
        mosquitto.start()
        door.all_sent()
    eventually(lambda: len(listener.log()) == 50)
    door.decide("live")
    eventually(lambda: len(listener.log()) == 51)
    assert [entry["seq"] for entry in listener.log()] == list(range(1, 52))
    assert [decision["person"] for decision in listener.on("decision")] == ["live"]
    assert link.fault is None


def test_a_broker_that_falls_silent_raises_an_alarm_and_loses_nothing(door, mosquitto, monkeypatch):
    listener = mosquitto.start().listen()
    link = door.link(mosquitto.url)
    mosquitto.process.send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as impatient:
            impatient.setattr(session, "ANSWER_WAIT_S", 0.5)
            door.decide()
            eventually(lambda: link.fault)
        assert door.journal.backlog == 1
    finally:
        mosquitto.process.send_signal(signal.SIGCONT)
    door.all_sent()
    eventually(listener.log)


def test_an_entry_that_the_broker_s_acl_denies_stays_unsent(door, mosquitto, monkeypatch):
    monkeypatch.setattr(outbox, "REFUSED_WAIT_S", 0.1)
    acl = mosquitto.folder / "acl"
    acl.write_text("topic write facelatch/front/status\ntopic write facelatch/front/availability")
    mosquitto.guard(allow_anonymous="true", acl_file=acl)
    listener = mosquitto.start().listen()
    link = door.link(f"mqtt://{HOST}:{mosquitto.guarded_port}")
    for _ in range(3):
        door.decide()
    eventually(lambda: "facelatch/front/log: Not authorized" in (link.fault or ""))
    assert door.journal.backlog == 3

    acl.write_text("topic write facelatch/front/#")  # and still not Home Assistant's
    mosquitto.process.send_signal(signal.SIGHUP)
    eventually(lambda: len(listener.log()) == 3)
    assert [entry["seq"] for entry in listener.log()] == [1, 2, 3]


@pytest.fixture
def tls(mosquitto):
    """Files for a broker and a door under one authority, and the broker's settings for them."""
    folder, authority = mosquitto.folder, trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    for file, name in (("broker.pem", HOST), ("door.pem", "front.example")):
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(folder / file)
    broker = folder / "broker.pem"
    return {"cafile": folder / "ca.pem", "certfile": broker, "keyfile": broker}


def test_tls_with_a_password(door, mosquitto, tls):
    folder, port = mosquitto.folder, mosquitto.guarded_port
    users = [program("mosquitto_passwd"), "-c", "-b", folder / "users", "front", "pässword 1"]
    subprocess.run(users, check=True)
    (folder / "password").write_text("pässword 1\r\n", "utf-8-sig", newline="")
    mosquitto.guard(**tls, password_file=folder / "users")
    mosquitto.start()
    good = {"ca_file": folder / "ca.pem", "username": "front", "password_file": folder / "password"}

    for url, changes, said in [
        (f"mqtts://{HOST}:{port}", {"username": "back"}, "Not authorized"),
        (f"mqtts://{HOST}:{port}", {"ca_file": folder / "other-ca.pem"}, "verify failed"),
        (f"mqtts://localhost:{port}", {}, "mismatch"),
    ]:
        link = door.link(url, **good | changes)
        assert said in link.fault
        link.stop()
    door.link(f"mqtts://{HOST}:{port}", **good)
    door.decide()
    door.all_sent()


def test_tls_with_a_client_certificate(door, mosquitto, tls):
    mosquitto.guard(**tls, require_certificate="true", allow_anonymous="true")
    mosquitto.start()
    url, authority = f"mqtts://{HOST}:{mosquitto.guarded_port}", tls["cafile"]
    link = door.link(url, ca_file=authority)
    assert not link.connected
    link.stop()
    door.link(url, ca_file=authority, cert_file=mosquitto.folder / "door.pem")
    door.decide()
    door.all_sent()


@pytest.mark.parametrize("key", ["ca_file", "cert_file", "password_file"])
def test_credentials_that_are_not_there_are_refused_at_the_start(tmp_path, key):
    with pytest.raises(ConfigError, match=f"{key}|absent"):
        Uplink.check(
            MqttSettings(url=f"mqtts://{HOST}", username="u", **{key: tmp_path / "absent"})
        )


def test_a_broker_that_turns_down_mqtt_5_is_spoken_to_in_3_1_1(door):
    unacceptable_version, accepted = b"\x20\x02\x00\x01", b"\x20\x02\x00\x00"
    with socket.create_server((HOST, 0)) as server:
        server.settimeout(60)
        settings = MqttSettings(url=f"mqtt://{HOST}:{server.getsockname()[1]}")
        link = Uplink(settings, "front", door.journal, lambda: STATUS)
        link.start()
        for level, answer in [(b"MQTT\x05", unacceptable_version), (b"MQTT\x04", accepted)]:
            with server.accept()[0] as connection:
                assert level in connection.recv(1000)
                connection.sendall(answer)
                if answer == accepted:
                    assert b"facelatch/front/availability" in connection.recv(1000)
        link.stop()


def test_home_assistant_finds_the_door_again_after_its_own_restart(door, mosquitto):
    """nuki_hub 80."""
    listener = mosquitto.start().listen()
    door.link(mosquitto.url)
    door.decide()
    eventually(lambda: all(map(listener.on, ("config", "status", "decision"))))
    listener.client.publish("homeassistant/status", "online")
    eventually(lambda: len(listener.on("config")) == 2)

    def shown(entity):
        """As Home Assistant works it out."""
        value = listener.latest(entity["state_topic"].partition("/")[2])
        return jinja2.Template(entity["value_template"]).render(value_json=value)

    found = listener.latest("device/facelatch_front/config")
    states = {key: shown(entity) for key, entity in found["components"].items()}
    event = json.loads(states.pop("decision"))
    assert (event["event_type"], event["person"]) == ("granted", "member-1")
    assert event["event_type"] in found["components"]["decision"]["event_types"]
    assert {key for key, state in states.items() if state == "ON"} == {"lock", "tamper", "problem"}
    assert (states["door"], states["mode"]) == ("OFF", "normal")
    assert "command" not in json.dumps(found)
