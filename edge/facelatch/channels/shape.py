"""The face's shape: LNDP codes and relief, projected to where two strangers are about 1 apart."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facelatch.arrays import Array
from facelatch.channels.channel import Needs, blended
from facelatch.face.face import Face
from facelatch.face.reference import Reference
from facelatch.features.encoder import Encoder
from facelatch.features.lndp import describe_patches, patch_shares

_NEVER_NEARER = 0.01  # squared, so that a copy of an enrolled view has a finite likeness
# An unusual enrolment may owe that to its camera or its owner's origin, which strangers share.
_UNUSUAL_COST = 0.32


@dataclass(frozen=True, eq=False)
class Variation:
    """For each number of a shape: the share of an enrolment's that a visit `repeats`, and its
    `spread` among all visitors. Most enrolments are less `unusual` than this."""

    repeats: Array
    spread: Array
    unusual: float

    def unusualness(self, shapes: Array) -> Array:
        """The mean square, in spreads from the mean face."""
        squares: Array = np.square(shapes / self.spread).mean(axis=-1)
        return squares


@dataclass(frozen=True, eq=False)
class ShapeChannel:
    """`metric` (measures, length) projects a face's measures, less `centre`. Both likenesses are
    logarithms. `distance` is how many times closer the faces are than two strangers. `shape` is
    how many times better the enrolment foretells the probe than the mean face does, which tells
    noisy faces apart far better. A model with no `variation` has only the first."""

    name: ClassVar[str] = "shape"
    needs: ClassVar[Needs] = "depth"
    quick: ClassVar[bool] = True

    reference: Reference
    encoder: Encoder
    centre: Array
    metric: Array
    variation: Variation | None

    @property
    def record(self) -> np.dtype[np.void]:
        return np.dtype([("vector", "<f4", (self.metric.shape[1],))])

    def extract(self, face: Face) -> Array:
        measures = measure_shape(face.view.depth_mm, face.skin, self.reference, self.encoder)
        vector: Array = (measures - self.centre) @ self.metric
        return vector

    def pack(self, features: Array) -> tuple[Array]:
        return (features,)

    def recall(self, records: Array) -> Array:
        mean: Array = records["vector"].mean(axis=0)
        return mean

    def compare(self, features: Array, records: Array, blends: Array) -> dict[str, Array]:
        enrolled = blended(blends, records["vector"])
        likenesses = {"distance": -_log_length(features - enrolled)}
        if variation := self.variation:
            used = np.abs(np.sign(blends))
            means = blended(used / used.sum(axis=1, keepdims=True), records["vector"])
            unusual = np.log(np.maximum(variation.unusualness(means) / variation.unusual, 1))
            foretold = np.log(variation.unusualness(features) + _NEVER_NEARER) / 2
            foretold = foretold - _log_length(features - variation.repeats * enrolled)
            likenesses["shape"] = foretold - _UNUSUAL_COST * unusual
        return likenesses


def _log_length(vectors: Array) -> Array:
    lengths: Array = np.log(np.square(vectors).sum(axis=1) + _NEVER_NEARER) / 2
    return lengths


def measure_shape(depth_mm: Array, skin: Array, reference: Reference, encoder: Encoder) -> Array:
    """The patterns say how the surface folds; the relief, which they are blind to, how far. A
    patch's code counts for as much of it as was skin."""
    codes, shares = encoder.encode(describe_patches(depth_mm)), patch_shares(skin)
    weighted = codes.reshape(len(shares), -1) * np.sqrt(shares)[:, None]
    return np.concatenate([weighted.ravel(), reference.relief_mm(depth_mm)])
