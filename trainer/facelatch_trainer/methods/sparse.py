"""Sparse representation classification (T 4.3.2), with one gallery face a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from facelatch.arrays import Array, unit
from facelatch.matching.src import lasso
from facelatch_trainer.methods.interface import Classifier, Scorer

_SPARSITY = 0.1
# Most faces get no coefficient. Their correlation orders them, so that every rank is defined.
_TIE_BREAK = 1e-3


class Dictionary:
    def __init__(self, faces: Array) -> None:
        self._atoms = unit(faces.reshape(len(faces), -1).astype(np.float32))
        self._gram = (self._atoms @ self._atoms.T).astype(np.float64)

    def explained(self, probe: Array, among: Array | None = None) -> Array:
        """For each face, or each of those `among`: 1 less the residual that its own term leaves."""
        atoms, gram = self._atoms, self._gram
        if among is not None:
            atoms, gram = atoms[among], gram[among][:, among]
        correlations = (atoms @ unit(probe.ravel().astype(np.float32))).astype(np.float64)
        terms = lasso(np.ascontiguousarray(gram), correlations, _SPARSITY)
        return np.asarray(2 * terms * correlations - terms**2 + _TIE_BREAK * correlations)


@dataclass(frozen=True)
class Src(Classifier):
    """Over the whole gallery, map by map. With `roots`, the features are counts."""

    roots: bool = False
    pairwise: ClassVar[bool] = False

    def enrol(self, gallery: Sequence[list[Array]], learned: Any) -> Scorer:
        def scaled(features: Array) -> Array:
            return np.sqrt(features, dtype=np.float32) if self.roots else features

        maps = [Dictionary(scaled(np.stack(one))) for one in zip(*gallery, strict=True)]

        def score(probe: list[Array]) -> Array:
            each = [one.explained(scaled(p)) for one, p in zip(maps, probe, strict=True)]
            return np.asarray(np.mean(each, axis=0))[None]

        return score
