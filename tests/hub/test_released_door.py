"""A door of the last release, from the history, at this hub."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from hub_rig import ADMIN, add_person  # isort: skip (it boots Django)

from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.credentials import credentials
from facelatch_hub.doors import doors
from facelatch_hub.models import Person
from facelatch_hub.people import people, retention
from releases import LAST, unpack
from waiting import eventually

DOOR = """
import sys
from pathlib import Path
from bare_door import BareDoor
from facelatch.fleet import hub_client
from facelatch.fleet.joining import join
from facelatch.home import Home
from facelatch.messages.upkeep import Invitation

hub_client.HEARTBEAT_S, hub_client.LOOK_S, hub_client.NEWS_EVERY_S = 1.0, 0.05, 0.05
home = Home(Path(sys.argv[1]))
join(home, Invitation.model_validate_json(input()))
door = BareDoor(home.folder)
for question in sys.stdin:
    print(eval(question), flush=True)
door.close()
"""


@pytest.fixture
def ask(rig, tmp_path):
    """Returns what that expression is in the door's own process."""
    old = unpack(LAST, tmp_path / "release", "edge", "tests/bare_door.py")
    line = [sys.executable, "-c", DOOR, tmp_path / "door"]
    paths = os.environ | {"PYTHONPATH": f"{old}/edge:{old}/tests"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=paths, **pipes) as door, closing(door.stdin):

        def answer(question):
            print(question, file=door.stdin, flush=True)
            return door.stdout.readline().strip()

        print(doors.add(ADMIN, "front").model_dump_json(), file=door.stdin)
        assert answer("hub_client.__file__").startswith(str(old))
        yield answer


def test_it_takes_people_lockdowns_and_removals(rig, ask):
    names = "sorted(each.name for each in door.gallery.people() if each.access.enabled)"
    leaver, erased, disabled, loser = (add_person(each, card=f"1:{ord(each)}") for each in "abcd")
    rig.in_step()
    assert ask(names) == "['a', 'b', 'c', 'd']"
    set_lockdown(ADMIN, None, True)
    eventually(lambda: ask("door.status().mode") == "lockdown")
    people.leave(ADMIN, leaver.id), people.erase(ADMIN, erased.id)
    people.change(ADMIN, disabled.id, {"enabled": False})
    credentials.report_lost(ADMIN, loser.id, loser.card)
    rig.in_step()
    assert (ask(names), ask("door.gallery.find('d').access.cards")) == ("['d']", "()")


def test_it_gets_whole_days_that_admit_no_more_than_times_and_a_freeze_do(rig, ask):
    new = rig.door("lab")
    add_person("timed", valid_until="2090-03-09", until_time="09:30")
    frozen = add_person("frozen", frozen_from="2090-07-01", frozen_until="2090-07-31")
    rig.in_step("front", "lab")
    last_days = "[str(each.access.valid_until) for each in door.gallery.people()]"
    assert ask(last_days) == "['2090-06-30', '2090-03-08']"
    assert new.gallery.find("frozen").access.period == frozen.period
    Person.objects.filter(name="frozen").update(frozen_from="2020-01-01", frozen_until="2020-01-02")
    retention.enforce()
    rig.in_step("front", "lab")
    assert ask(last_days) == "['None', '2090-03-08']"
