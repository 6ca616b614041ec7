"""The real daemon, with the SDK's software camera and fake pins, joined to a hub."""

import hashlib
from contextlib import closing
from unittest.mock import Mock

import pytest

from facelatch.capture.reader import read_capture
from facelatch.config import Config
from facelatch.daemon.controller import AccessController
from facelatch.demo import SAMPLES
from facelatch.door.readers import CardRead
from facelatch.fleet.models import bundle
from facelatch.model import Model
from facelatch_hub.access import groups, policy
from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.assignments.assignments import wake
from facelatch_hub.common.authorisation import changing
from facelatch_hub.credentials import enrolment
from facelatch_hub.doors import commands
from facelatch_hub.models import Command, Door, Event, ModelRelease, Site
from facelatch_hub.people import people
from hub_rig import ADMIN, OPERATOR, add_person, logged_in, names_at
from running_door import WIRING, RunningDoor
from samples import another_model
from software_camera import CameraRig
from waiting import eventually


def frames(kind, name):
    return list(read_capture(SAMPLES / kind / name))


@pytest.fixture
def camera(tmp_path):
    (tmp_path / "camera").mkdir()
    return CameraRig(tmp_path / "camera", frames("visits", "member-1")[0].lens)


def running(home, camera):
    config = home.config.read_text()
    config += "" if "[lock]" in config else WIRING
    door = RunningDoor(home, config, open_camera=camera.open)
    eventually(lambda: door.status.camera == "ok")
    return closing(door)


def decision_on(door, camera, name):
    """They leave once it is made."""
    before = len(door.decisions())
    camera.show(frames("visits", name))
    decision = eventually(lambda: door.decisions()[before:])[0]
    camera.leave()
    return decision


def test_enrolled_at_one_door_sent_to_another_and_commanded_from_the_hub(rig, camera, command):
    lab, home = rig.door("lab"), rig.joined_home("front", allow_unlock=True)
    groups.add(ADMIN, {"name": "Lab", "doors": ["lab"]})
    person = people.record_consent(OPERATOR, add_person("member-3", groups=["Lab"]).id)
    with running(home, camera) as door:
        rig.in_step()
        for end in (enrolment.cancel, people.erase_face, people.erase):
            other = people.record_consent(OPERATOR, add_person("other", groups=[]).id)
            scan = enrolment.start(OPERATOR, other.id, "front")
            eventually(lambda s=scan: enrolment.get(s.pk).hint == "stand before the camera")
            end(OPERATOR, scan.pk if end is enrolment.cancel else other.id)
            eventually(lambda s=scan: "cancelled" in commands.get(s.command_id).detail)

        session = enrolment.start(OPERATOR, person.id, "front")
        eventually(lambda: enrolment.get(session.pk).hint == "stand before the camera")
        camera.show(frames("enroll", "member-3"))
        eventually(lambda: enrolment.get(session.pk).state not in ("sitting", "taken"))
        camera.clear()
        assert lab.gallery.face_revisions() == {}
        enrolment.confirm(OPERATOR, session.pk)
        eventually(lab.gallery.face_revisions)
        assert (names_at(lab), door.status.people, door.relay) == (["member-3"], 0, [False])

        policy.change_settings(ADMIN, None, {"release_s": 0.1})
        rig.in_step()
        assert "Unlocked" in command("unlock", "front")
        eventually(lambda: door.relay == [False, True, False])

        command("lockdown", "on", "--all")
        eventually(lambda: door.status.mode == "lockdown")
        assert "in lockdown" in command("unlock", "front", ok=False)
        assert "lift it there" in command("lockdown", "off", door=home.folder, ok=False)
        command("lockdown", "on", door=home.folder)
        command("lockdown", "off", "--all")
        rig.in_step()
        assert door.status.mode == "lockdown"
        command("lockdown", "off", door=home.folder)
        assert "from its hub" in command("people", "add", "local", door=home.folder, ok=False)

        people.change(OPERATOR, person.id, {"groups": ["All doors"]})
        rig.in_step()
        rig.stop()
        assert decision_on(door, camera, "member-3").granted
        rig.serve()
        eventually(Event.objects.filter(result="granted", person=person).exists)


def test_a_model_is_switched_to_while_deciding_and_a_bad_one_is_not(rig, camera, tmp_path):
    add_person("member-1", "member-1"), add_person("member-2", "member-2")
    home, shipped = rig.joined_home("front"), Model.load().id
    with running(home, camera) as door:
        rig.in_step()
        # The hub checks a model before sending it, so this one is slipped past that.
        data = bundle(another_model(tmp_path / "bad", **{"encoder.onnx": b"no graph"}))
        digest = hashlib.sha256(data).hexdigest()
        with changing(ADMIN, ADMIN.role):
            bad = ModelRelease.objects.create(
                id="0" * 12, sha256=digest, size=len(data), bundle=data
            )
            Door.objects.update(model=bad)
            wake(Door.objects.all())
        [alert] = eventually(lambda: [a for a in rig.view().alerts if a.kind == "model"])
        assert f"{shipped} stays in use" in alert.detail
        assert decision_on(door, camera, "member-1").granted

        new = policy.roll_out(ADMIN, None, another_model(tmp_path / "good"))
        eventually(lambda: rig.view().report.status.model == new != shipped)
        assert decision_on(door, camera, "member-2").granted
        assert "camera_failed" not in door.events() and "model" not in door.status.alarms
        set_lockdown(ADMIN, None, True)
        rig.in_step()
    rig.stop()
    assert Site.objects.get().model_id == new
    with running(home, camera) as door:
        assert (door.status.model, door.status.mode) == (new, "lockdown")
        decision = decision_on(door, camera, "member-1")
        assert (decision.person, decision.granted) == ("member-1", False)


def test_a_card_that_may_open_another_door_is_not_published_whole():
    around = Mock()
    around.gallery.holder_of.return_value, around.clock.monotonic.return_value = None, 0
    controller = AccessController(Config(), around, in_fleet=True)
    controller.on_read(CardRead("123:45678")).result()
    assert around.journal_writer.write.call_args.args[0].reason == "unknown card ending in 78"


def test_a_walk_test_shows_the_head_and_each_margin_and_opens_nothing(rig, camera):
    add_person(face="member-1")
    console, address = logged_in("administrator"), "/doors/front/walk-test"
    with running(rig.joined_home("front"), camera) as door:
        rig.in_step()
        console.post(address)
        eventually(lambda: "No face." in console.get(address).text)
        camera.show(frames("visits", "member-1"))
        eventually(lambda: "Margin +" in console.get(address).text)
        shown = eventually(
            lambda: "Noise in a frame" in (text := console.get(address).text) and text
        )
        assert "<circle" in shown and "Face at 0." in shown and "member-1" not in shown
        camera.leave()
        camera.show(frames("visits", "stranger"))
        eventually(lambda: "Margin -" in console.get(address).text)
        console.post(address, {"stop": ""})
        eventually(lambda: ">Start<" in console.get(address).text)
        assert (door.decisions(), door.relay) == ([], [False])
        assert not Command.objects.exclude(outline="")
        camera.leave()  # whoever is there when it ends has had their turn
        assert decision_on(door, camera, "member-1").granted
