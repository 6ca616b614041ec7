"""What stands between a new face and a gallery, at a door and at the hub alike."""

from dataclasses import dataclass
from datetime import datetime

from facelatch.face.enrolment import Enrolment
from facelatch.matching.decide import LOOK_ALIKE
from facelatch.recognizer import Recognizer


@dataclass(frozen=True)
class Resemblance:
    double: str | None  # someone else, for whom a door would take this face: it must be refused
    look_alike: str | None  # the double, or else someone who comes close
    matches_earlier: bool | None  # None for a first enrolment


def consent_refusal(name: str, given_at: datetime | None, *, required: bool = True) -> str | None:
    """Why no face may be taken or stored yet. Only a door on its own may do without consent."""
    if required and given_at is None:
        return f"enrolment requires consent: record {name}'s before their face is taken"
    return None


def resemblance(recognizer: Recognizer, enrolment: Enrolment, person_id: str) -> Resemblance:
    """`recognizer` must know everyone."""
    claims = recognizer.resembling(enrolment, person_id)
    double = next((claim.person_id for claim in claims if claim.holds()), None)
    near = (claim.person_id for claim in claims if claim.score >= LOOK_ALIKE * claim.threshold)
    known = person_id in recognizer.templates
    earlier = bool(recognizer.same_person(enrolment, person_id)) if known else None
    return Resemblance(double, double or next(near, None), earlier)
