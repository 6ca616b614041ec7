"""A verdict, with a name put to it. `identify` and the door both tell it this way."""

import math
from dataclasses import dataclass
from typing import Any

from facelatch.gallery.person import Person
from facelatch.gallery.store import Gallery
from facelatch.matching.verdict import Verdict
from facelatch.messages.log import Conditions, Finding


@dataclass(frozen=True)
class StampedVerdict(Verdict):
    """One from the door's recogniser, which may be behind: it names what it was reached with."""

    model_id: str = ""
    stranger_chance: float = 1.0
    face_revision: int | None = None  # of the person matched


def finding_of(verdict: Verdict, gallery: Gallery) -> tuple[Finding, Person | None]:
    """The gallery has the last word: someone erased during their visit is matched no more."""
    finding = unnamed(verdict)
    if verdict.outcome != "match":
        return finding, None
    person = gallery.get(verdict.person_id) if verdict.person_id else None
    if person is None or person.face is None:
        erased = {"outcome": "unknown", "reason": "the face was erased during the visit"}
        return finding.model_copy(update=erased), None
    stamped = isinstance(verdict, StampedVerdict) and verdict
    if stamped and stamped.face_revision != gallery.face_revision(person.id):
        replaced = {"outcome": "unknown", "reason": "the face has been enrolled anew"}
        return finding.model_copy(update=replaced), None
    return finding.model_copy(update={"person": person.name, "person_id": person.id}), person


def unnamed(verdict: Verdict) -> Finding:
    return Finding(
        outcome=verdict.outcome,
        reason=verdict.reason,
        score=None if verdict.score is None else round(verdict.score, 4),
        path=verdict.path,
        ms=round(verdict.ms, 2),
        conditions=_conditions(verdict),
    )


def _conditions(verdict: Verdict) -> Conditions | None:
    def rounded(value: float | None, digits: int) -> Any:
        return round(float(value), digits) if value is not None and math.isfinite(value) else None

    if (seen := verdict.conditions) is None:
        return None
    return Conditions(
        distance_mm=rounded(seen.distance_mm, -1),
        turn_deg=rounded(seen.turn_deg, 0),
        brightness=rounded(seen.brightness, 2),
        noise_mm=rounded(seen.noise_mm, 2),
        frames=seen.frames,
    )
