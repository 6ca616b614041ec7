"""The hub's disk, files and clock. Whatever befalls it, the door goes on deciding."""

import json
import os
from contextlib import closing
from http.client import HTTPConnection

from django.db import connections

from campaigns.forks import command
from campaigns.starve.disk import damage, damaged, refusing_writes
from campaigns.starve.stage import Stage
from facelatch_hub.cli.main import main
from facelatch_hub.models import Delivery, Person
from facelatch_hub.sync import review
from hub_rig import ADMIN
from waiting import eventually

YEARS_S = 4 * 365 * 86_400


def hub_disk_full(stage: Stage) -> None:
    if stage.hub_disk.mounted:
        with stage.hub_disk.full(stage.hub, spare_bytes=2_000_000):
            stage.await_alert("disk")
    connections["default"].cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with stage.hub_disk.full(stage.hub):
        _refuses_changes(stage)
    _takes_changes(stage)


def hub_disk_turns_read_only(stage: Stage) -> None:
    with refusing_writes(stage.hub):
        _refuses_changes(stage)
    _takes_changes(stage)


def hub_key_damaged(stage: Stage) -> None:
    stage.hub.stop()
    with damaged(stage.site.home.folder / "hub.key"):
        _does_not_start(stage, "hub.key is damaged: put it back")
    stage.hub.start()


def hub_database_damaged(stage: Stage) -> None:
    os.environ["FACELATCH_PASSPHRASE"] = "a passphrase for the campaign"
    backup = stage.folder / "backup"
    assert _run(stage, "backup", backup)[0] == 0
    stage.hub.stop()
    connections.close_all()
    damage(stage.site.home.database, start=4096)
    _does_not_start(stage, "malformed")
    assert _run(stage, "restore", backup, "--replace")[0] == 0
    stage.hub.start()
    review.approve(ADMIN, eventually(lambda: review.pending().ready))
    stage.await_whole_log()


def hub_clock_jumps_ahead(stage: Stage) -> None:
    """Every face is then past its limit."""
    stage.hub.ask(stage.hub.move_clock, YEARS_S)
    stage.hub.ask(stage.hub.enforce_retention)
    stage.hub.ask(stage.hub.enforce_retention)
    stage.await_alert("clock")
    assert Person.objects.get(pk=stage.member).face_digest, "a face was erased with no warning"
    _door_goes_on(stage)
    stage.await_whole_log()
    stage.hub.ask(stage.hub.move_clock, 0)
    stage.hub.ask(stage.hub.enforce_retention)
    eventually(lambda: "clock" not in stage.site.alerts())


def hub_clock_jumps_back(stage: Stage) -> None:
    """What the hub noted before the jump now lies in its future."""
    stage.door.kill()
    stage.hub.ask(stage.hub.move_clock, -YEARS_S)
    Delivery.objects.create(transport="mqtt", message="{}")
    stage.await_alert("silent")
    eventually(lambda: not Delivery.objects.exists())
    stage.door.start()
    stage.await_alert("clock")
    _door_goes_on(stage)
    stage.hub.ask(stage.hub.move_clock, 0)
    eventually(lambda: "clock" not in stage.site.alerts())


def _refuses_changes(stage: Stage) -> None:
    """It still answers its doors, which takes no write, so they raise no alarm."""
    eventually(lambda: _add_person(stage) == 503)
    eventually(lambda: "facelatch_worker_up 0" in _request(stage, "GET", "/metrics")[1])
    _door_goes_on(stage)


def _takes_changes(stage: Stage) -> None:
    assert _add_person(stage) == 201
    stage.await_whole_log()


def _does_not_start(stage: Stage, words: str) -> None:
    status, printed = _run(stage, "serve", "--no-broker")
    assert (status, printed.count("\n")) == (2, 1) and words in printed, printed
    stage.await_alarm("hub", "does not answer")
    _door_goes_on(stage)


def _door_goes_on(stage: Stage) -> None:
    stage.door.await_service()
    assert stage.door.admits(stage.member)
    stage.door.ask(stage.door.try_ways_out)


def _run(stage: Stage, *words: object) -> tuple[int | None, str]:
    return command(main, "--home", stage.site.home.folder, *words, output=stage.folder / "printed")


def _add_person(stage: Stage) -> int:
    person = {"name": "Example Person", "groups": ["All doors"]}
    return _request(stage, "POST", "/api/v1/people", json.dumps(person))[0]


def _request(stage: Stage, method: str, path: str, body: str | None = None) -> tuple[int, str]:
    web = stage.site.rig.hub.config.web
    with closing(HTTPConnection(web.listen, web.port)) as http:
        http.request(method, path, body, {"Authorization": f"Bearer {stage.token}"})
        response = http.getresponse()
        return response.status, response.read().decode()


FAULTS = (
    hub_disk_full,
    hub_disk_turns_read_only,
    hub_key_damaged,
    hub_database_damaged,
    hub_clock_jumps_ahead,
    hub_clock_jumps_back,
)
