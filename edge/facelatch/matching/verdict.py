"""What the recogniser concludes about a visit."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["match", "unknown", "spoof", "retry", "no_face"]
MatchPath = Literal["elm", "src"]


@dataclass(frozen=True)
class Candidate:
    person_id: str
    score: float


@dataclass(frozen=True)
class Conditions:
    """How well the visitor was seen. None of it says who they are. `brightness` is the face's, from
    0 to 1 of the picture's range, and `noise_mm` the depth's after `frames` were fused."""

    distance_mm: float
    turn_deg: float
    brightness: float | None
    noise_mm: float | None
    frames: int


@dataclass(frozen=True)
class Verdict:
    """`person_id` is set on a match alone. `candidates` never leave the machine. A `clear` match
    has met a threshold that was raised for a door's pause."""

    outcome: Outcome
    reason: str
    person_id: str | None = None
    score: float | None = None
    path: MatchPath | None = None
    candidates: tuple[Candidate, ...] = ()
    faces: int = 0
    ms: float = 0.0
    conditions: Conditions | None = None
    clear: bool = False
