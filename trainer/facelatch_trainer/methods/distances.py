"""The nearest neighbour by chi-square or by histogram intersection, summed over the maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch_trainer.methods.interface import Classifier, Scorer

# Terms are summed as whole numbers of 1/256: unlike a sum of floats, that runs in vector lanes.
_STEPS = np.float32(256)


@dataclass(frozen=True)
class ChiSquare(Classifier):
    def enrol(self, gallery: Sequence[list[Array]], learned: Any) -> Scorer:
        enrolled = np.stack([np.concatenate(face, axis=None) for face in gallery])

        def score(probe: list[Array]) -> Array:
            counts = np.concatenate(probe, axis=None)
            return -np.array([[chi_square(counts, face) for face in enrolled]])

        return score


@dataclass(frozen=True)
class Intersection(Classifier):
    """Codes have signs, so each is split into two bins, and each map's bins sum to 1."""

    def enrol(self, gallery: Sequence[list[Array]], learned: Any) -> Scorer:
        enrolled = np.stack([_as_histogram(face) for face in gallery])
        return lambda probe: np.minimum(enrolled, _as_histogram(probe)).sum(axis=1)[None]


@compiled
def chi_square(one: Array, other: Array) -> float:
    """½ Σ (a − b)² / (a + b), of counts."""
    total = 0
    for i in range(len(one)):
        a, b = np.float32(one[i]), np.float32(other[i])
        total += int(np.int32((a - b) * (a - b) * _STEPS / max(a + b, np.float32(1))))
    return total / 2 / float(_STEPS)


def _as_histogram(maps: list[Array]) -> Array:
    halves = (np.concatenate([codes, -codes], axis=None).clip(0) for codes in maps)
    return np.concatenate([bins / (bins.sum() + 1e-12) / len(maps) for bins in halves])
