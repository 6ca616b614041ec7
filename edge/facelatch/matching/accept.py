"""The absolute test. The ELM and SRC say who; only this says whether."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from facelatch.face.face import COVERED, Face
from facelatch.face.sighting import TOO_FAR
from facelatch.features.signature import Describer, Signature
from facelatch.features.template import Template
from facelatch.matching.calibration import Calibration, Channel
from facelatch.matching.compare import Likeness, compare
from facelatch.matching.index import Shortlist
from facelatch.matching.site import Site
from facelatch.matching.verdict import Candidate, Outcome, Verdict
from facelatch.matching.visitor import Visitor

MIN_LEAD = 0.15
# Two people who score this share of the threshold against each other look alike.
LOOK_ALIKE = 0.8
# Fitting the visitor to someone is dear, and lifts no score from below this to a match.
_WORTH_FITTING, _MOST_FITTED = 0.4, 3
# Beyond these, many members fail too, so a failure says little about the visitor.
_MAX_NOISE_MM, _MAX_FRAME_NOISE_MM, _MAX_COVERED = 0.62, 0.9, 0.22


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
    describer: Describer
    calibration: Calibration
    stranger_chance: float
    templates: Mapping[str, Template]
    site: Site

    def threshold(self, channel: Channel) -> float:
        scale, strangers = self.calibration.scale(channel), self.site.strangers.get(channel)
        return scale.threshold(len(self.templates), self.stranger_chance, strangers)

    def raised(self, channel: Channel) -> bool:
        """Whether the site's own people have lifted the threshold."""
        return self.threshold(channel) > replace(self, site=Site()).threshold(channel)

    def claims(self, visitor: Visitor, people: Iterable[str]) -> list[Claim]:
        """Best first."""
        claims = sorted((self.claim(visitor.signature, one) for one in people), key=_weakness)
        for index, claim in enumerate(claims[:_MOST_FITTED]):
            if claim.score > _WORTH_FITTING:
                fitted = visitor.fitted_to(self.templates[claim.person_id], self.describer)
                claims[index] = self.claim(fitted, claim.person_id)
        return sorted(claims, key=_weakness)

    def claim(self, visitor: Signature, person_id: str) -> Claim:
        template = self.templates[person_id]
        likeness = compare(visitor, template, self.site.whitening)
        score, threshold = self.score(likeness), self.threshold(likeness.channel)
        lacks_picture = likeness.picture is None and template.has_picture
        return Claim(person_id, likeness, score, threshold, lacks_picture)

    def score(self, likeness: Likeness) -> float:
        return self.calibration.scale(likeness.channel).score(likeness.fused)

    def accept(self, visitor: Visitor, shortlist: Shortlist) -> Verdict:
        claims = self.claims(visitor, shortlist.people)
        if not claims:
            return Verdict("unknown", "nobody is enrolled")
        best = claims[0]
        outcome, reason = self._judge(visitor.face, best, claims[1:])
        return Verdict(
            outcome,
            reason,
            best.person_id if outcome == "match" else None,
            best.score,
            shortlist.path,
            tuple(Candidate(claim.person_id, claim.score) for claim in claims),
        )

    def _judge(self, face: Face, best: Claim, rivals: list[Claim]) -> tuple[Outcome, str]:
        shape, picture = best.likeness.shape, best.likeness.picture
        shape_agrees = shape >= self.calibration.least_shape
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
        if picture is not None and picture < self.calibration.least_picture:
            return "unknown", "the shape is like someone's, but the picture is not"
        if rivals and best.score - rivals[0].score < MIN_LEAD:
            return "unknown", "two enrolled people are about equally alike"
        return "match", "the shape agrees" if picture is None else "shape and picture agree"


def _weakness(claim: Claim) -> float:
    return -claim.score
