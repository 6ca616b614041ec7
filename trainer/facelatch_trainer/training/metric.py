"""The space in which shapes are compared, and the ELM's hidden layer over it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import pdist
from sklearn.covariance import ledoit_wolf
from sklearn.utils.extmath import randomized_svd

from facelatch.arrays import Array
from facelatch.channels.shape import Variation
from facelatch.face import grid
from facelatch.matching.elm import HiddenLayer

LENGTH = 128
NODES = 768
# Real faces and cameras vary in ways that the training set lacks: trust no direction too much.
_RIDGE = 4.0
_PATTERNS_TO_RELIEF = 0.35
# A few dozen people span too few directions, so their single faces count as well.
_FEW_PEOPLE = 3 * LENGTH
_LEAST_STRAY = 0.02
_USUAL_SHARE = 0.95


def learn_metric(people: Sequence[Array]) -> tuple[Array, Array, Variation]:
    """Linear discriminant analysis of each person's features (k, n). Returns the centre (n), the
    projection (n, LENGTH) and how shapes vary under it. Two strangers are about 1 apart there, and
    a visit strays from what its enrolment foretells by as much in every direction."""
    means = np.stack([features.mean(axis=0) for features in people])
    centre = means.mean(axis=0)
    within = np.zeros((len(centre), len(centre)))
    for start in range(0, len(people), 256):
        rows = np.vstack([f - f.mean(axis=0) for f in people[start : start + 256]])
        within += rows.T @ rows

    scale = np.ones(len(centre))
    patterns, relief = np.split(within.diagonal(), [-int(grid.HALF_FACE.sum())])
    scale[: len(patterns)] = _PATTERNS_TO_RELIEF * np.sqrt(relief.sum() / patterns.sum())
    within *= scale
    within *= scale[:, None]
    within[np.diag_indices_from(within)] += _RIDGE * within.trace() / len(within)
    root = cholesky(within, lower=True, overwrite_a=True, check_finite=False)

    examples = means if len(people) >= _FEW_PEOPLE else np.vstack(people)
    between = solve_triangular(root, ((examples - centre) * scale).T, lower=True)
    axes = randomized_svd(between, LENGTH, n_oversamples=LENGTH, random_state=0)[0]
    metric = solve_triangular(root, axes, lower=True, trans="T") * scale[:, None]

    shapes = [(features - centre) @ metric for features in people]
    enrolled = np.vstack([np.tile(own[0], (len(own[len(own) // 2 :]), 1)) for own in shapes])
    visits = np.vstack([own[len(own) // 2 :] for own in shapes])
    repeats = ((enrolled * visits).sum(axis=0) / np.square(enrolled).sum(axis=0)).clip(0, 1)
    stretch = 1 / ((visits - repeats * enrolled).std(axis=0) + _LEAST_STRAY * visits.std())
    stretch /= np.median(pdist((means[:500] - centre) @ metric * stretch))
    variation = measure_variation(enrolled * stretch, visits * stretch)
    return centre, np.asarray(metric * stretch, np.float32), variation


def measure_variation(enrolled: Array, visits: Array) -> Variation:
    """From pairs of one person's shapes (n, length)."""
    middle, strays = (enrolled + visits).mean(axis=0) / 2, visits - enrolled
    spreads = strays.std(axis=0) + _LEAST_STRAY * visits.std()
    # Ledoit and Wolf's estimate trusts the correlations as far as so many pairs can show them.
    correlations = ledoit_wolf(strays / spreads, assume_centered=True)[0]
    variances, axes = np.linalg.eigh(correlations * np.outer(spreads, spreads))
    whitening = axes / np.sqrt(variances) @ axes.T
    white, seen = (enrolled - middle) @ whitening, (visits - middle) @ whitening
    signal, squares = (white * seen).mean(axis=0).clip(0), np.square(white).mean(axis=0)
    noise = max(np.median(squares - signal), _LEAST_STRAY * squares.mean())
    middle, whitening, signal = (part.astype(np.float32) for part in (middle, whitening, signal))
    return with_usual(Variation(middle, whitening, signal, float(noise), unusual=1), enrolled)


def with_usual(variation: Variation, enrolled: Array) -> Variation:
    unusual = np.quantile(variation.unusualness(variation.whitened(enrolled)), _USUAL_SHARE)
    return replace(variation, unusual=float(unusual))


def draw_hidden_layer(shapes: Array, rng: Generator) -> HiddenLayer:
    """Random, as an ELM's is, but scaled so that these shapes (n, length) neither saturate the
    nodes nor leave them linear."""
    weights = rng.standard_normal((shapes.shape[1], NODES), np.float32)
    weights *= 2 / (shapes @ weights).std()
    return HiddenLayer(weights, rng.standard_normal(NODES, np.float32) * 2)
