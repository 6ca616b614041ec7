"""A view: what one frame, or several fused, show of a face, laid on the grid."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import PictureKind
from facelatch.capture.raster import rasterise
from facelatch.face import grid
from facelatch.face.crop import Crop
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference

_MAX_STEP_MM = 14
_DARKEST = 12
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
    drawn = from_the_front(crop, pose)
    # Where the far cheek is hidden, the neck or hair behind it would show through.
    seen = np.abs(drawn[..., 0] - reference.depth_mm) < reference.leeway_mm
    toward = (pose.camera_mm / pose.distance_mm).astype(np.float32)
    facing = np.tensordot(toward, reference.normals, 1).clip(0.15, 1)
    picture = None
    skin = np.sort(drawn[..., 1][seen & grid.FACE][::7])
    if crop.picture is not None and len(skin):
        dim, level, bright = skin[np.array([1, 10, 15]) * len(skin) // 20]
        # A dark, blank or burnt-out picture counts as none.
        if level >= _DARKEST and dim < level < bright:
            picture = np.log(drawn[..., 1] / level + np.float32(0.05)) * seen
    nearness = np.float32(min(_USUAL_MM / pose.distance_mm, 1.5) ** 3)
    return View(
        np.where(seen, drawn[..., 0], np.float32(0)),
        seen * facing**2 * nearness,
        picture,
        None if picture is None else crop.kind,
        pose.yaw_deg,
        pose.pitch_deg,
        pose.distance_mm,
    )


def from_the_front(crop: Crop, pose: Pose) -> Array:
    """Depth and brightness (rows, columns, 2). The depth is infinite where nothing was seen."""
    brightness = crop.depth_mm if crop.picture is None else crop.picture
    corners, triangles = _mesh(crop.depth_mm, brightness, crop.lens, pose.rotation, pose.nose_mm)
    return rasterise(corners, triangles, grid.SIZE)


@compiled
def _mesh(
    depth: Array, brightness: Array, lens: Array, turn: Array, shift: Array
) -> tuple[Array, Array]:
    """The readings in grid coordinates, joined into triangles except across a step in depth."""
    rows, columns = depth.shape
    corners = np.empty((rows * columns, 4), np.float32)
    triangles = np.empty((2 * rows * columns, 3), np.int32)
    count = 0
    for row in range(rows):
        for column in range(columns):
            d = depth[row, column]
            x = (column - lens[2]) / lens[0] * d - shift[0]
            y = (row - lens[3]) / lens[1] * d - shift[1]
            z = d - shift[2]
            i = row * columns + column
            for k in range(3):
                corners[i, k] = turn[0, k] * x + turn[1, k] * y + turn[2, k] * z
            corners[i, 0] = corners[i, 0] / grid.PITCH_MM + grid.NOSE_COLUMN
            corners[i, 1] = corners[i, 1] / grid.PITCH_MM + grid.NOSE_ROW
            corners[i, 3] = brightness[row, column]
            if row == 0 or column == 0:
                continue
            above, left = depth[row - 1, column], depth[row, column - 1]
            for third, corner in ((d, i), (depth[row - 1, column - 1], i - columns - 1)):
                nearest = min(above, left, third)
                if nearest > 0 and max(above, left, third) - nearest < _MAX_STEP_MM:
                    triangles[count, 0], triangles[count, 1] = i - columns, i - 1
                    triangles[count, 2] = corner
                    count += 1
    return corners, triangles[:count]
