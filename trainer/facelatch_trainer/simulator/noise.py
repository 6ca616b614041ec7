"""Random fields, for skin, hair and a camera's errors."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array

# Fields over a head are drawn on the mean head seen from the front, one pixel a millimetre.
FRONT_SIDE_MM = 256
_FIELD_SIDE = 3072


def smooth_noise(rng: Generator, size: tuple[int, ...], sigma: float) -> Array:
    """Noise of unit variance, correlated over `sigma` pixels."""
    shrink = max(1, int(sigma / 1.5))
    small = white_noise(rng, (size[0] // shrink + 1, size[1] // shrink + 1))
    blurred = cv2.GaussianBlur(small, (0, 0), max(sigma / shrink, 0.1))
    small = blurred / np.float32(cv2.meanStdDev(blurred)[1].item())
    if shrink == 1:
        return small[: size[0], : size[1]]
    return cv2.resize(small, (size[1], size[0]), interpolation=cv2.INTER_CUBIC)


def white_noise(rng: Generator, size: tuple[int, ...]) -> Array:
    """A random piece of one large field, since drawing it afresh took a third of all the time."""
    top, left = rng.integers(_FIELD_SIDE - np.array(size))
    return _field()[top : top + size[0], left : left + size[1]]


@cache
def _field() -> Array:
    return np.random.default_rng(0).standard_normal((_FIELD_SIDE, _FIELD_SIDE), np.float32)


def noise_at(rng: Generator, x_mm: Array, y_mm: Array, sigma_mm: float) -> Array:
    """Such noise at places on the head."""
    rows, columns = (
        (axis + FRONT_SIDE_MM // 2).clip(0, FRONT_SIDE_MM - 1).astype(int) for axis in (y_mm, x_mm)
    )
    values: Array = smooth_noise(rng, (FRONT_SIDE_MM,) * 2, sigma_mm)[rows, columns]
    return values
