"""The face's shape: LNDP codes and relief, projected to where two strangers are about 1 apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import pdist

from facelatch.arrays import Array
from facelatch.channels.channel import Evidence, pose_blend
from facelatch.face.face import Face
from facelatch.face.reference import Reference
from facelatch.features.encoder import Encoder
from facelatch.features.lndp import describe_patches, patch_shares

# The rest is the views' plain mean, which has less of the camera's noise.
_BLENDED_SHARE = 0.7
# Squared distance that is added for what a capture cannot show, so that hiding part of a face,
# or standing where the camera is noisy, never brings anyone closer.
_DOUBT_AT_BEST, _DOUBT_IF_COVERED, _DOUBT_PER_MM2 = 0.005, 0.1, 0.05
_HALF_WORTH_NOISE_MM = 1.2
_WHITENING_STRENGTH = 0.5


@dataclass(frozen=True, eq=False)
class Shape:
    vector: Array
    covered: float
    noise_mm: float


@dataclass(frozen=True, eq=False)
class ShapeChannel:
    """Its likeness is the logarithm of how many times closer than two strangers the faces are.
    `metric` (measures, length) projects a face's measures, less `centre`. `whitening` shrinks the
    directions in which a site's people vary from view to view."""

    name: ClassVar[str] = "shape"
    needs_picture: ClassVar[bool] = False
    quick: ClassVar[bool] = True

    reference: Reference
    encoder: Encoder
    centre: Array
    metric: Array
    whitening: Array | None = None

    @property
    def record(self) -> np.dtype[np.void]:
        vector = ("vector", "<f4", (self.metric.shape[1],))
        return np.dtype([vector, ("covered", "<f4"), ("noise_mm", "<f4")])

    def extract(self, face: Face) -> Shape:
        measures = measure_shape(face.view.depth_mm, face.skin, self.reference, self.encoder)
        return Shape((measures - self.centre) @ self.metric, face.covered, face.noise_mm)

    def pack(self, features: Shape) -> tuple[Array, float, float]:
        return features.vector, features.covered, features.noise_mm

    def recall(self, records: Array) -> Shape:
        return Shape(*(records[name].mean(axis=0) for name in ("vector", "covered", "noise_mm")))

    def compare(self, features: Shape, records: Array, offsets_deg: Array) -> Evidence:
        weights = _BLENDED_SHARE * pose_blend(offsets_deg) + (1 - _BLENDED_SHARE) / len(records)
        difference = features.vector - weights @ records["vector"]
        if self.whitening is not None:
            difference = difference @ self.whitening
        doubt = _DOUBT_AT_BEST + _DOUBT_IF_COVERED * features.covered**2
        doubt += _DOUBT_PER_MM2 * features.noise_mm**2
        worth = 1 / (1 + (features.noise_mm / _HALF_WORTH_NOISE_MM) ** 2)
        return Evidence(-0.5 * float(np.log(difference @ difference + doubt)), float(worth))

    def adapted(self, people: Sequence[Array]) -> "ShapeChannel":
        means = np.array([records["vector"].mean(axis=0) for records in people])
        within = np.vstack([r["vector"] - mean for r, mean in zip(people, means, strict=True)])
        variances, axes = np.linalg.eigh((within.T @ within).astype(np.float64))
        apart = pdist(means)
        if variances.mean() < 1e-9 or not apart.any():
            return self
        whitening = axes / np.sqrt(1 + _WHITENING_STRENGTH * variances / variances.mean())
        # Different people stay as far apart as before, so the thresholds keep their meaning.
        stretch = np.median(apart[apart > 0] / pdist(means @ whitening)[apart > 0])
        return replace(self, whitening=np.asarray(whitening * stretch, np.float32))


def measure_shape(depth_mm: Array, skin: Array, reference: Reference, encoder: Encoder) -> Array:
    """The patterns say how the surface folds; the relief, which they are blind to, how far. A
    patch's code counts for as much of it as was skin."""
    codes, shares = encoder.encode(describe_patches(depth_mm)), patch_shares(skin)
    weighted = codes.reshape(len(shares), -1) * np.sqrt(shares)[:, None]
    return np.concatenate([weighted.ravel(), reference.relief_mm(depth_mm)])
