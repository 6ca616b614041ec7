"""An enrolment as a plaster cast that can be turned: its shape alone, never its picture."""

import io

import cv2
import numpy as np
from PIL import Image

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.enrolled import enrolled_faces
from facelatch.face.enrolment import Enrolment
from facelatch_hub.credentials import faces

TURNS_DEG = range(-40, 41, 8)

_ZOOM = 3
_NOWHERE = -9.0  # a column outside the picture
_PIVOT_MM = 40  # behind the nose tip
_SHADOW, _LIGHT = np.array([38, 62, 70]), np.array([240, 244, 240])


def turntable(enrolment: Enrolment) -> bytes:
    """One PNG, with a frame for each of `TURNS_DEG` side by side."""
    with faces.recognizing(everyone=False) as recognizer:
        depth_mm = enrolled_faces(enrolment, recognizer.model.reference)[0].view.depth_mm
    depth_mm = grid.blur(depth_mm, 1.6)
    outline = np.abs(grid.X_MM / 64) ** 2.3 + np.abs((grid.Y_MM + 8) / 84) ** 2.3
    maps = depth_mm, grid.shaded(depth_mm) ** 1.6, outline, grid.X_MM
    depth_mm, light, outline, x_mm = (
        cv2.resize(each.astype(np.float32), None, fx=_ZOOM, fy=_ZOOM) for each in maps
    )
    colour = _SHADOW + light[..., None] * (_LIGHT - _SHADOW)
    cast = np.dstack([colour, 255 * ((1 - outline) * 12).clip(0, 1)]).astype(np.uint8)
    strip = np.hstack([_turned(cast, x_mm, depth_mm, turn) for turn in TURNS_DEG])
    png = io.BytesIO()
    Image.fromarray(strip).save(png, "PNG", compress_level=3)
    return png.getvalue()


def _turned(cast: Array, x_mm: Array, depth_mm: Array, turn_deg: float) -> Array:
    """Each row slides on its own, and a point that another has slid past is hidden."""
    if turn_deg < 0:
        return _turned(cast[:, ::-1], x_mm, depth_mm[:, ::-1], -turn_deg)[:, ::-1]
    turn = np.radians(turn_deg)
    slid_mm = x_mm * np.cos(turn) + (_PIVOT_MM - depth_mm) * np.sin(turn)
    source = np.full(depth_mm.shape, _NOWHERE, np.float32)
    for row in np.flatnonzero(cast[..., 3].any(axis=1)):
        columns = np.flatnonzero(cast[row, :, 3])
        reached_mm = np.maximum.accumulate(slid_mm[row, columns])
        source[row] = np.interp(x_mm[0], reached_mm, columns, _NOWHERE, _NOWHERE)
    rows = np.indices(source.shape, np.float32)[0]
    return cv2.remap(np.ascontiguousarray(cast), source, rows, cv2.INTER_LINEAR)
