"""A signature: what is compared of a face."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import PictureKind
from facelatch.face.face import Face
from facelatch.face.reference import Reference
from facelatch.features.encoder import Encoder
from facelatch.features.gradients import SHIFTS, PictureCoder, patch_means
from facelatch.features.lndp import describe_patches


@dataclass(frozen=True, eq=False)
class Signature:
    """`shape` lies in a space where two strangers are about 1 apart. `picture` holds unit codes
    (patches, shifts, length), and `patch_seen` (patches) how much of each the camera saw."""

    shape: Array
    picture: Array | None
    patch_seen: Array
    kind: PictureKind | None
    yaw_deg: float
    pitch_deg: float
    covered: float
    noise_mm: float


@dataclass(frozen=True, eq=False)
class Describer:
    """`metric` (features, length) projects a face's features, less `centre`, to its shape."""

    reference: Reference
    encoder: Encoder
    centre: Array
    metric: Array
    picture_coder: PictureCoder

    def describe(self, face: Face, shifts: Array = SHIFTS) -> Signature:
        view = face.view
        features = shape_features(view.depth_mm, self.reference, self.encoder)
        return Signature(
            (features - self.centre) @ self.metric,
            None if view.picture is None else self.picture_coder.code(view.picture, shifts),
            patch_means(view.seen),
            view.kind,
            view.yaw_deg,
            view.pitch_deg,
            face.covered,
            face.noise_mm,
        )


def shape_features(depth_mm: Array, reference: Reference, encoder: Encoder) -> Array:
    """The patterns say how the surface folds; the relief, which they are blind to, how far."""
    return np.concatenate(
        [encoder.encode(describe_patches(depth_mm)), reference.relief_mm(depth_mm)]
    )
