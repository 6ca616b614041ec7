"""The weighted extreme sparse classifier (T 5.3): an ELM, and SRC where the ELM is unsure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array, unit
from facelatch_trainer.methods.coding import Coder
from facelatch_trainer.methods.interface import Classifier, Scorer
from facelatch_trainer.methods.sparse import Dictionary

_NODES, _RIDGE = 1200, 2.0
_SHORTLIST_SHARE = 200 / 466
_FEWEST_SHORTLISTED = 3


class PatchElm:
    """One map's ELM. Each patch has its own random sigmoid nodes, and they are summed by weight."""

    def __init__(self, gallery: Array, patch_weights: Array, rng: Generator) -> None:
        patches, length = gallery.shape[1:]
        self._weights = rng.standard_normal((patches, length, _NODES), np.float32)
        self._biases = rng.uniform(-0.5, 0.5, (patches, 1, _NODES)).astype(np.float32)
        self._patch_weights = patch_weights
        hidden = self.hidden(gallery).astype(np.float64)
        gram = hidden @ hidden.T + _RIDGE * np.eye(len(hidden))
        self._outputs = np.linalg.solve(gram, hidden).astype(np.float32)

    def hidden(self, faces: Array) -> Array:
        """(faces, nodes). A sigmoid is ½ + ½ tanh(x/2); what it gives for no input is taken off."""
        sums = unit(faces).transpose(1, 0, 2) @ self._weights + self._biases
        nodes = (np.tanh(sums / 2) - np.tanh(self._biases / 2)) / 2
        return np.tensordot(self._patch_weights, nodes, 1)

    def outputs(self, probe: Array) -> Array:
        return np.asarray(self._outputs @ self.hidden(probe[None])[0])


@dataclass(frozen=True)
class Hybrid(Classifier):
    """The ELM answers if its best leads by more than `gate`, so a gate below 0 is the ELM alone."""

    weighted: bool
    gate: float = 0.4
    pairwise: ClassVar[bool] = False

    def enrol(self, gallery: Sequence[list[Array]], learned: list[Coder]) -> Scorer:
        rng = np.random.default_rng(0)
        maps = []
        for faces, coder in zip(zip(*gallery, strict=True), learned, strict=True):
            weights = coder.patch_weights if self.weighted else np.ones_like(coder.patch_weights)
            # Scaling a patch by the root of its weight weighs its squared error.
            codes, roots = np.stack(faces), np.sqrt(weights)[:, None]
            maps.append((PatchElm(codes, weights, rng), Dictionary(codes * roots), roots))
        shortlisted = max(round(_SHORTLIST_SHARE * len(gallery)), _FEWEST_SHORTLISTED)

        def score(probe: list[Array]) -> Array:
            parts = list(zip(maps, probe, strict=True))
            outputs = np.mean([elm.outputs(codes) for (elm, _, _), codes in parts], axis=0)
            best = np.argsort(-outputs)[:shortlisted]
            if len(best) < 2 or outputs[best[0]] - outputs[best[1]] > self.gate:
                return np.asarray(outputs[None])
            explained = [src.explained(codes * roots, best) for (_, src, roots), codes in parts]
            scores = outputs - outputs[best[0]] - 1
            scores[best] = np.mean(explained, axis=0)
            return np.asarray(scores[None])

        return score
