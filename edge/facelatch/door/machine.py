"""The door's state machine. Pure: time is passed in, as monotonic seconds.

    door = DoorState(lockdown=remembered)
    door, events = step(door, stimulus, clock.monotonic(), timing)   # Tick() when nothing happens
    lock.set(door.released)

Fire outranks exit, exit outranks lockdown, and lockdown outranks grants and holds. An operator's
hold, or its cancellation, outranks the schedule.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from facelatch.door.settings import Settings

NEVER = -math.inf
FAILURE_LIMIT = 5
FAILURE_WINDOW_S = 60
PAUSE_S = 30
# A pause has room for so many visits. Each gets that share of one visit's chance for a stranger.
PAUSE_VISITS = 30
CARD_WAIT_S = 15  # for the face, at a card-and-face door
RING_EVERY_S = 10
LATCH_GRACE_S = 1  # a door pushed as it relocks, or bouncing off its frame, is not forced


class Timing(Settings):
    release_s: float = Field(5, ge=0.1, le=60)
    longer_release_s: float = Field(15, ge=0.1, le=120)
    """How long the door unlocks, and how long for someone with a longer release."""
    held_open_s: float = Field(30, ge=1, le=3600)
    """A door that stands open for longer raises `held_open`."""
    forced_open_alarm: bool = True
    """Switch it off where people leave by a handle that no input reports."""


@dataclass(frozen=True)
class Tick:
    """Nothing happened, but time has passed."""


@dataclass(frozen=True)
class Grant:
    longer: bool = False
    leaving: bool = False  # by the exit reader, which ranks with the exit button


@dataclass(frozen=True)
class FailedVisit:
    """A face was judged and not matched, or is not the card holder's."""


@dataclass(frozen=True)
class CardShown:
    """A good card at a card-and-face door. It is good for one visit, within `CARD_WAIT_S`."""

    person_id: str


@dataclass(frozen=True)
class ExitPressed:
    pass


@dataclass(frozen=True)
class Ring:
    """The bell button, or a stranger at a door that rings for them."""


@dataclass(frozen=True)
class Contact:
    open: bool


@dataclass(frozen=True)
class Fire:
    active: bool


@dataclass(frozen=True)
class Tamper:
    active: bool


@dataclass(frozen=True)
class Lockdown:
    active: bool


@dataclass(frozen=True)
class HoldOpen:
    """Release for this long. Zero ends a hold, and the rest of a scheduled one."""

    seconds: float


@dataclass(frozen=True)
class Schedule:
    """Whether the hold-open hours apply. It may be repeated at will."""

    open: bool


Stimulus = (
    Tick
    | Grant
    | FailedVisit
    | CardShown
    | ExitPressed
    | Ring
    | Contact
    | Fire
    | Tamper
    | Lockdown
    | HoldOpen
    | Schedule
)

DoorMode = Literal["fire", "lockdown", "hold_open", "normal"]


@dataclass(frozen=True)
class DoorState:
    """The door as of `now_s`. A new one is locked."""

    now_s: float = NEVER
    lockdown: bool = False
    fire: bool = False
    tamper: bool = False
    open: bool | None = None  # None with no door contact, or before its first reading
    forced_open: bool = False
    card_holder: str | None = None
    openings: int = 0

    grant_until_s: float = NEVER
    exit_until_s: float = NEVER
    hold_until_s: float = NEVER
    scheduled: bool = False
    schedule_cancelled: bool = False
    passing: bool = False  # the door has opened since the latest grant or exit
    may_open_until_s: float = NEVER
    close_by_s: float = NEVER
    card_until_s: float = NEVER
    failures_s: tuple[float, ...] = ()
    paused_until_s: float = NEVER
    rang_s: float = NEVER

    @property
    def holding(self) -> bool:
        by_schedule = self.scheduled and not self.schedule_cancelled
        return not self.lockdown and (by_schedule or self.now_s < self.hold_until_s)

    @property
    def released(self) -> bool:
        return self.fire or self.holding or self.now_s < max(self.grant_until_s, self.exit_until_s)

    @property
    def held_open(self) -> bool:
        return bool(self.open) and self.now_s >= self.close_by_s

    @property
    def paused(self) -> bool:
        return self.now_s < self.paused_until_s

    @property
    def mode(self) -> DoorMode:
        if self.fire:
            return "fire"
        if self.lockdown:
            return "lockdown"
        return "hold_open" if self.holding else "normal"

    @property
    def alarms(self) -> dict[str, str]:
        """The alarms in force: name, and what it means."""
        return {name: meaning for name, meaning in _ALARMS.items() if getattr(self, name)}


_ALARMS = {
    "fire": "the fire input has released the lock",
    "tamper": "the enclosure is open",
    "forced_open": "the door was opened while locked",
    "held_open": "the door has been open for too long",
    "paused": "only a clear face is let in, after repeated failures",
}

# What is reported when each of the state's flags rises and falls. Causes come before effects.
_EVENTS = {
    "fire": ("fire", "fire_cleared"),
    "tamper": ("tamper", "tamper_cleared"),
    "lockdown": ("lockdown", "lockdown_lifted"),
    "holding": ("hold_open", "hold_open_ended"),
    "open": ("opened", "closed"),
    "forced_open": ("forced_open", "forced_open_cleared"),
    "held_open": ("held_open", "held_open_cleared"),
    "released": ("released", "locked"),
    "paused": ("paused", "pause_ended"),
}
EVENTS = ("exit", "doorbell", *(name for pair in _EVENTS.values() for name in pair))


def step(
    before: DoorState, stimulus: Stimulus, now_s: float, timing: Timing
) -> tuple[DoorState, list[str]]:
    """The state after `stimulus`, and the names (from `EVENTS`) of what should be journalled."""
    after = _react(_advance(before, now_s, timing), stimulus, timing)
    events = ["exit"] if isinstance(stimulus, ExitPressed) else []
    if after.rang_s != before.rang_s:
        events.append("doorbell")
    for flag, (rise, fall) in _EVENTS.items():
        was, has_become = getattr(before, flag), getattr(after, flag)
        if was is not None and was != has_become:
            events.append(rise if has_become else fall)
    return after, events


def _advance(door: DoorState, now_s: float, timing: Timing) -> DoorState:
    """Let time pass. The deadlines that a release postpones run from its last moment."""
    free_until_s = min(now_s, math.inf if door.fire else _hold_end_s(door))
    released_until_s = max(free_until_s, min(now_s, max(door.grant_until_s, door.exit_until_s)))
    return replace(
        door,
        now_s=now_s,
        may_open_until_s=max(door.may_open_until_s, released_until_s + LATCH_GRACE_S),
        close_by_s=max(door.close_by_s, free_until_s + timing.held_open_s),
        card_holder=door.card_holder if now_s < door.card_until_s else None,
    )


def _hold_end_s(door: DoorState) -> float:
    by_schedule = door.scheduled and not door.schedule_cancelled and not door.lockdown
    return math.inf if by_schedule else door.hold_until_s


def _react(door: DoorState, stimulus: Stimulus, timing: Timing) -> DoorState:
    now_s = door.now_s
    match stimulus:
        case Grant(longer, leaving=True):
            release_s = max(timing.release_s, timing.longer_release_s if longer else 0)
            door = replace(door, exit_until_s=max(door.exit_until_s, now_s + release_s))
            return _new_passage(door, timing.held_open_s + (release_s if longer else 0))
        case Grant(longer) if not door.lockdown:
            release_s = max(timing.release_s, timing.longer_release_s if longer else 0)
            door = replace(door, grant_until_s=max(door.grant_until_s, now_s + release_s))
            extra_s = release_s if longer else 0
            return replace(_new_passage(door, timing.held_open_s + extra_s), card_holder=None)
        case ExitPressed():
            door = replace(door, exit_until_s=now_s + timing.release_s)
            return _new_passage(door, timing.held_open_s)
        case Ring() if now_s - door.rang_s >= RING_EVERY_S:
            return replace(door, rang_s=now_s)
        case FailedVisit():
            return _count_failure(replace(door, card_holder=None))
        case CardShown(person_id):
            return replace(door, card_holder=person_id, card_until_s=now_s + CARD_WAIT_S)
        case Contact(open=True) if not door.open:
            return _open(door, timing)
        case Contact(open=False) if door.open and door.passing:
            door = replace(door, grant_until_s=NEVER, exit_until_s=NEVER, passing=False)
            return replace(door, open=False, forced_open=False)
        case Contact(open=False):
            return replace(door, open=False, forced_open=False)
        case Fire(active):
            return replace(door, fire=active)
        case Tamper(active):
            return replace(door, tamper=active)
        case Lockdown(active=True):
            door = replace(door, grant_until_s=NEVER, hold_until_s=NEVER, card_holder=None)
            return replace(door, lockdown=True)
        case Lockdown(active=False):
            return replace(door, lockdown=False)
        case HoldOpen(seconds) if not seconds > 0:
            return replace(door, hold_until_s=NEVER, schedule_cancelled=door.scheduled)
        case HoldOpen(seconds) if not door.lockdown:
            return replace(door, hold_until_s=now_s + seconds)
        case Schedule(due):
            return replace(door, scheduled=due, schedule_cancelled=due and door.schedule_cancelled)
    return door


def _new_passage(door: DoorState, allowed_s: float) -> DoorState:
    """Someone admitted while the door swings shut behind another keeps their own release."""
    return replace(door, passing=False, close_by_s=max(door.close_by_s, door.now_s + allowed_s))


def _open(door: DoorState, timing: Timing) -> DoorState:
    # A door found open at the first reading was not seen to be forced.
    unexpected = door.open is False and door.now_s >= door.may_open_until_s
    return replace(
        door,
        open=True,
        openings=door.openings + 1,
        passing=True,
        forced_open=unexpected and timing.forced_open_alarm,
        close_by_s=max(door.close_by_s, door.now_s + timing.held_open_s),
    )


def _count_failure(door: DoorState) -> DoorState:
    if door.paused:  # they cannot prolong it, and together count as the first of the next five
        return replace(door, failures_s=(door.paused_until_s,))
    recent = (
        *(at_s for at_s in door.failures_s if door.now_s - at_s < FAILURE_WINDOW_S),
        door.now_s,
    )
    if len(recent) < FAILURE_LIMIT:
        return replace(door, failures_s=recent)
    return replace(door, failures_s=(), paused_until_s=door.now_s + PAUSE_S)
