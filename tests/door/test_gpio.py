import pytest
from pydantic import ValidationError

from facelatch.door.gpio import GpioError
from facelatch.door.inputs import Inputs, InputSettings
from facelatch.door.lock import LockSettings, RelayLock
from facelatch.door.machine import Contact, DoorState, ExitPressed, Fire
from facelatch.door.signals import PATTERNS, Signals, SignalSettings
from fakes import FakePins

CHIP = "test-chip"
RELAY = LockSettings(chip=CHIP, line=17, release_level="high")
INPUTS = InputSettings(
    chip=CHIP,
    contact={"line": 5, "active_level": "high"},
    exit={"line": 6, "active_level": "low"},
    fire={"line": 13, "active_level": "high"},
)
SIGNALS = SignalSettings(chip=CHIP, green=22, red=23, buzzer=24, on_level="high")


@pytest.fixture
def pins():
    return FakePins()


@pytest.mark.parametrize(("level", "locked"), [("high", False), ("low", True)])
def test_starting_and_stopping_never_pulse_the_relay(pins, level, locked):
    settings = LockSettings(chip=CHIP, line=17, release_level=level)
    for _ in range(3):
        RelayLock(settings, pins.claim).close()
    assert pins.history[17] == [locked]

    lock = RelayLock(settings, pins.claim)
    lock.set(True)
    lock.close()
    assert pins.history[17] == [locked, not locked, locked]


def test_a_restart_locks_a_line_that_a_crash_left_released(pins):
    RelayLock(RELAY, pins.claim).set(True)
    pins.claimed.clear()
    RelayLock(RELAY, pins.claim)
    assert pins.levels[17] is False


@pytest.mark.parametrize(
    ("section", "keys", "complaint"),
    [
        (LockSettings, {"line": 17}, "release_level"),
        (LockSettings, {"line": True, "release_level": "low"}, "line"),
        (
            LockSettings,
            {"line": 17, "release_level": "low", "release_s": float("nan")},
            "release_s",
        ),
        (InputSettings, {"exit": {"line": 6}}, "active_level"),
        (InputSettings, {}, "no line"),
        (SignalSettings, {"green": 1}, "on_level"),
        (SignalSettings, {"green": 1, "red": 1, "on_level": "high"}, "twice"),
    ],
)
def test_polarity_is_never_guessed_nor_a_slip_accepted(section, keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        section(chip=CHIP, **keys)


def test_a_busy_line_or_an_unknown_chip_is_named(pins):
    RelayLock(RELAY, pins.claim)
    with pytest.raises(GpioError, match=r"GPIO 17 of test-chip.*busy"):
        RelayLock(RELAY, pins.claim)
    with pytest.raises(GpioError, match=r"test-chip|permission"):
        RelayLock(RELAY)


def watch(inputs, pins, line, levels, start_s=1):
    """The stimuli of a line that takes each level for one 20 ms turn of the loop."""
    seen = []
    for turn, level in enumerate(levels):
        pins.levels[line] = level == "1"
        seen += inputs.poll(start_s + turn * 0.021)
    return seen


def test_a_first_reading_gives_levels_but_no_button_press(pins):
    pins.levels.update({5: False, 13: False})
    inputs = Inputs(INPUTS, pins.claim)
    assert watch(inputs, pins, 6, "00000") == [Contact(open=False), Fire(active=False)]
    assert watch(inputs, pins, 6, "1111" + "0" * 500, start_s=2) == [ExitPressed()]


def test_bounce_is_one_press_and_a_glitch_is_none(pins):
    pins.levels.update({5: False, 13: False})
    inputs = Inputs(INPUTS, pins.claim)
    watch(inputs, pins, 6, "1111", start_s=0)
    assert watch(inputs, pins, 6, "1101101111") == []
    assert watch(inputs, pins, 6, "0101000001010111", start_s=2) == [ExitPressed()]


def test_a_cut_wire_reads_as_door_open_and_fire_but_never_as_exit(pins):
    inputs = Inputs(INPUTS, pins.claim)
    assert inputs.read() == {"contact": True, "exit": False, "fire": True}


def outputs(signals, pins, **door):
    signals.update(DoorState(**door))
    return {name for name, line in SIGNALS.wired.items() if pins.levels[line]}


@pytest.mark.parametrize(
    ("cue", "lamps", "beeps"),
    [("granted", {"green"}, 1), ("denied", {"red"}, 4), ("retry", {"green", "red"}, 2)],
)
def test_each_cue_has_its_own_light_and_rhythm(pins, cue, lamps, beeps):
    signals = Signals(SIGNALS, pins.claim)
    signals.show(cue, 10)
    assert outputs(signals, pins, now_s=10) == {*lamps, "buzzer"}
    for turn in range(150):
        lit = outputs(signals, pins, now_s=10 + turn / 50)
    assert lit == set() and pins.history[24].count(True) == beeps == PATTERNS[cue].count


def test_between_cues_the_light_shows_the_door(pins):
    signals = Signals(SIGNALS, pins.claim)
    assert outputs(signals, pins, now_s=0, grant_until_s=5) == {"green"}
    assert outputs(signals, pins, now_s=0, lockdown=True) == {"red"}
    assert outputs(signals, pins, now_s=0, forced_open=True) == {"red", "buzzer"}
    signals.close()
    assert not any(pins.levels.values()) and not pins.claimed
