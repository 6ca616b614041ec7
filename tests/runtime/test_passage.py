"""The way out, anti-passback, tailgating and the bell, at a standalone door."""

from contextlib import closing

import pytest

from bench_door import BenchDoor
from facelatch.door.machine import RING_EVERY_S
from facelatch.door.tailgating import SETTLE_S


@pytest.fixture
def door_with(members, later, facelatch):
    facelatch("cards", "add", "member-1", "21:1")

    def start(more=""):
        members.config.write_text(f'[bench]\n[rules]\nmode = "face-or-card"\n{more}')
        return later.enter_context(closing(BenchDoor(members)))

    return start


def goes(door, direction="in"):
    decision = door.card("21:1", direction)
    if decision.granted:
        door.walk_through()
    return decision.granted


def test_the_way_out_yields_to_no_hours_and_no_lockdown(door_with, facelatch):
    door = door_with('anti_passback = "hard"')
    facelatch("people", "set", "member-1", "--valid-until", "2020-01-01")
    facelatch("lockdown", "on")
    assert not goes(door) and not door.card("21:9", "out").granted and door.releases == 0
    assert goes(door, "out") and goes(door, "out") and door.releases == 2
    assert door.decisions()[-1].direction == "out" and door.events("forced_open") == []
    facelatch("people", "set", "member-1", "--disable")
    assert not goes(door, "out")


def test_hard_anti_passback_ends_with_leaving_time_or_forgiveness(door_with, facelatch):
    door = door_with('anti_passback = "hard"\npassback_reset_s = 600')
    assert goes(door) and not goes(door)
    assert "anti-passback" in door.face("member-1").reason and door.releases == 1
    assert goes(door, "out") and goes(door) and not goes(door)
    door.wait(599)
    assert not goes(door)
    door.wait(1)
    assert goes(door) and not goes(door)
    facelatch("forgive", "member-2")
    assert not goes(door)
    for who in ("member-1", "--all"):
        facelatch("forgive", who)
        assert goes(door)
    assert door.events("passback") == []


@pytest.mark.parametrize(("mode", "noted"), [("off", 0), ("soft", 1)])
def test_soft_anti_passback_admits_and_says_so(door_with, mode, noted):
    door = door_with(f'anti_passback = "{mode}"')
    assert goes(door) and goes(door)
    assert len(door.events("passback")) == noted


def test_a_grant_for_which_the_door_never_opened_does_not_count(door_with):
    door = door_with('anti_passback = "hard"')
    assert door.card("21:1").granted and door.card("21:1").granted
    door.wait(10)
    assert len(door.events("grant_unused")) == 2
    assert goes(door)
    assert door.card("21:1", "out").granted  # and then they stay, and hand the card out
    door.wait(10)
    assert not goes(door)


STEPS = {
    "member": lambda door: door.face("member-1"),
    "member+1": lambda door: door.face("member-1", faces=2),
    "member+2": lambda door: door.face("member-1", faces=3),
    "colleague": lambda door: door.face("member-2"),
    "stranger": lambda door: door.face(),
    "card": lambda door: door.card("21:1"),
    "open": lambda door: door.work("open"),
    "close": lambda door: door.work("close"),
    "fire": lambda door: door.work("fire-on"),
    "calm": lambda door: door.work("fire-off"),
}


def test_tailgating_is_more_people_following_than_were_admitted(door_with):
    door = door_with()
    for story, followers in {
        "member open close": 0,
        "member+1 open close": 1,
        "member+2 open colleague close": 1,
        "member open stranger stranger close": 1,
        "member+1 open colleague close": 0,
        "member+1 open close colleague open close": 0,  # they waited their turn
        "member+1 open close stranger": 0,  # they are still outside
        "member+1": 0,  # nobody went in
        "stranger member open close": 0,
        "card stranger open close": 0,  # the card's holder has no face here
        "card stranger open stranger close": 1,
        "fire member+2 open close calm": 0,
    }.items():
        before = len(door.events("tailgating"))
        for step in story.split():
            STEPS[step](door)
        door.wait(60)
        door.wait(SETTLE_S)
        raised = [event.detail[0] for event in door.events("tailgating")[before:]]
        assert raised == [str(followers)] * bool(followers), story


@pytest.mark.parametrize("strangers_ring", [False, True])
def test_the_button_rings_and_a_stranger_may(door_with, strangers_ring):
    door = door_with(f"[door]\nstrangers_ring = {str(strangers_ring).lower()}")
    door.work("bell", "bell")
    assert len(door.events("doorbell")) == 1
    for name in ("member-1", None):
        door.wait(RING_EVERY_S)
        door.face(name)
    door.wait(0)
    assert len(door.events("doorbell")) == 1 + strangers_ring and door.releases == 1
