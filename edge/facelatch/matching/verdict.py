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
class Verdict:
    """`person_id` is set on a match alone. `candidates` never leave the machine."""

    outcome: Outcome
    reason: str
    person_id: str | None = None
    score: float | None = None
    path: MatchPath | None = None
    candidates: tuple[Candidate, ...] = ()
    faces: int = 0
    ms: float = 0.0
