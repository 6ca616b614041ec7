"""The picture's oriented gradient maps, compared patch by patch."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facelatch.arrays import Array, unit
from facelatch.channels.channel import CODE_STEP, blended, fisher_z
from facelatch.face.face import Face
from facelatch.features.gradients import CENTRES, SHIFTS, PictureCoder, patch_means


@dataclass(frozen=True, eq=False)
class Patches:
    """Unit `codes` (patches, shifts, length), and each patch's share of skin."""

    codes: Array
    skin: Array


@dataclass(frozen=True, eq=False)
class GradientChannel:
    """Its likeness is how far the patches' correlations peak, on average."""

    name: ClassVar[str] = "gradients"
    needs_picture: ClassVar[bool] = True
    quick: ClassVar[bool] = True

    coder: PictureCoder

    @property
    def record(self) -> np.dtype[np.void]:
        codes = ("codes", "i1", (len(CENTRES), self.coder.axes.shape[1]))
        return np.dtype([codes, ("skin", "u1", len(CENTRES))])

    def extract(self, face: Face, shifts: Array = SHIFTS) -> Patches:
        assert face.view.picture is not None
        return Patches(self.coder.code(face.view.picture, shifts), patch_means(face.skin))

    def pack(self, face: Face) -> tuple[Array, Array]:
        features = self.extract(face, SHIFTS[:1])
        return np.rint(features.codes[:, 0] / CODE_STEP), np.rint(features.skin / CODE_STEP)

    def recall(self, records: Array) -> Patches:
        codes, skin = (records[name].mean(axis=0, dtype=np.float32) for name in ("codes", "skin"))
        return Patches(unit(codes)[:, None], skin * CODE_STEP)

    def compare(self, features: Patches, records: Array, blends: Array) -> dict[str, Array]:
        enrolled = unit(blended(blends, records["codes"]))
        correlations = features.codes @ enrolled.transpose(1, 2, 0)
        # One person's patches agree at one shift. What strangers share is broad, and suits any.
        peaks = (fisher_z(correlations.max(axis=1)) - correlations.mean(axis=1) / 2).T
        # A patch counts as far as it was skin on both days.
        weights = np.square(features.skin * records["skin"].max(axis=1) * CODE_STEP + 1e-3)
        return {self.name: (weights * peaks).sum(axis=1) / weights.sum(axis=1)}
