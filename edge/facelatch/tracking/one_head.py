"""Whether views that the quick test doubts are of one person, by the door's own scorer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from facelatch.arrays import Array
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import make_face
from facelatch.face.same_head import SameHead
from facelatch.face.view import View
from facelatch.matching.probe import Probe
from facelatch.matching.scorer import Scorer
from facelatch.matching.template import Template

# All are logarithms of the odds of two heads. Between the first two, views are only left out.
ONE_PERSON, TWO_PEOPLE = -2.0, 2.0
# The quick test needs no scorer below the first. From one frame to the next it takes the second.
SURELY_ONE, _UNBROKEN = -4.0, -6.0
# A member in an odd pose falls far short of what is expected, so no more than this is asked.
# However little is expected of a noisy view, it proves nothing below the second.
_MOST_EXPECTED_SD, _LEAST_PROOF_SD = 5.5, 2.5
_MAX_ANCHORS = 16


@dataclass(frozen=True, eq=False)
class OneHeadTest:
    quick: SameHead
    scorer: Scorer

    def log_odds_of_two(self, views: Sequence[View], doubted: Sequence[View]) -> float:
        """That the `doubted` views show someone else than the `views` do."""
        quick = self._log_odds(doubted, [views[n] for n in _spread(len(views))]).mean()
        return self._weighed(self._template(views), self._probe(doubted), quick)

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
        # A far turn misleads the camera alike on both sides, so a mirror image can vouch for it.
        # On depth alone it would vouch for a look-alike too.
        pictured = any(view.kind for view in views)
        both = [views, [view.mirrored() for view in views]] if pictured else [views]
        sides = both.copy()
        while sides and not kept.all():
            template, before = self._template(_chosen(sides.pop(0), kept)), kept
            for group, probe in zip(groups, probes, strict=True):
                quick = log_odds[group][:, before[anchors]].mean()
                if not kept[group].all() and self._weighed(template, probe, quick) < ONE_PERSON:
                    kept, sides = kept | group, both.copy()
        return _chosen(views, kept)

    def _log_odds(self, views: Sequence[View], others: Sequence[View]) -> Array:
        columns = list(map(self.quick.glimpse, others))
        rows = map(self.quick.glimpse, views)
        return np.array([[self.quick.log_odds_of_two(row, one) for one in columns] for row in rows])

    def _weighed(self, template: Template, probe: Probe, quick_log_odds: float) -> float:
        evidence = self.scorer.score(probe, template)
        modest = replace(evidence, expected=min(evidence.expected, _MOST_EXPECTED_SD))
        log_odds = float(quick_log_odds - modest.log_odds)
        if evidence.picture is None and quick_log_odds < 0:
            # One pose before a stereo camera scores as a stranger does, so that shows nothing.
            log_odds = min(log_odds, 0)
        return log_odds if evidence.fused > _LEAST_PROOF_SD else max(log_odds, ONE_PERSON)

    def _template(self, views: Sequence[View]) -> Template:
        reference = self.scorer.reference
        return Template.of(Enrolment.of(views, reference), reference, self.scorer.channels)

    def _probe(self, views: Sequence[View]) -> Probe:
        return Probe.of(make_face(views, self.scorer.reference))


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
    of_anchors = fcluster(merges, SURELY_ONE - least, "distance")
    means = np.column_stack(
        [log_odds[:, of_anchors == label].mean(axis=1) for label in range(1, of_anchors.max() + 1)]
    )
    labels: Array = (1 + means.argmin(axis=1)) * (means.min(axis=1) < ONE_PERSON)
    labels[anchors] = of_anchors
    return labels


def _chosen(views: Sequence[View], which: Array) -> list[View]:
    return list(compress(views, which))
