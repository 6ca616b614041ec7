"""What a site's own enrolments teach: how one person varies there, and how alike two people are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import permutations

import numpy as np
from scipy.spatial.distance import pdist

from facelatch.arrays import Array
from facelatch.features.signature import Describer
from facelatch.features.template import Template
from facelatch.matching.calibration import Channel, Strangers
from facelatch.matching.compare import Likeness, compare

MIN_PEOPLE = 8
_VARIATION_SAMPLE, _LIKENESS_SAMPLE = 128, 20
_WHITENING_STRENGTH = 0.5


@dataclass(frozen=True, eq=False)
class Site:
    """Held in memory only, and learned again whenever one of its `teachers` changes or goes."""

    teachers: tuple[Template, ...] = ()
    whitening: Array | None = None
    strangers: Mapping[Channel, Strangers] = field(default_factory=dict)

    def relearned(self, templates: Mapping[str, Template], describer: Describer) -> "Site":
        # Ids are random, so the lowest are a fair sample, and the same one after a restart.
        teachers = tuple(templates[one] for one in nsmallest(_VARIATION_SAMPLE, templates))
        if teachers == self.teachers:
            return self
        if len(teachers) < MIN_PEOPLE:
            return Site(teachers)
        whitening = learn_whitening(teachers)
        pairs = cross_likeness(teachers[:_LIKENESS_SAMPLE], describer, whitening)
        strangers: dict[Channel, Strangers] = {"shape": _summarise([p.shape for p in pairs])}
        both = [pair.fused for pair in pairs if pair.picture is not None]
        if len(both) >= MIN_PEOPLE * (MIN_PEOPLE - 1):
            strangers["both"] = _summarise(both)
        return Site(teachers, whitening, strangers)


def cross_likeness(
    templates: tuple[Template, ...], describer: Describer, whitening: Array | None
) -> list[Likeness]:
    """Each person as a visitor against each of the others."""
    visitors = [template.as_signature(describer) for template in templates]
    pairs = permutations(range(len(templates)), 2)
    return [compare(visitors[one], templates[other], whitening) for one, other in pairs]


def learn_whitening(teachers: tuple[Template, ...]) -> Array | None:
    within = np.vstack([t.views["shape"] - t.views["shape"].mean(axis=0) for t in teachers])
    variances, axes = np.linalg.eigh((within.T @ within).astype(np.float64))
    shapes = np.array([template.shape for template in teachers])
    apart = pdist(shapes)
    if variances.mean() < 1e-9 or not apart.any():
        return None
    whitening = axes / np.sqrt(1 + _WHITENING_STRENGTH * variances / variances.mean())
    # Different people stay as far apart as before, so the thresholds keep their meaning.
    stretch = np.median(apart[apart > 0] / pdist(shapes @ whitening)[apart > 0])
    return np.asarray(whitening * stretch, np.float32)


def _summarise(scores: list[float]) -> Strangers:
    """By quartiles, so that one pair of twins does not shut everyone else out."""
    low, middle, high = np.percentile(scores, [25, 50, 75])
    return Strangers(mean=middle, spread=max((high - low) / 1.349, 1e-6))
