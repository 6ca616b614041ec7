"""Average views of one face into a cleaner, fuller one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.view import View


def fuse(views: Sequence[View], backdrop_mm: Array) -> View:
    """The views lie in the same coordinates. Holes take the shape of `backdrop_mm`, so the
    result's maps are whole, though its weight stays 0 where nothing was seen."""
    depths = np.stack([view.depth_mm for view in views])
    placed = np.array([(view.yaw_deg, view.pitch_deg, view.distance_mm) for view in views])
    # A far view is blurred as well as noisy, so beside a near one it counts for less again.
    distances_mm = placed[:, 2].clip(1).astype(np.float32)
    shares = (distances_mm.min() / distances_mm) ** 3
    weights = np.stack([view.weight for view in views]) * shares[:, None, None]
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


def _mean(maps: Array, weights: Array) -> Array:
    mean: Array = np.einsum("nij,nij->ij", maps, weights) / np.maximum(weights.sum(axis=0), 1e-12)
    return mean
