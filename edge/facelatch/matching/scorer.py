"""Compare a probe with one person: fit it to them, ask the channels, and weigh their answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from facelatch.channels.channel import Channel
from facelatch.face.reference import Reference
from facelatch.matching.calibration import Calibration, Comparison, Evidence, Likeness
from facelatch.matching.lineup import Lineup
from facelatch.matching.probe import Probe
from facelatch.matching.quality import qualities
from facelatch.matching.template import Template

COHORT_SIZE = 24
# The first enrolment must earn this share of a score alone, so learned looks carry nobody far.
_ANCHOR_SHARE = 0.87


@dataclass(frozen=True, eq=False)
class Scorer:
    """The `cohort` is a few of the enrolled, who show how this visit scores against strangers."""

    reference: Reference
    channels: Sequence[Channel]
    calibration: Calibration
    cohort: Lineup = field(default_factory=Lineup)

    def quick(self) -> "Scorer":
        channels = [channel for channel in self.channels if channel.quick]
        return Scorer(self.reference, channels, self.calibration, self.cohort)

    def score(self, probe: Probe, template: Template, *left_out: str | None) -> Evidence:
        evidence = self.calibration.weigh(self.compare(probe, template, *left_out))
        if anchor := template.anchor:
            most = self.score(probe, anchor, *left_out).score / _ANCHOR_SHARE
            return replace(evidence, fused=min(evidence.fused, most * evidence.scale.floor))
        return evidence

    def compare(self, probe: Probe, template: Template, *left_out: str | None) -> Comparison:
        """`left_out` of the cohort are at least the template's owner."""
        fitted, candidate = probe.fitted_to(template, self.reference), Lineup.of({"": template})
        others = np.array([one not in left_out for one in self.cohort.people], bool)
        likenesses = {}
        for channel in self.channels:
            asked = fitted if channel.quick else probe
            own = candidate.compare(asked, channel)
            cohort = self.cohort.compare(asked, channel) if own else {}
            for name, (value,) in own.items():
                usual = cohort[name][others & ~np.isnan(cohort[name])] if cohort else np.zeros(0)
                likenesses[name] = Likeness(float(value), median(usual.tolist() or [0]), len(usual))
        return Comparison(likenesses, qualities(fitted.seen, template.views["seen"]))
