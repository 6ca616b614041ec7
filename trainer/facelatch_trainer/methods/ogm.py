"""Oriented gradient maps, and SIFT keypoints on them (S part 2)."""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch_trainer.methods.interface import Descriptor, Panel
from facelatch_trainer.methods.keypoints import Keypoints, sift, to_bytes, with_keypoints
from facelatch_trainer.methods.portrait import RANGE_IMAGE, Portrait, equalised

DEGREES = range(0, 360, 45)
PICTURE_RADIUS, RANGE_RADIUS = 1.5, 1.0


def oriented_gradient_maps(image: Array, radius: float) -> Array:
    """(8, rows, columns), of unit length at each pixel. Angles run clockwise from the right."""
    down, right = np.gradient(image)
    rising = (np.maximum(np.cos(a) * right + np.sin(a) * down, 0) for a in np.radians(DEGREES))
    maps = np.stack([cv2.GaussianBlur(one.astype(np.float32), (0, 0), radius) for one in rising])
    return np.asarray(maps / (np.linalg.norm(maps, axis=0) + np.float32(1e-9)))


@dataclass(frozen=True)
class OgmKeypoints(Descriptor):
    of: Literal["picture", "range"]

    def describe(self, face: Portrait, learned: Any) -> list[Keypoints] | None:
        return [sift(image) for image in self._maps(face).values()] or None

    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        return with_keypoints(self._maps(face), self.describe(face, learned) or [])

    def _maps(self, face: Portrait) -> dict[str, Array]:
        if self.of == "range":
            image, radius = face.view.depth_mm, RANGE_RADIUS
        elif face.view.picture is not None:
            image, radius = equalised(face.view.picture), PICTURE_RADIUS
        else:
            return {}
        maps = to_bytes(oriented_gradient_maps(RANGE_IMAGE.cut(image), radius), 0, 0.5**0.5)
        return {f"{self.of}, {angle}°": one for angle, one in zip(DEGREES, maps, strict=True)}
