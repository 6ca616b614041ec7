"""The picture's oriented gradient maps, cut into patches that lie within the face."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facelatch.arrays import Array, unit
from facelatch.face import grid

DIRECTIONS = 4
# Light from elsewhere changes what is broader than the first, and noise what is finer than the
# second. Lids, brows and creases lie between.
_LIGHTING_MM, _BLUR_MM = 2.5, 1.2

_HALF = 8
_SAMPLES = np.arange(1 - _HALF, _HALF, 2)
PATCH_LENGTH = len(_SAMPLES) ** 2 * DIRECTIONS


def _patch_centres() -> Array:
    """Down to the upper lip: below it, the picture says more about expression than about who."""
    inside = cv2.blur(grid.FACE.astype(np.float32), (2 * _HALF, 2 * _HALF)) > 0.9
    lattice = np.zeros(grid.SIZE, bool)
    lattice[2:91:8, ::8] = True
    return np.flatnonzero(inside & lattice)


CENTRES = _patch_centres()
_CELLS = CENTRES[:, None] + (_SAMPLES[:, None] * grid.COLUMNS + _SAMPLES).ravel()
# Each patch may slide by one cell. The first shift is none.
_SLIDE = (0, -1, 1)
SHIFTS = np.array([y * grid.COLUMNS + x for y in _SLIDE for x in _SLIDE])


def gradient_maps(picture: Array) -> Array:
    """How steeply brightness rises to the right, down, left and up, as unit vectors."""
    across, down = grid.slopes(grid.blur(picture, _BLUR_MM) - grid.blur(picture, _LIGHTING_MM))
    return unit(grid.blur(np.maximum(cv2.merge([across, down, -across, -down]), 0), _BLUR_MM))


def gradient_patches(picture: Array, shifts: Array = SHIFTS[:1]) -> Array:
    """(patches, shifts, PATCH_LENGTH)"""
    maps = gradient_maps(picture).reshape(-1, DIRECTIONS)
    cells = _CELLS[:, None, :] + shifts[:, None]
    patches: Array = maps.take(cells, axis=0).reshape(len(CENTRES), len(shifts), PATCH_LENGTH)
    return patches


def patch_means(image: Array) -> Array:
    means: Array = image.take(_CELLS).mean(axis=1)
    return means


@dataclass(frozen=True, eq=False)
class PictureCoder:
    """Takes away what every face has (patches, PATCH_LENGTH), keeps the main `axes` of the rest
    (PATCH_LENGTH, length), and whitens each patch in its own way (patches, length, length)."""

    mean: Array
    axes: Array
    whitening: Array

    @cached_property
    def _offset(self) -> Array:
        offset: Array = (self.mean @ self.axes)[:, None]
        return offset

    def code(self, picture: Array, shifts: Array) -> Array:
        """Unit vectors (patches, shifts, length)."""
        patches = gradient_patches(picture, shifts)
        codes = (patches.reshape(-1, PATCH_LENGTH) @ self.axes).reshape(*patches.shape[:2], -1)
        return unit((codes - self._offset) @ self.whitening)
