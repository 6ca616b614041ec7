"""The daemon as a reader on a panel, and as the panel of a card reader, against libosdp."""

import pytest

pytest.importorskip("osdp")

import osdp

from door.test_osdp import CARD, KEY, OTHER, Bench, flash
from facelatch.daemon.ipc import Look
from facelatch.door.machine import CARD_WAIT_S
from running_door import WIRING
from waiting import eventually


@pytest.fixture
def bench(members, later, facelatch):
    facelatch("people", "set", "member-1", "--card", "1:1")
    bench = Bench(members.folder, later)
    bench.keeper.save(KEY)
    bench.section = f'[osdp]\nport = "{bench.cable.path}"\n'
    return bench


def until_heard(attempt, heard):
    """A secure channel takes a while to come up, and a busy machine may make a try too late."""

    def once():
        attempt()
        try:
            return eventually(heard, 3)
        except AssertionError:
            return None

    return eventually(once)


def test_as_a_reader_the_decision_is_the_panel_s(start, bench):
    door, panel = start(bench.section + 'role = "reader"'), bench.site_panel()
    visits = []
    for colour, granted in [(osdp.LEDColor.Green, True), (osdp.LEDColor.Red, False)]:
        card = until_heard(
            lambda: visits.append(door.begin_visit("member-1")),
            lambda: panel.get_event(0, timeout=0.1),
        )
        assert (card, door.events()[-1]) == (CARD, "card_presented")
        panel.submit_command(0, flash(colour))
        visits[-1].result(60)
        decision = door.decisions()[-1]
        assert (decision.granted, decision.reason[:9]) == (granted, "the panel")
    assert "no card number" in door.visit("member-2").reason


def test_a_card_alone_opens_during_a_pause_and_needs_no_face(start, bench, facelatch):
    facelatch("people", "remove", "member-1", "--face-only", "--yes")
    door = start(WIRING + bench.section + 'role = "panel"\n[rules]\nmode = "face-or-card"')
    reader = bench.card_reader()
    for _ in range(5):
        door.visit()
    [unknown] = until_heard(lambda: reader.submit_event(OTHER), lambda: door.decisions()[5:6])
    assert (unknown.granted, unknown.reason, door.relay) == (False, "unknown card 1:2", [False])
    until_heard(lambda: reader.submit_event(CARD), lambda: door.relay[-1])
    decision = door.decisions()[-1]
    assert (decision.person, decision.method, door.status.alarms.keys()) == (
        "member-1",
        "card",
        {"paused"},
    )


def test_at_a_card_and_face_door_the_face_must_be_the_card_holder_s(start, bench):
    door = start(WIRING + bench.section + 'role = "panel"\n[rules]\nmode = "card-and-face"')
    reader = bench.card_reader()

    def show_card():
        door.camera.orders.clear()
        until_heard(
            lambda: reader.submit_event(CARD), lambda: Look(CARD_WAIT_S) in door.camera.orders
        )

    assert "needs a card" in door.visit("member-1").reason
    show_card()
    assert "not the card holder's" in door.visit("member-2").reason
    assert not door.visit("member-1").granted  # the card was good for one visit
    show_card()
    door.wait(CARD_WAIT_S)
    eventually(lambda: door.decisions()[-1].reason == "no face followed the card")
    assert door.relay == [False]
    show_card()
    decision = door.visit("member-1")
    assert (decision.granted, decision.method, door.relay) == (True, "card+face", [False, True])
