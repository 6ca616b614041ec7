"""The bridge of docs/home-assistant.md, between two real Mosquittos."""

import re
import shutil
from contextlib import closing
from pathlib import Path

from broker import HOST, Mosquitto
from facelatch.link import homeassistant
from facelatch.messages.alert import ALERTS
from facelatch.messages.log import DecisionBody
from facelatch_hub.doors import doors
from facelatch_hub.sync.connection import Connection
from hub_rig import ADMIN
from waiting import eventually

PAGE = Path(__file__).resolve().parents[2] / "docs/home-assistant.md"


def test_home_assistant_hears_the_doors_through_its_own_broker_and_can_only_listen(
    new_rig, tmp_path
):
    rig = new_rig()
    (tmp_path / "home-assistant.pem").write_text(doors.add_listener(ADMIN, "home-assistant"))
    shutil.copy(rig.hub.home.authority, tmp_path / "facelatch-authority.pem")
    bridge = re.search("```ini\n(.*?)```", PAGE.read_text(), re.S)[1]
    bridge = bridge.replace("/etc/mosquitto/certs", str(tmp_path))
    bridge = bridge.replace("hub.example:8883", f"{HOST}:{rig.hub.mqtt.port}")
    door = rig.serve().door()

    def decide(reason):
        body = DecisionBody(outcome="unknown", granted=False, reason=reason)
        door.uplink.announce(door.journal.append(body, door.clock.wall()))

    with closing(Mosquitto(tmp_path / "theirs")) as theirs, closing(Connection(["status"])) as spy:
        # Whoever runs that broker may bridge more than the page says.
        theirs.more_config = f"{bridge}topic facelatch/side/# out 1\n"
        heard = theirs.start().listen()
        eventually(lambda: heard.on("config") and heard.on("status") and heard.on("availability"))
        assert heard.latest("config")["device"]["name"] == "Facelatch front"
        assert heard.latest("connected") == 1

        decide("live")
        spy.gather(0)
        spy.deliver(ALERTS, "{}")
        eventually(lambda: heard.on("decision") and heard.on("alerts"))

        announced = len(heard.on("config"))
        heard.client.publish("facelatch/side/status", "{}", qos=1)
        heard.client.publish("homeassistant/status", "online", qos=1)
        eventually(lambda: len(heard.on("config")) > announced)
        assert "side" not in [each.door for each in spy.gather(0.2)]

        theirs.stop()
        decide("while the bridge is down")
        eventually(lambda: not door.journal.backlog)
        announced = len(heard.on("config"))
        theirs.start()
        eventually(lambda: len(heard.on("config")) > announced)
        decide("live again")
        eventually(lambda: heard.latest("decision")["reason"] == "live again")
        assert [each["reason"] for each in heard.on("decision")] == ["live", "live again"]

        spy.close()
        rig.stop()
        eventually(lambda: heard.latest("connected") == 0)


def test_a_door_is_announced_even_if_its_invitation_ended_before_it_could_be(new_rig, monkeypatch):
    introduce, answers = homeassistant.introduce, []

    def refused_at_first(session, prefix, status, answered):
        if answers:
            introduce(session, prefix, status, answers.append)
        else:
            answers.append(False)
            answered(False)

    monkeypatch.setattr(homeassistant, "introduce", refused_at_first)
    new_rig().serve().door()
    eventually(lambda: answers[-1])
