"""Ways to make one score of several."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from facelatch.arrays import Array
from facelatch_trainer.methods.interface import Fusion

_MOST_CONFIDENCE = 10


@dataclass(frozen=True)
class Sum(Fusion):
    def fuse(self, scores: Array, learned: Any) -> Array:
        return np.asarray(scores.sum(axis=0))


@dataclass(frozen=True)
class Confidence(Fusion):
    """With `kinds`, every matcher gives that many scores, and like is first summed with like."""

    kinds: int | None = None

    def fuse(self, scores: Array, learned: Any) -> Array:
        if self.kinds:
            scores = scores.reshape(-1, self.kinds, scores.shape[1]).sum(axis=0)
        return confidence_rule(scores)


def confidence_rule(scores: Array) -> Array:
    """Weigh each row by how far its best stands out. Someone always scores highest, so this
    can never say that a probe is a stranger."""
    scaled = min_max(scores)
    if scores.shape[1] < 3:
        return np.asarray(scaled.sum(axis=0))
    second, best = (np.sort(scaled, axis=1)[:, -2:] - scaled.mean(axis=1, keepdims=True)).T
    # A best far ahead of all others pulls the mean above the second.
    weights = best / np.maximum(second, best / _MOST_CONFIDENCE + 1e-12)
    return np.asarray(weights @ scaled)


def min_max(scores: Array) -> Array:
    lowest = scores.min(axis=-1, keepdims=True)
    return np.asarray((scores - lowest) / (np.ptp(scores, axis=-1, keepdims=True) + 1e-12))
