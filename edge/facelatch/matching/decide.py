"""The absolute test. The ELM and SRC say who; only this says whether."""

from facelatch.face.face import COVERED, Face
from facelatch.face.sighting import TOO_FAR
from facelatch.matching.calibration import Calibration, basis_of
from facelatch.matching.claims import CLEAR_LEAD, HOPELESS, Claim
from facelatch.matching.verdict import Candidate, MatchPath, Outcome, Verdict

MIN_LEAD = 0.15
# A match that passes its threshold by less than this share gets the network's opinion too.
_SURE_MARGIN = 0.2
# Beyond these, many members fail too, so a failure says little about the visitor.
_MAX_NOISE_MM, _MAX_FRAME_NOISE_MM, _MAX_COVERED = 0.62, 0.9, 0.22


def decide(face: Face, claims: list[Claim], calibration: Calibration, path: MatchPath) -> Verdict:
    best = claims[0]
    outcome, reason = _judge(face, best, claims[1:], calibration)
    person_id = best.person_id if outcome == "match" else None
    candidates = tuple(Candidate(claim.person_id, claim.score) for claim in claims)
    return Verdict(outcome, reason, person_id, best.score, path, candidates)


def is_sure(verdict: Verdict, best: Claim) -> bool:
    if verdict.outcome == "match":
        return best.score >= best.threshold * (1 + _SURE_MARGIN)
    return best.score < HOPELESS


def is_unrivalled(verdict: Verdict, claims: list[Claim]) -> bool:
    """A sure match, with no rival so close that fitting the probe to them could matter."""
    far_behind = all(rival.score < claims[0].score - CLEAR_LEAD for rival in claims[1:])
    return verdict.outcome == "match" and is_sure(verdict, claims[0]) and far_behind


def _judge(
    face: Face, best: Claim, rivals: list[Claim], calibration: Calibration
) -> tuple[Outcome, str]:
    shape, picture = calibration.alone(best.evidence)
    shape_agrees = shape >= calibration.least_shape
    if best.lacks_picture and shape_agrees:
        if face.view.kind:
            return "retry", f"the camera's picture is {face.view.kind}, unlike the enrolment's"
        return "retry", "the picture is missing, too dark or burnt out"
    if best.lacks_picture or not best.holds():
        if face.noise_mm > _MAX_NOISE_MM or face.frame_noise_mm > _MAX_FRAME_NOISE_MM:
            return "retry", TOO_FAR
        if face.covered > _MAX_COVERED:
            return "retry", COVERED
        return "unknown", "nobody enrolled is alike enough"
    if picture is not None and not shape_agrees:
        return "spoof", "the picture is of someone enrolled, but the shape is not theirs"
    if picture is not None and picture < calibration.least_picture[basis_of(best.evidence)]:
        return "unknown", "the shape is like someone's, but the picture is not"
    if rivals and best.score - rivals[0].score < MIN_LEAD:
        return "unknown", "two enrolled people are about equally alike"
    return "match", "the shape agrees" if picture is None else "shape and picture agree"
