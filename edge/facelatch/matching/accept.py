"""The absolute test. The ELM and SRC say who; only this says whether."""

from collections.abc import Mapping
from dataclasses import dataclass

from facelatch.face.sighting import TOO_FAR
from facelatch.features.signature import Signature
from facelatch.features.template import Template
from facelatch.matching.calibration import Calibration, Channel
from facelatch.matching.compare import Likeness, compare
from facelatch.matching.index import Shortlist
from facelatch.matching.site import Site
from facelatch.matching.verdict import Candidate, Outcome, Verdict

MIN_LEAD = 0.15
# Above this much noise most members fail too, so a failure says nothing about the visitor.
_MAX_NOISE_MM = 0.6


@dataclass(frozen=True)
class Claim:
    """That the visitor is this person."""

    person_id: str
    likeness: Likeness
    score: float
    threshold: float
    lacks_picture: bool

    def holds(self) -> bool:
        return self.score >= self.threshold


@dataclass(frozen=True, eq=False)
class Acceptor:
    calibration: Calibration
    stranger_chance: float
    templates: Mapping[str, Template]
    site: Site

    def threshold(self, channel: Channel) -> float:
        scale, strangers = self.calibration.scale(channel), self.site.strangers.get(channel)
        return scale.threshold(len(self.templates), self.stranger_chance, strangers)

    def claim(self, visitor: Signature, person_id: str) -> Claim:
        template = self.templates[person_id]
        likeness = compare(visitor, template, self.site.whitening)
        if likeness.picture is None:
            score, threshold = self.calibration.shape.score(likeness.shape), self.threshold("shape")
            return Claim(person_id, likeness, score, threshold, template.has_picture)
        score = self.calibration.both.score(likeness.both)
        return Claim(person_id, likeness, score, self.threshold("both"), False)

    def accept(self, visitor: Signature, shortlist: Shortlist) -> Verdict:
        claims = [self.claim(visitor, person_id) for person_id in shortlist.people]
        if not claims:
            return Verdict("unknown", "nobody is enrolled")
        claims.sort(key=lambda claim: -claim.score)
        best = claims[0]
        outcome, reason = self._judge(visitor, best, claims[1:])
        return Verdict(
            outcome,
            reason,
            best.person_id if outcome == "match" else None,
            best.score,
            shortlist.path,
            tuple(Candidate(claim.person_id, claim.score) for claim in claims),
        )

    def _judge(self, visitor: Signature, best: Claim, rivals: list[Claim]) -> tuple[Outcome, str]:
        shape, picture = best.likeness.shape, best.likeness.picture
        shape_agrees = shape >= self.calibration.least_shape
        if best.lacks_picture and shape_agrees:
            if visitor.kind:
                return "retry", f"the camera's picture is {visitor.kind}, unlike the enrolment's"
            return "retry", "the picture is missing, too dark or burnt out"
        if best.lacks_picture or not best.holds():
            if visitor.noise_mm > _MAX_NOISE_MM:
                return "retry", TOO_FAR
            return "unknown", "nobody enrolled is alike enough"
        if picture is not None and not shape_agrees:
            return "spoof", "the picture is of someone enrolled, but the shape is not theirs"
        if picture is not None and picture < self.calibration.least_picture:
            return "unknown", "the shape is like someone's, but the picture is not"
        if rivals and best.score - rivals[0].score < MIN_LEAD:
            return "unknown", "two enrolled people are about equally alike"
        return "match", "the shape agrees" if picture is None else "shape and picture agree"
