"""A view: what one frame, or several fused, show of a face, laid on the grid."""

from dataclasses import dataclass, replace

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import PictureKind
from facelatch.face import grid
from facelatch.face.crop import Crop
from facelatch.face.front import from_the_front
from facelatch.face.picture import picture_problem
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference

_LEAST_FACING = np.float32(0.15)
_SKIN = np.flatnonzero(grid.FACE)[::7]
_USUAL_MM = 600
# A dim picture is grainy, so it is blurred by this over the skin's grey level.
_GRAIN_MM = 32


@dataclass(frozen=True, eq=False)
class View:
    """Maps on the grid. `weight` counts frames seen squarely from 0.6 m; 0 is unseen.
    `picture` is the logarithm of brightness over the face's median, so exposure drops out.
    `brightness` is that median as a share of white. `picture_problem` says why there is none."""

    depth_mm: Array
    weight: Array
    picture: Array | None
    kind: PictureKind | None
    yaw_deg: float
    pitch_deg: float
    distance_mm: float
    brightness: float | None = None
    picture_problem: str | None = None

    @property
    def seen(self) -> Array:
        seen: Array = self.weight > 0
        return seen

    @property
    def turn_deg(self) -> float:
        return float(np.hypot(self.yaw_deg, self.pitch_deg))

    def mirrored(self) -> "View":
        depth_mm, weight = self.depth_mm[:, ::-1].copy(), self.weight[:, ::-1].copy()
        picture = None if self.picture is None else self.picture[:, ::-1].copy()
        maps = replace(self, depth_mm=depth_mm, weight=weight, picture=picture)
        return replace(maps, yaw_deg=-self.yaw_deg)


def lay_on_grid(crop: Crop, pose: Pose, reference: Reference) -> View:
    """Turn the crop to face the front. What the camera saw at a glancing angle weighs less."""
    depth_mm, brightness = from_the_front(crop, pose)
    toward = (pose.camera_mm / pose.distance_mm).astype(np.float32)
    nearness = np.float32(min(_USUAL_MM / pose.distance_mm, 1.5) ** 3)
    depth_mm, weight = _weighed(
        depth_mm, reference.depth_mm, reference.leeway_mm, reference.normals, toward, nearness
    )
    seen, placed = weight > 0, (pose.yaw_deg, pose.pitch_deg, pose.distance_mm)
    skin = np.sort(brightness.take(_SKIN[seen.take(_SKIN)]))
    level = float(skin[len(skin) // 2]) if len(skin) else 0
    white = 255 if crop.brightest <= 255 else 65_535
    share = level / white if len(skin) and crop.picture is not None else None
    if problem := picture_problem(crop, pose, skin, level):
        return View(depth_mm, weight, None, None, *placed, share, problem)
    picture = grid.blur(np.log(brightness / level + np.float32(0.05)) * seen, _GRAIN_MM / level)
    return View(depth_mm, weight, picture, crop.kind, *placed, share)


def relief_maps(view: View, reference: Reference) -> Array:
    """As the networks take a view, at half size: its relief, and how well each part was seen beside
    the rest. Both are 0 where it was not."""
    seen, weight = grid.halved(view.seen.astype(np.float32)) == 1, grid.halved(view.weight)
    relief = grid.halved(reference.relief(view.depth_mm))
    maps: Array = np.stack([relief, np.sqrt(weight / (weight.max() or 1))]) * seen
    return maps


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
