"""The picture's oriented gradient maps, compared patch by patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facelatch.arrays import Array, compiled, unit
from facelatch.channels.channel import USUAL_SKIN_SHARE, Evidence, fisher_z, pose_blend
from facelatch.face.face import Face
from facelatch.features.gradients import CENTRES, SHIFTS, PictureCoder, patch_means

_CODE_STEP = np.float32(1 / 127)
_FULL_WORTH = 0.65
# Gradients follow the light. This much difference in the patches' log brightness halves the worth.
_HALF_WORTH_LIGHTING = 0.13


@dataclass(frozen=True, eq=False)
class Patches:
    """Unit `codes` (patches, shifts, length), and each patch's share of skin and log brightness."""

    codes: Array
    skin: Array
    brightness: Array


@dataclass(frozen=True, eq=False)
class GradientChannel:
    """Its likeness is the patches' mean correlation, as Fisher's z."""

    name: ClassVar[str] = "gradients"
    needs_picture: ClassVar[bool] = True
    quick: ClassVar[bool] = True

    coder: PictureCoder

    @property
    def record(self) -> np.dtype[np.void]:
        codes = ("codes", "i1", (len(CENTRES), self.coder.whitening.shape[1]))
        return np.dtype([codes, *((name, "<f2", len(CENTRES)) for name in ("skin", "brightness"))])

    def extract(self, face: Face) -> Patches:
        picture = face.view.picture
        assert picture is not None
        return Patches(
            self.coder.code(picture, SHIFTS), patch_means(face.skin), patch_means(picture)
        )

    def pack(self, features: Patches) -> tuple[Array, Array, Array]:
        return np.rint(features.codes[:, 0] / _CODE_STEP), features.skin, features.brightness

    def recall(self, records: Array) -> Patches:
        codes, skin, brightness = (
            records[name].mean(axis=0, dtype=np.float32) for name in ("codes", "skin", "brightness")
        )
        return Patches(unit(codes)[:, None], skin, brightness)

    def compare(self, features: Patches, records: Array, offsets_deg: Array) -> Evidence:
        blend = pose_blend(offsets_deg)
        agreement = fisher_z(best_correlations(features.codes, records["codes"].copy(), blend))
        # A patch counts as far as it was skin on both days.
        skin = features.skin * records["skin"].max(axis=0) + 1e-3
        weights = skin**2 / (skin @ skin)
        relit = features.brightness - blend @ records["brightness"]
        lighting = weights @ (relit - weights @ relit) ** 2
        worth = min(skin.mean() / USUAL_SKIN_SHARE**2, 1) / (1 + lighting / _HALF_WORTH_LIGHTING**2)
        return Evidence(float(weights @ agreement), float(_FULL_WORTH * worth))

    def adapted(self, people: Sequence[Array]) -> "GradientChannel":
        return self


@compiled
def best_correlations(codes: Array, enrolled: Array, blend: Array) -> Array:
    """For each patch, over the shifts of the probe's `codes` and over the `enrolled` views
    (views, patches, length), with their `blend` as one more view."""
    views, patches, length = enrolled.shape
    best, choices = np.full(patches, -1, np.float32), np.empty((views + 1, length), np.float32)
    for patch in range(patches):
        choices[views] = 0
        for view in range(views):
            for i in range(length):
                choices[view, i] = enrolled[view, patch, i]
                choices[views, i] += blend[view] * choices[view, i]
        products = choices @ codes[patch].T
        for view in range(views + 1):
            squares, most = np.float32(1e-12), products[view, 0]
            for i in range(length):
                squares += choices[view, i] * choices[view, i]
            for shift in range(codes.shape[1]):
                most = max(most, products[view, shift])
            best[patch] = max(best[patch], most / np.sqrt(squares))
    return best
