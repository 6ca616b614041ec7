"""Learn whether two views are of one head."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from scipy.linalg import eigh

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.register import Surface
from facelatch.face.same_head import Glimpse, SameHead, gaps_mm, pair_cues
from facelatch_trainer.training.perceptron import fit_perceptron
from facelatch_trainer.training.stays import Stay
from facelatch_trainer.work import each, step

_LENGTH, _RIDGE = 48, 0.5
_ANCHORS_A_STAY, _PAIRS_AN_ANCHOR = 4, 4

Pair = tuple[Glimpse, Glimpse, bool]


def learn_same_head(stays: Sequence[Stay], reference: Reference, seed: int) -> SameHead:
    """The classifier learns from other people than the metric does."""
    neighbours = [(n, stays[n], stays[n ^ 1]) for n in range(len(stays) // 2 * 2)]
    cut = len(neighbours) // 2
    gaps = each(partial(_gaps, reference, seed), neighbours[:cut], "Pairing views")
    metric = _discriminants(*map(np.array, zip(*chain.from_iterable(gaps), strict=True)))
    cues = each(partial(_cues, reference, metric, seed), neighbours[cut:], "Pairing more")
    inputs, two = map(np.array, zip(*chain.from_iterable(cues), strict=True))
    with step("Learning to tell heads apart"):
        return SameHead(reference, metric, fit_perceptron(inputs, two, (24,), 60, 0.05, seed))


def _discriminants(gaps: Array, two: Array) -> Array:
    within, between = (np.cov(gaps[chosen].T) for chosen in (~two, two))
    within += _RIDGE * within.trace() / len(within) * np.eye(len(within))
    strongest = (len(within) - _LENGTH, len(within) - 1)
    return np.ascontiguousarray(
        eigh(between, within, subset_by_index=strongest)[1][:, ::-1], np.float32
    )


def _gaps(
    reference: Reference, seed: int, stays: tuple[int, Stay, Stay]
) -> list[tuple[Array, bool]]:
    return [(gaps_mm(one, other), two) for one, other, two in _pairs(reference, seed, *stays)]


def _cues(
    reference: Reference, metric: Array, seed: int, stays: tuple[int, Stay, Stay]
) -> list[tuple[Array, bool]]:
    """Each pair with its pictures and without."""
    return [
        (pair_cues(seen, other, metric), two)
        for one, other, two in _pairs(reference, seed, *stays)
        for seen in (one, replace(one, detail=None))
    ]


def _pairs(reference: Reference, seed: int, number: int, own: Stay, other: Stay) -> list[Pair]:
    """A few views fused, as a track has them, against one or a few more."""
    rng, pairs = np.random.default_rng([seed, number]), []
    for _ in range(_ANCHORS_A_STAY):
        # In the order taken, or not: a stay's frames come two to a pose.
        order = np.arange(len(own.views)) if rng.random() < 0.3 else rng.permutation(len(own.views))
        count = int(rng.choice([1, 1, 2, 3, 5]))
        anchor = fuse([own.views[n] for n in order[:count]], reference.depth_mm, robust=False)
        surface = Surface.sample(
            grid.blur(anchor.depth_mm, 1.5), reference.weights * anchor.seen, 2
        )
        glimpse = Glimpse.of(anchor, reference)
        for start in range(count, count + _PAIRS_AN_ANCHOR):
            chosen = order[start : start + int(rng.choice([1, 1, 3]))]
            for stay in (own, other):
                view = fuse([stay.views[n] for n in chosen], reference.depth_mm, robust=False)
                # An enrolment's views are registered to a third, and so less well to each other.
                if rng.random() < 0.7:
                    view = redraw(view, locate(view, surface))
                pairs.append((Glimpse.of(view, reference), glimpse, stay is other))
    return pairs
