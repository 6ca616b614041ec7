"""The absolute test. The ELM and SRC say who; only this says whether."""

from dataclasses import dataclass

from facelatch.face import picture
from facelatch.face.face import COVERED, MASKED, Face
from facelatch.face.sighting import TOO_FAR, TURNED
from facelatch.matching.calibration import Calibration, Evidence
from facelatch.matching.verdict import Candidate, MatchPath, Outcome, Verdict

# A match leads the runner-up by this, or the threshold if the ELM's choice is the only one scored.
MARGIN = 0.15
# Faces that score this share of the threshold look alike, and may yet be one person's.
LOOK_ALIKE = 0.8
# A shape speaks against a picture when it is no more alike than most strangers', and next to none
# of it is the mender's guess at what was covered.
_UNLIKE_SD, _PLAINLY_SEEN = 0.5, 0.05
_SOME_COVERED, _SOME_TURN_DEG, _NEAR_MM = 0.15, 25, 450

UNSURE = "not sure yet: look at the camera, with a relaxed face"


@dataclass(frozen=True)
class Claim:
    """That the probe is this person. `lacks_picture` is true if they have a picture, and the
    probe none to compare with it."""

    person_id: str
    evidence: Evidence
    threshold: float
    lacks_picture: bool

    @property
    def score(self) -> float:
        return self.evidence.score

    def holds(self) -> bool:
        return self.score >= self.threshold


def decide(face: Face, claims: list[Claim], calibration: Calibration, path: MatchPath) -> Verdict:
    """`claims` are in order, the best first."""
    best = claims[0]
    if best.lacks_picture:
        # Nobody could have been let in, unless someone without a picture was among them.
        had_a_chance = not all(claim.lacks_picture for claim in claims)
        problem = face.view.picture_problem or picture.MISSING
        return Verdict("retry", problem, path=path if had_a_chance else None)
    outcome, reason = _judge(face, best, claims[1:], calibration)
    person_id = best.person_id if outcome == "match" else None
    candidates = tuple(Candidate(claim.person_id, claim.score) for claim in claims)
    return Verdict(outcome, reason, person_id, best.score, path, candidates)


def _judge(
    face: Face, best: Claim, rivals: list[Claim], calibration: Calibration
) -> tuple[Outcome, str]:
    evidence, line = best.evidence, best.threshold * best.evidence.scale.floor
    if best.holds() and calibration.agrees(evidence):
        if rivals and best.score - rivals[0].score < MARGIN:
            return "unknown", "two enrolled people are about equally alike"
        return (
            "match",
            "the shape agrees" if evidence.picture is None else "shape and picture agree",
        )
    if face.seems_masked:
        return "retry", MASKED
    if (
        (evidence.picture or 0) >= line
        and evidence.shape < _UNLIKE_SD
        and face.covered < _PLAINLY_SEEN
    ):
        return "spoof", "the picture is of someone enrolled, but the shape is not theirs"
    if evidence.fused < LOOK_ALIKE * line and evidence.log_odds < 0:
        return "unknown", "nobody enrolled is alike enough"
    return "retry", _cue(face)


def _cue(face: Face) -> str:
    """What would most help the next look."""
    view = face.view
    if face.covered > _SOME_COVERED:
        return COVERED
    if view.turn_deg > _SOME_TURN_DEG:
        return TURNED
    return TOO_FAR if view.distance_mm > _NEAR_MM else UNSURE
