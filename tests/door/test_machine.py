import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facelatch.door.lockdown import in_lockdown, remember_lockdown
from facelatch.door.machine import (
    EVENTS,
    CardShown,
    Contact,
    DoorState,
    ExitPressed,
    FailedVisit,
    Fire,
    Grant,
    HoldOpen,
    Lockdown,
    Schedule,
    Tamper,
    Tick,
    Timing,
    step,
)
from facelatch.home import Home

OPEN, SHUT = Contact(open=True), Contact(open=False)


class Door:
    def __init__(self, state=None, **timing):
        self.state, self.timing = state or DoorState(), Timing(**timing)

    def at(self, now_s, stimulus=None):
        self.state, events = step(self.state, stimulus or Tick(), now_s, self.timing)
        return events


@pytest.fixture
def door():
    door = Door()
    assert door.at(0, SHUT) == []
    return door


@pytest.mark.parametrize(("grant", "lasts_s"), [(Grant(), 5), (Grant(longer=True), 15)])
def test_a_grant_releases_for_its_time(door, grant, lasts_s):
    assert door.at(10, grant) == ["released"]
    assert door.at(10 + lasts_s - 0.1) == []
    assert door.at(10 + lasts_s) == ["locked"]


def test_closing_the_door_relocks_at_once_and_a_bounce_is_not_forcing(door):
    door.at(10, Grant())
    assert door.at(11, OPEN) == ["opened"]
    assert door.at(12, SHUT) == ["closed", "locked"]
    assert door.at(12.3, OPEN) == ["opened"]


def test_someone_admitted_as_the_door_swings_shut_keeps_their_release(door):
    door.at(10, Grant())
    door.at(11, OPEN)
    door.at(12, Grant())
    assert door.at(12.5, SHUT) == ["closed"]


def test_opening_a_locked_door_is_forcing_until_it_closes(door):
    assert door.at(10, OPEN) == ["opened", "forced_open"]
    assert "forced_open" in door.state.alarms
    assert door.at(11, SHUT) == ["closed", "forced_open_cleared"]


def test_a_door_with_a_free_handle_can_do_without_that_alarm():
    door = Door(forced_open_alarm=False)
    door.at(0, SHUT)
    assert door.at(10, OPEN) == ["opened"]


def test_a_door_found_open_at_start_was_not_forced_but_becomes_held():
    door = Door()
    assert door.at(100, OPEN) == []
    assert door.at(130) == ["held_open"]


def test_those_who_need_longer_have_longer_before_the_held_open_alarm(door):
    door.at(10, Grant(longer=True))
    door.at(12, OPEN)
    assert "held_open" not in door.at(54)
    assert door.at(55) == ["held_open"]
    assert door.at(56, SHUT) == ["closed", "held_open_cleared"]


def test_a_hold_survives_closing_and_the_held_open_time_runs_from_its_end(door):
    assert door.at(0, HoldOpen(600)) == ["hold_open", "released"]
    door.at(1, OPEN)
    assert door.at(2, SHUT) == ["closed"]
    door.at(3, OPEN)
    assert door.at(629) == ["hold_open_ended", "locked"]
    assert door.at(630) == ["held_open"]


def test_the_operator_ends_a_scheduled_hold_until_its_next_start(door):
    door.at(0, Schedule(True))
    assert door.at(1, HoldOpen(0)) == ["hold_open_ended", "locked"]
    assert door.at(2, Schedule(True)) == []
    door.at(3, Schedule(False))
    assert door.at(4, Schedule(True)) == ["hold_open", "released"]


def test_lockdown_cancels_grants_and_holds_but_not_exit(door):
    door.at(0, HoldOpen(600))
    door.at(1, Grant())
    assert door.at(2, Lockdown(True)) == ["lockdown", "hold_open_ended", "locked"]
    assert door.at(3, ExitPressed()) == ["exit", "released"]
    assert door.at(4, Lockdown(True)) == []
    assert door.at(9, Lockdown(False)) == ["lockdown_lifted", "locked"]


def test_lockdown_is_kept_over_a_restart(tmp_path):
    home = Home(tmp_path)
    assert not in_lockdown(home)
    remember_lockdown(home, True)
    door = Door(DoorState(lockdown=in_lockdown(Home(tmp_path))))
    assert door.at(0, Grant()) == []
    remember_lockdown(home, False)
    assert not in_lockdown(home)


def test_five_failures_in_a_minute_pause_faces_for_thirty_seconds(door):
    assert [door.at(now_s, FailedVisit()) for now_s in (0, 15, 30, 45, 61)] == [[]] * 5
    assert door.at(62, FailedVisit()) == ["paused"]
    assert [door.at(now_s, FailedVisit()) for now_s in range(80, 90)] == [[]] * 10
    assert door.at(92) == ["pause_ended"]
    assert [door.at(now_s, FailedVisit()) for now_s in range(93, 97)] == [[], [], [], ["paused"]]


@pytest.mark.parametrize(("now_s", "then"), [(15, Tick()), (1, FailedVisit()), (1, Grant())])
def test_a_shown_card_is_good_for_one_prompt_visit(door, now_s, then):
    door.at(0, CardShown("ann"))
    assert door.state.card_holder == "ann" and not door.state.released
    door.at(now_s, then)
    assert door.state.card_holder is None


flags = st.booleans()
harmless = st.one_of(
    st.sampled_from([Tick(), FailedVisit(), CardShown("ann"), Schedule(False), Fire(False)]),
    st.sampled_from([HoldOpen(0), HoldOpen(-5), HoldOpen(math.nan)]),
    *(st.builds(kind, flags) for kind in (Contact, Tamper, Lockdown)),
)
anything = st.one_of(
    harmless,
    st.just(ExitPressed()),
    st.builds(HoldOpen, st.integers(1, 100)),
    *(st.builds(kind, flags) for kind in (Grant, Contact, Fire, Schedule)),
)


def histories(stimuli):
    return st.lists(st.tuples(st.sampled_from([0, 0.5, 2, 7, 40]), stimuli), max_size=30)


def play(history):
    door, now_s = Door(), 0
    for wait_s, stimulus in history:
        now_s += wait_s
        events = door.at(now_s, stimulus)
        yield now_s, stimulus, door.state, events


@given(histories(harmless))
def test_nothing_else_ever_releases_the_lock(history):
    assert not any(state.released for _, _, state, _ in play(history))


@settings(max_examples=300)
@given(histories(anything))
def test_a_released_lock_always_has_a_current_cause_and_fire_and_exit_always_release(history):
    fire = lockdown = scheduled = False
    exit_s = entry_s = -1
    for now_s, stimulus, state, _ in play(history):
        if isinstance(stimulus, Fire):
            fire = stimulus.active
        elif isinstance(stimulus, Schedule):
            scheduled = stimulus.open
        elif isinstance(stimulus, Lockdown):
            lockdown = stimulus.active
        elif isinstance(stimulus, ExitPressed):
            exit_s = now_s + 5
        elif isinstance(stimulus, Grant):
            entry_s = max(entry_s, now_s + (15 if stimulus.longer else 5))
        elif isinstance(stimulus, HoldOpen) and stimulus.seconds > 0:
            entry_s = max(entry_s, now_s + stimulus.seconds)
        if lockdown:
            entry_s = -1
        if fire or isinstance(stimulus, ExitPressed):
            assert state.released
        elif state.released:
            assert now_s < max(exit_s, entry_s) or (scheduled and not lockdown)


@given(histories(anything))
def test_the_events_alone_tell_the_state_of_lock_and_alarms(history):
    told = dict.fromkeys(["released", "forced_open", "held_open", "fire", "tamper"], False)
    for _, _, state, events in play(history):
        assert set(events) <= set(EVENTS)
        for flag in told:
            told[flag] |= flag in events
            told[flag] &= ("locked" if flag == "released" else f"{flag}_cleared") not in events
        assert told == {flag: getattr(state, flag) for flag in told}
        assert not (state.fire and state.held_open)


@given(histories(anything))
def test_how_often_the_loop_turns_changes_nothing(history):
    ticking = [each for s, what in history for each in ((s / 2, Tick()), (s / 2, what))]
    sparse = [(state.released, state.alarms) for _, _, state, _ in play(history)]
    dense = [(state.released, state.alarms) for _, _, state, _ in play(ticking)]
    assert sparse == dense[1::2]
