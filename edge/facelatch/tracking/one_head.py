"""Whether views that the quick test doubts are of one person, by the recogniser's own channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from facelatch.arrays import Array
from facelatch.channels.channel import Channel
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import make_face
from facelatch.face.reference import Reference
from facelatch.face.same_head import SameHead
from facelatch.face.view import View
from facelatch.matching.calibration import Calibration
from facelatch.matching.probe import Probe
from facelatch.matching.template import Template

# Views must be this many standard deviations above strangers to be one person. Each unit of the
# quick test's log odds below `_NO_EXCUSE` takes one off: it knows what noise and turning explain.
_ONE_PERSON_SD, _NO_EXCUSE = 3.2, -1.0
# So do a wide turn from the nearest view and, with no picture, noise. Strangers score lower too.
_NOISES_MM, _NOISES_EXCUSE_SD = (0.55, 0.9), (0, 3.5)
_TURNS_DEG, _TURNS_EXCUSE_SD = (20, 50), (0, 1.2)
# Shape alone tells a few views of one person in an odd pose from a stranger's only poorly.
_PERHAPS_ONE_SD, _PERHAPS_ONE_BY_SHAPE_SD = 2.0, 1.3
_LIKELY_ONE_SD = 2.6
# Log odds of two heads: between groups of views, and between one frame and the next.
_SURELY_ONE, _UNBROKEN = -4.5, -6.0
_MAX_ANCHORS, _MAX_GROUPS = 16, 8


@dataclass(frozen=True, eq=False)
class OneHeadTest:
    quick: SameHead
    reference: Reference
    channels: Sequence[Channel]
    calibration: Calibration

    def belong_to(self, views: Sequence[View], doubted: Sequence[View], log_odds: float) -> bool:
        """`log_odds` are the quick test's, that the `doubted` views show another head."""
        return self._matches(self._template(views), self._probe(doubted), log_odds, _ONE_PERSON_SD)

    def could_belong_to(self, views: Sequence[View], doubted: Sequence[View]) -> bool:
        """Not alike enough to be kept with them, but more so than a stranger would be."""
        if len(doubted) > len(views) / 2:  # so many could be someone's half of the session
            return self._matches(self._template(views), self._probe(doubted), 0, _LIKELY_ONE_SD)
        log_odds = self._log_odds(doubted, [views[n] for n in _spread(len(views))]).mean()
        least_sd = _PERHAPS_ONE_SD if doubted[0].kind else _PERHAPS_ONE_BY_SHAPE_SD
        least_sd += np.clip(log_odds, _NO_EXCUSE, -_NO_EXCUSE)
        return self._matches(self._template(views), self._probe(doubted), 0, least_sd)

    def largest_group(self, views: Sequence[View]) -> list[View]:
        """One person's views. The group grows pose by pose, so someone who turns stays one."""
        if len(views) < 2:
            return list(views)
        glimpses, anchors = list(map(self.quick.glimpse, views)), _spread(len(views))
        steps = np.array([self.quick.log_odds_of_two(*pair) for pair in pairwise(glimpses)])
        if steps.max() < _UNBROKEN:
            return list(views)
        log_odds = self._log_odds(views, [views[n] for n in anchors])
        labels = _joined(_sure_groups(log_odds, anchors), steps < _UNBROKEN)
        kept = labels == np.bincount(labels, labels > 0).argmax()
        groups = [labels == label for label in np.unique(labels[~kept])]
        probes = [self._probe(_chosen(views, group)) for group in groups]
        grew = bool(groups)
        while grew and not kept.all():
            template, to_kept = self._template(_chosen(views, kept)), log_odds[:, kept[anchors]]
            grew = False
            for group, probe in zip(groups, probes, strict=True):
                if not kept[group].all() and self._matches(
                    template, probe, to_kept[group].mean(), _ONE_PERSON_SD
                ):
                    kept, grew = kept | group, True
        return _chosen(views, kept)

    def _log_odds(self, views: Sequence[View], others: Sequence[View]) -> Array:
        columns = list(map(self.quick.glimpse, others))
        rows = map(self.quick.glimpse, views)
        return np.array([[self.quick.log_odds_of_two(row, one) for one in columns] for row in rows])

    def _matches(self, template: Template, probe: Probe, log_odds: float, sd: float) -> bool:
        evidence = probe.fitted_to(template, self.reference).compare(template, self.channels)
        turn_deg = np.linalg.norm(template.views["pose_deg"] - probe.pose_deg, axis=1).min()
        excused = max(_NO_EXCUSE - log_odds, 0) + np.interp(turn_deg, _TURNS_DEG, _TURNS_EXCUSE_SD)
        assert probe.face
        noise_mm = max(probe.face.noise_mm, float(template.whole["noise_mm"]))
        excused += np.interp(noise_mm, _NOISES_MM, _NOISES_EXCUSE_SD) * (len(evidence) == 1)
        return bool(self.calibration.fused(evidence) > sd - excused)

    def _template(self, views: Sequence[View]) -> Template:
        return Template.of(Enrolment.of(views, self.reference), self.reference, self.channels)

    def _probe(self, views: Sequence[View]) -> Probe:
        return Probe.of(make_face(views, self.reference))


def _spread(count: int) -> Array:
    """A few of so many, evenly apart."""
    return np.unique(np.linspace(0, count - 1, _MAX_ANCHORS).astype(int))


def _joined(labels: Array, unbroken: Array) -> Array:
    """Groups are one where the head was followed from one into the other."""
    labels = labels.copy()
    for step in np.flatnonzero(unbroken):
        low, high = sorted(labels[step : step + 2])
        if low:
            labels[labels == high] = low
        else:
            labels[step : step + 2] = high
    return labels


def _sure_groups(log_odds: Array, anchors: Array) -> Array:
    """A label for each view, from its log odds (views, anchors) against a few of them. Views that
    are like no group of those share the label 0."""
    least = log_odds.min()
    merges = linkage(squareform(log_odds[anchors] - least, checks=False), "average")
    of_anchors = fcluster(merges, _SURELY_ONE - least, "distance")
    if of_anchors.max() > _MAX_GROUPS:
        of_anchors = fcluster(merges, _MAX_GROUPS, "maxclust")
    means = np.column_stack(
        [log_odds[:, of_anchors == label].mean(axis=1) for label in range(1, of_anchors.max() + 1)]
    )
    labels: Array = (1 + means.argmin(axis=1)) * (means.min(axis=1) < _NO_EXCUSE)
    labels[anchors] = of_anchors
    return labels


def _chosen(views: Sequence[View], which: Array) -> list[View]:
    return list(compress(views, which))
