"""Principal curvatures from a local cubic fit, and the shape maps made of them (T 3.5)."""

from functools import cache
from typing import Literal

import cv2
import numpy as np

from facelatch.arrays import Array

ShapeMap = Literal["shape index", "curvedness", "mean curvature", "Gaussian curvature"]

_REACH = 4


def principal_curvatures(depth_mm: Array, pitch_mm: float) -> tuple[Array, Array]:
    """The greatest and the least, a millimetre. A bump towards the camera is negative."""
    p, q, r, s, t = (
        cv2.filter2D(-depth_mm.astype(np.float64), -1, kernel, borderType=cv2.BORDER_REPLICATE)
        for kernel in _derivative_kernels(pitch_mm)
    )
    stretch = 1 + p * p + q * q
    mean = ((1 + q * q) * r - 2 * p * q * s + (1 + p * p) * t) / (2 * stretch**1.5)
    half_gap = np.sqrt(np.maximum(mean**2 - (r * t - s * s) / stretch**2, 0))
    return mean + half_gap, mean - half_gap


def shape_map(depth_mm: Array, pitch_mm: float, kind: ShapeMap) -> Array:
    most, least = principal_curvatures(depth_mm, pitch_mm)
    if kind == "shape index":
        return np.asarray(0.5 - np.arctan2(most + least, most - least) / np.pi)
    if kind == "curvedness":
        return np.asarray(np.sqrt((most**2 + least**2) / 2))
    return np.asarray((most + least) / 2 if kind == "mean curvature" else most * least)


def pyramidal_shape_map(depth_mm: Array, pitch_mm: float, kind: ShapeMap) -> Array:
    """The maps at scales 1, ½ and ¼, enlarged and summed."""
    half = cv2.pyrDown(depth_mm)
    total = shape_map(cv2.pyrDown(half), 4 * pitch_mm, kind)
    for level, step in ((half, 2), (depth_mm, 1)):
        enlarged = cv2.pyrUp(total, dstsize=level.shape[::-1])
        total = enlarged + shape_map(level, step * pitch_mm, kind)
    return total


@cache
def _derivative_kernels(pitch_mm: float) -> Array:
    """Filters that give the fitted cubic's derivatives: x, y, xx, xy and yy."""
    y, x = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1] * pitch_mm
    terms = [x, y, x * x / 2, x * y, y * y / 2, x**0, x**3, x * x * y, x * y * y, y**3]
    fit = np.linalg.pinv(np.reshape(terms, (len(terms), -1)).T)
    return fit[:5].reshape(5, *x.shape)
