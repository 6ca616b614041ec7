"""Certificates and the broker."""

from campaigns.starve.disk import damaged
from campaigns.starve.stage import Stage
from facelatch.fleet.certificate import identity_file
from facelatch.fleet.joining import join
from facelatch_hub.doors import broker_files, doors
from facelatch_hub.models import Board
from hub_rig import ADMIN
from waiting import eventually


def broker_refuses_the_log(stage: Stage) -> None:
    acl = stage.site.home.broker_acl
    acl.write_text(acl.read_text().replace("topic write facelatch/front/log\n", ""))
    stage.site.broker.restart()
    _decides_alone(stage, "refuses facelatch/front/log")
    broker_files.write_acl()
    stage.site.broker.restart()
    stage.await_whole_log()


def broker_is_down(stage: Stage) -> None:
    stage.site.broker.kill()
    _decides_alone(stage, "refused")
    stage.await_alert("broker")
    stage.site.broker.start()
    stage.await_whole_log()


def broker_stalls(stage: Stage) -> None:
    stage.site.broker.stall(True)
    _decides_alone(stage, "broker")
    stage.await_alert("broker")
    stage.site.broker.stall(False)
    stage.await_whole_log()


def broker_certificate_expired(stage: Stage) -> None:
    """As after two years switched off. A hub that starts renews it before its broker does."""
    hub = stage.site.rig.hub
    stage.hub.stop()
    expired = hub.keys.authority.identity("broker", days=-1, hosts=(hub.mqtt.host, "localhost"))
    hub.home.broker_identity.write_text(expired)
    stage.site.broker.restart()
    _decides_alone(stage, "certificate has expired")
    stage.hub.start()
    eventually(lambda: hub.home.broker_identity.read_text() != expired)
    stage.site.broker.restart()


def door_certificate_damaged(stage: Stage) -> None:
    stage.door.stop()
    with damaged(identity_file(stage.door.home)):
        stage.door.start()
        _decides_alone(stage, "not a PEM certificate")


def door_certificate_expired(stage: Stage) -> None:
    """As after two years out of touch with the hub."""
    door, name = stage.door, Board.objects.get(retired=None).username
    door.stop()
    identity_file(door.home).write_text(stage.site.rig.hub.keys.authority.identity(name, days=-1))
    door.start()
    _decides_alone(stage, "broker")
    stage.await_alarm("certificate", "replace-door")
    stage.await_alert("silent")
    door.stop()
    join(door.home, doors.replace(ADMIN, "front"))
    stage.site.broker.restart()
    door.start()


def _decides_alone(stage: Stage, words: str) -> None:
    stage.door.await_service()
    assert stage.door.admits(stage.member)
    stage.await_alarm("broker", words)
    assert stage.door.admits(stage.member)


FAULTS = (
    broker_refuses_the_log,
    broker_is_down,
    broker_stalls,
    broker_certificate_expired,
    door_certificate_damaged,
    door_certificate_expired,
)
