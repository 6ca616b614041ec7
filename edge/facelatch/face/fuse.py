"""Average views of one face into a cleaner, fuller one."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.face import grid
from facelatch.face.view import View

_STRAY_MM = np.float32(2.5)
_BOX = np.full(5, 1 / 5, np.float32)


def fuse(views: Sequence[View], backdrop_mm: Array, robust: bool = True) -> View:
    """The views lie in the same coordinates. Holes take the shape of `backdrop_mm`, so the
    result's maps are whole, though its weight stays 0 where nothing was seen."""
    depths = np.stack([view.depth_mm for view in views])
    placed = np.array([(view.yaw_deg, view.pitch_deg, view.distance_mm) for view in views])
    # A far view is blurred as well as noisy, so beside a near one it counts for less again.
    distances_mm = placed[:, 2].clip(1).astype(np.float32)
    shares = (distances_mm.min() / distances_mm) ** 3
    weights = given = np.stack([view.weight for view in views]) * shares[:, None, None]
    # A mouth that opens, or a hand that passes, in a few frames should leave no trace.
    for _ in range(2 if robust and len(views) > 2 else 0):
        strays_mm = (depths - _mean(depths, weights)) * (given > 0)
        for stray_mm in strays_mm:
            cv2.sepFilter2D(stray_mm, -1, _BOX, _BOX, stray_mm)
        weights = _trusted(given.ravel(), strays_mm.ravel()).reshape(given.shape)
    weight = weights.sum(axis=0)
    depth_mm = backdrop_mm + grid.fill(_mean(depths, weights) - backdrop_mm, weight > 0)

    kinds = Counter(view.kind for view in views if view.kind)
    kind = kinds.most_common(1)[0][0] if kinds else None
    picture = None
    if kind:
        same = [index for index, view in enumerate(views) if view.kind == kind]
        pictures = np.array([views[index].picture for index in same])
        picture = grid.fill(_mean(pictures, weights[same]), weights[same].max(axis=0) > 0)
    yaw, pitch, distance = np.average(placed, axis=0, weights=shares**2)
    return View(depth_mm, weight, picture, kind, float(yaw), float(pitch), float(distance))


@compiled
def _trusted(weights: Array, strays_mm: Array) -> Array:
    trusted: Array = weights / np.square(np.float32(1) + np.square(strays_mm / _STRAY_MM))
    return trusted


def _mean(maps: Array, weights: Array) -> Array:
    mean: Array = np.einsum("nij,nij->ij", maps, weights) / np.maximum(weights.sum(axis=0), 1e-12)
    return mean
