"""What stands between a new face and a gallery, at a door and at the hub alike."""

from dataclasses import dataclass

from facelatch.face.enrolment import Enrolment
from facelatch.matching.claims import LOOK_ALIKE
from facelatch.recognizer import Recognizer


@dataclass(frozen=True)
class Resemblance:
    double: str | None  # someone else, for whom a door would take this face: it must be refused
    look_alike: str | None  # the double, or else someone who comes close
    matches_earlier: bool | None  # None for a first enrolment


def resemblance(recognizer: Recognizer, enrolment: Enrolment, person_id: str) -> Resemblance:
    """`recognizer` must know everyone."""
    claims = recognizer.resembling(enrolment, person_id)
    double = next((claim.person_id for claim in claims if claim.holds()), None)
    near = (claim.person_id for claim in claims if claim.score >= LOOK_ALIKE * claim.threshold)
    known = person_id in recognizer.index.templates
    earlier = bool(recognizer.same_person(enrolment, person_id)) if known else None
    return Resemblance(double, double or next(near, None), earlier)
