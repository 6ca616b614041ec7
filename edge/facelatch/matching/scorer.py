"""Compare a probe with a few people: fit it, ask the channels, and weigh their answers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import isnan
from statistics import median

import numpy as np

from facelatch.arrays import Array
from facelatch.channels.channel import Channel
from facelatch.face.reference import Reference
from facelatch.matching.calibration import Calibration, Comparison, Evidence, Likeness
from facelatch.matching.lineup import Lineup, Owned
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
        return self.score_each(probe, [("", template)], *left_out)[0]

    def compare(self, probe: Probe, template: Template, *left_out: str | None) -> Comparison:
        """`left_out` of the cohort are at least the template's owner."""
        return self._compare_each(probe, [("", template)], left_out)[0]

    def score_each(
        self, probe: Probe, candidates: Sequence[Owned], *left_out: str | None
    ) -> list[Evidence]:
        """The probe is fitted to the first. A rival who matters has much the same shape."""
        anchors = [(owner, one.anchor) for owner, one in candidates]
        rows = [*candidates, *((owner, anchor) for owner, anchor in anchors if anchor)]
        weighed = map(self.calibration.weigh, self._compare_each(probe, rows, left_out))
        each = list(islice(weighed, len(candidates)))
        return [
            one.at_most(next(weighed).score / _ANCHOR_SHARE) if anchor else one
            for one, (_, anchor) in zip(each, anchors, strict=True)
        ]

    def _compare_each(
        self, probe: Probe, rows: Sequence[Owned], left_out: Collection[str | None]
    ) -> list[Comparison]:
        fitted, lineup = probe.fitted_to(rows[0][1], self.reference), Lineup.of(rows)
        own: dict[str, Array] = {}
        cohort: dict[str, Array] = {}
        for channel in self.channels:
            asked = fitted if channel.quick else probe
            if found := lineup.compare(asked, channel):
                own |= found
                cohort |= self.cohort.compare(asked, channel)

        def likeness(name: str, row: int) -> Likeness:
            scores = zip(self.cohort.people, cohort.get(name, np.zeros(0)).tolist(), strict=False)
            apart = (rows[row][0], *left_out)
            usual = [score for one, score in scores if one not in apart and not isnan(score)]
            return Likeness(float(own[name][row]), median(usual or [0]), len(usual))

        return [
            Comparison(
                {name: likeness(name, row) for name in own if not isnan(own[name][row])},
                qualities(fitted.seen, template.views["seen"]),
            )
            for row, (_, template) in enumerate(rows)
        ]
