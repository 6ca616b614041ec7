"""The picture's oriented gradient maps, cut into patches that lie within the face."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facelatch.arrays import Array, unit
from facelatch.face import grid

_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_LIGHTING_MM = 10
_BLUR_MM = 2
# Gradients this faint are noise, and are not stretched to full length.
_FAINT = 0.004

_HALF = 8
_SAMPLES = np.arange(1 - _HALF, _HALF, 2)
PATCH_LENGTH = len(_SAMPLES) ** 2 * len(_ANGLES)


def _patch_centres() -> Array:
    """Down to the upper lip: below it, the picture says more about expression than about who."""
    inside = cv2.blur(grid.FACE.astype(np.float32), (2 * _HALF, 2 * _HALF)) > 0.9
    lattice = np.zeros(grid.SIZE, bool)
    lattice[2:91:8, ::8] = True
    return np.flatnonzero(inside & lattice)


CENTRES = _patch_centres()
_CELLS = CENTRES[:, None] + (_SAMPLES[:, None] * grid.COLUMNS + _SAMPLES).ravel()
# Each patch may slide up to 3 mm. The first shift is none.
_SLIDE = (0, -1, 1, -2, 2)
SHIFTS = np.array([y * grid.COLUMNS + x for y in _SLIDE for x in _SLIDE if abs(y) + abs(x) <= 2])


def gradient_maps(picture: Array) -> Array:
    """How steeply brightness rises in each of 8 directions, as unit vectors (rows, columns, 8)."""
    slopes = cv2.merge(grid.slopes(picture - grid.blur(picture, _LIGHTING_MM)))
    rising = np.maximum(slopes.reshape(-1, 2) @ _DIRECTIONS.T, 0)
    maps = grid.blur(rising.reshape(*grid.SIZE, -1), _BLUR_MM).reshape(rising.shape)
    maps /= np.sqrt(np.einsum("ij,ij->i", maps, maps) + np.float32(_FAINT**2))[:, None]
    return maps.reshape(*grid.SIZE, -1)


def gradient_patches(picture: Array, shifts: Array = SHIFTS[:1]) -> Array:
    """(patches, shifts, PATCH_LENGTH)"""
    maps = gradient_maps(picture).reshape(-1, len(_ANGLES))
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
