"""Claims that the probe is one of a few people, scored on the evidence so far."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from facelatch.channels.channel import Evidence
from facelatch.face.reference import Reference
from facelatch.matching.calibration import Basis, Calibration, basis_of
from facelatch.matching.cohort import Cohort
from facelatch.matching.probe import Probe
from facelatch.matching.template import Template

# Two people who score this share of the threshold against each other look alike.
LOOK_ALIKE = 0.8
# From below this a rival is not worth fitting, nor a fitted claim worth the network.
HOPELESS = 0.35
# A rival who is this far behind is fitted only if nobody else matches.
CLEAR_LEAD = 0.7
MOST_FITTED = 3


@dataclass(frozen=True)
class Claim:
    """`lacks_picture` is true if they have a picture, and the probe none of its kind."""

    person_id: str
    evidence: Mapping[str, Evidence]
    score: float
    threshold: float
    lacks_picture: bool

    def holds(self) -> bool:
        return self.score >= self.threshold


@dataclass(frozen=True, eq=False)
class Matcher:
    """Every list of claims is in order, the best first."""

    reference: Reference
    calibration: Calibration
    stranger_chance: float
    templates: Mapping[str, Template]
    cohort: Cohort

    def compare_quickly(self, probe: Probe, people: Iterable[str]) -> list[Claim]:
        """Whoever has been erased since they were shortlisted makes no claim."""
        return _in_order(self._quick_claim(probe, one) for one in people if self.templates.get(one))

    def fit_the_best(self, probe: Probe, claims: list[Claim]) -> list[Claim]:
        """Register the probe to the faces of the best and of any close rival, and compare again."""
        best = [claim.person_id for claim in claims[:1]]
        fitted = self.with_fitted(probe, claims, best)
        rivals = [
            claim.person_id
            for claim in claims[1:MOST_FITTED]
            if claim.score > max(HOPELESS, fitted[0].score - CLEAR_LEAD)
        ]
        return self.with_fitted(probe, fitted, rivals)

    def with_fitted(self, probe: Probe, claims: list[Claim], people: list[str]) -> list[Claim]:
        """The claims, and in place of any of theirs, those of `people` with the probe fitted."""
        fitted = (self._quick_claim(self.fitted(probe, one), one) for one in people)
        return _in_order([*fitted, *(one for one in claims if one.person_id not in people)])

    def compare_fully(self, probe: Probe, claims: list[Claim]) -> list[Claim]:
        """Add what the other channels, if any, say of the probe as it lies on the best claim."""
        probe = self.fitted(probe, claims[0].person_id) if claims else probe
        slow = [channel for channel in self.cohort.channels if not channel.quick]
        more = (probe.compare(self.templates[claim.person_id], slow) for claim in claims)
        return _in_order(
            self.claim(claim.person_id, {**claim.evidence, **evidence})
            for claim, evidence in zip(claims, more, strict=True)
        )

    def claim(self, person_id: str, evidence: Mapping[str, Evidence]) -> Claim:
        basis = basis_of(evidence)
        score = self.calibration.scales[basis].score(self.calibration.fused(evidence))
        lacks_picture = basis == "shape" and self.templates[person_id].kind is not None
        return Claim(person_id, evidence, score, self.threshold(basis), lacks_picture)

    def threshold(self, basis: Basis) -> float:
        scale, strangers = self.calibration.scales[basis], self.cohort.strangers.get(basis)
        return scale.threshold(len(self.templates), self.stranger_chance, strangers)

    def raised(self, basis: Basis) -> bool:
        """Whether the site's own people have lifted the threshold."""
        unlearned = replace(self, cohort=Cohort(self.cohort.channels))
        return self.threshold(basis) > unlearned.threshold(basis)

    def fitted(self, probe: Probe, person_id: str) -> Probe:
        return probe.fitted_to(self.templates[person_id], self.reference)

    def _quick_claim(self, probe: Probe, person_id: str) -> Claim:
        quick = (channel for channel in self.cohort.channels if channel.quick)
        return self.claim(person_id, probe.compare(self.templates[person_id], quick))


def _in_order(claims: Iterable[Claim]) -> list[Claim]:
    return sorted(claims, key=lambda claim: -claim.score)
