"""Rates and curves from scores (probes, gallery). −∞ stands for a face that could not be scored,
and counts as a miss. A tie counts against the method."""

import numpy as np

from facelatch.arrays import Array


def ranks(scores: Array, same: Array, counted: Array) -> Array:
    """For each probe whose person is enrolled, the place of their best face, from 1."""
    own = np.where(same & counted, scores, -np.inf).max(axis=1)
    ahead = ((scores >= own[:, None]) & counted & ~same).sum(axis=1)
    return np.asarray(np.where(own > -np.inf, ahead + 1, np.inf)[(same & counted).any(axis=1)])


def accepted(genuine: Array, impostors: Array, false_rates: Array) -> Array:
    """The share of `genuine` scores above each threshold that passes at most that share of
    `impostors`. Impostors who could not be scored are left out, since they made no attempt."""
    falling = np.append(np.sort(impostors[impostors > -np.inf])[::-1], -np.inf)
    thresholds = falling[(np.asarray(false_rates) * (len(falling) - 1) + 1e-9).astype(int)]
    return np.asarray(1 - np.searchsorted(np.sort(genuine), thresholds, "right") / len(genuine))


def open_set_scores(scores: Array, same: Array) -> tuple[Array, Array]:
    """Each member's best score, or −∞ if that names someone else; and each stranger's best."""
    own, other = (np.where(mask, scores, -np.inf).max(axis=1) for mask in (same, ~same))
    member = same.any(axis=1)
    return np.where(own > other, own, -np.inf)[member], other[~member]
