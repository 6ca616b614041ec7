"""A view: what one frame, or several fused, show of a face, laid on the grid."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import PictureKind
from facelatch.face import grid
from facelatch.face.crop import Crop
from facelatch.face.front import from_the_front
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference

_LEAST_FACING = np.float32(0.15)
_DARKEST, _SKIN = 12, np.flatnonzero(grid.FACE)[::7]
_USUAL_MM = 600


@dataclass(frozen=True, eq=False)
class View:
    """Maps on the grid. `weight` counts frames seen squarely from 0.6 m; 0 is unseen.
    `picture` is the logarithm of brightness over the face's median, so exposure drops out."""

    depth_mm: Array
    weight: Array
    picture: Array | None
    kind: PictureKind | None
    yaw_deg: float
    pitch_deg: float
    distance_mm: float

    @property
    def seen(self) -> Array:
        seen: Array = self.weight > 0
        return seen


def lay_on_grid(crop: Crop, pose: Pose, reference: Reference) -> View:
    """Turn the crop to face the front. What the camera saw at a glancing angle weighs less."""
    depth_mm, brightness = from_the_front(crop, pose)
    toward = (pose.camera_mm / pose.distance_mm).astype(np.float32)
    nearness = np.float32(min(_USUAL_MM / pose.distance_mm, 1.5) ** 3)
    depth_mm, weight = _weighed(
        depth_mm, reference.depth_mm, reference.leeway_mm, reference.normals, toward, nearness
    )
    picture = None if crop.picture is None else _levelled(brightness, weight > 0)
    kind = None if picture is None else crop.kind
    return View(depth_mm, weight, picture, kind, pose.yaw_deg, pose.pitch_deg, pose.distance_mm)


def _levelled(brightness: Array, seen: Array) -> Array | None:
    """A dark, blank or burnt-out picture counts as none."""
    skin = np.sort(brightness.take(_SKIN[seen.take(_SKIN)]))
    if not len(skin):
        return None
    dim, level, bright = (skin[twentieths * len(skin) // 20] for twentieths in (1, 10, 15))
    if level < _DARKEST or not dim < level < bright:
        return None
    picture: Array = np.log(brightness / level + np.float32(0.05)) * seen
    return picture


@compiled
def _weighed(
    depth: Array,
    expected: Array,
    leeway: Array,
    normals: Array,
    toward: Array,
    nearness: np.float32,
) -> tuple[Array, Array]:
    """Depth and weight, both 0 where the depth is not this face's: where the far cheek is hidden,
    the neck or hair behind it would show through."""
    kept, weight = np.empty_like(depth), np.empty_like(depth)
    (x, y, z), none = toward, np.float32(0)
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            facing = x * normals[0, i, j] + y * normals[1, i, j] + z * normals[2, i, j]
            facing = max(facing, _LEAST_FACING)
            seen = abs(depth[i, j] - expected[i, j]) < leeway[i, j]
            kept[i, j] = depth[i, j] if seen else none
            weight[i, j] = facing * facing * nearness if seen else none
    return kept, weight
