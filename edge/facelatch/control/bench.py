"""What `facelatch bench` asks of a simulated door. Any other door refuses it."""

from typing import Literal

from pydantic import AwareDatetime, Field

from facelatch.door.readers import Direction
from facelatch.door.signals import Cue
from facelatch.gallery.person import Record

MAX_ADVANCE_S = 10 * 366 * 24 * 3600

Input = Literal["open", "close", "exit", "bell", "fire-on", "fire-off", "tamper-on", "tamper-off"]


class Simulate(Record):
    """With no keys set, it only asks for the state."""

    v: Literal[1] = 1
    ask: Literal["simulate"] = "simulate"
    capture: str | None = None  # a path, or "" for nobody
    card: str | None = None
    direction: Direction = "in"
    keys: str = Field("", pattern="^[0-9*#]{0,40}$", repr=False)
    inputs: tuple[Input, ...] = Field((), max_length=10)
    advance_s: float = Field(0, ge=0, le=MAX_ADVANCE_S)


class BenchState(Record):
    time: AwareDatetime
    cue: Cue | None  # what a reader showed last
    cues: int  # how many there have been
