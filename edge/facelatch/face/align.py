"""Register a view once more, to the reference or to another face, and redraw it there."""

from dataclasses import replace

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.crop import Crop
from facelatch.face.pose import Pose
from facelatch.face.register import Surface, register
from facelatch.face.view import View

# Seen from this far, a camera's image is the grid itself, so one ICP serves frames and views.
_AFAR_MM = 50_000.0
_LENS = np.array([*[_AFAR_MM / grid.PITCH_MM] * 2, grid.NOSE_COLUMN, grid.NOSE_ROW])
_IN_PLACE = Pose(np.eye(3), np.array([0, 0, _AFAR_MM]))


def locate(view: View, surface: Surface) -> Pose:
    """Where the surface lies in the view."""
    crop = Crop((view.depth_mm + np.float32(_AFAR_MM)) * view.seen, _LENS)
    pose = register(crop, surface, _IN_PLACE).pose
    return Pose(pose.rotation, pose.nose_mm - _IN_PLACE.nose_mm)


def redraw(view: View, pose: Pose) -> View:
    """The view in the coordinates of a face at `pose`, which is a few degrees away at most."""
    turn, shift = pose.rotation.astype(np.float32), pose.nose_mm.astype(np.float32)
    flat = [turn[k, 0] * grid.X_MM + turn[k, 1] * grid.Y_MM + shift[k] for k in range(3)]
    depth_mm = view.depth_mm
    for _ in range(2):
        columns = (flat[0] + turn[0, 2] * depth_mm) / grid.PITCH_MM + grid.NOSE_COLUMN
        rows = (flat[1] + turn[1, 2] * depth_mm) / grid.PITCH_MM + grid.NOSE_ROW
        depth_mm = (_sample(view.depth_mm, columns, rows) - flat[2]) / turn[2, 2]
    weight = cv2.remap(view.weight, columns, rows, cv2.INTER_NEAREST)
    # Cubic, since the gradient maps go by the finest detail.
    picture = (
        None if view.picture is None else _sample(view.picture, columns, rows, cv2.INTER_CUBIC)
    )
    return replace(view, depth_mm=depth_mm, weight=weight, picture=picture)


def _sample(image: Array, columns: Array, rows: Array, how: int = cv2.INTER_LINEAR) -> Array:
    return cv2.remap(image, columns, rows, how, None, cv2.BORDER_REPLICATE)
