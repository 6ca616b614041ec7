"""The part of a frame around one head, at the grid's pitch, without spikes, pinholes or wires."""

from dataclasses import dataclass

import cv2
import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import Frame, PictureKind
from facelatch.face.grid import PITCH_MM

_REACH_MM = 115
_IN_FRONT_MM, _BEHIND_MM = 120, 170
_SPIKE_MM = 5
# Beside a stray reading, a pixel this much brighter or darker than those around belongs to it.
_CONTRAST = 1.25


@dataclass(frozen=True, eq=False)
class Crop:
    """`depth_mm` is 0 where there is no reading. `lens` is fx, fy, cx, cy for these pixels."""

    depth_mm: Array
    lens: Array
    picture: Array | None = None
    kind: PictureKind | None = None


def crop_head(frame: Frame, nose_mm: Array) -> Crop:
    lens = frame.lens
    x, y, z = nose_mm
    step = max(1, int(PITCH_MM * lens.fx / z + 0.25))
    left, right = _span(x / z * lens.fx + lens.cx, _REACH_MM * lens.fx / z, lens.width, step)
    top, bottom = _span(y / z * lens.fy + lens.cy, _REACH_MM * lens.fy / z, lens.height, step)
    window = np.s_[top:bottom, left:right]
    depth_mm = _pool(
        np.array(frame.depth[window]), frame.unit_mm, step, z - _IN_FRONT_MM, z + _BEHIND_MM
    )
    # Where most neighbours have a reading the median fills the hole; elsewhere it is 0.
    median = cv2.medianBlur(depth_mm, 5)
    stray = np.abs(depth_mm - median) > _SPIKE_MM
    depth_mm = np.where(stray, median, depth_mm)
    centre = np.array([lens.cx - left, lens.cy - top]) - (step - 1) / 2
    pooled_lens = np.array([lens.fx, lens.fy, *centre]) / step
    if frame.picture is None:
        return Crop(depth_mm, pooled_lens)
    pixels = frame.picture.pixels[window].astype(np.float32)
    picture = cv2.resize(pixels, depth_mm.shape[::-1], interpolation=cv2.INTER_AREA)
    picture = _painted_over(picture, stray & (median > 0))
    return Crop(depth_mm, pooled_lens, picture, frame.picture.kind)


def _painted_over(picture: Array, stray: Array) -> Array:
    """Something thin before the skin, such as a spectacle frame, leaves the picture too."""
    usual = cv2.medianBlur(picture, 5)
    unusual = (picture > usual * _CONTRAST) | (picture * _CONTRAST < usual)
    beside = cv2.dilate(stray.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    kept = (~(stray | (beside & unusual))).astype(np.float32)
    around = [cv2.GaussianBlur(one, (7, 7), 1) for one in (picture * kept, kept)]
    return np.where(kept, picture, (around[0] + 1e-4 * usual) / (around[1] + 1e-4))


def _span(centre: float, reach: float, size: int, step: int) -> tuple[int, int]:
    """A range of whole steps, at least two, that lies within the image."""
    start = int(np.clip(centre - reach, 0, max(size - 2 * step, 0)))
    stop = int(np.clip(centre + reach, start + 2 * step, size))
    return start, start + (stop - start) // step * step


@compiled
def _pool(depth: Array, unit_mm: float, step: int, near_mm: float, far_mm: float) -> Array:
    """The mean of each block's readings, where at least half of them are in range."""
    pooled = np.zeros((depth.shape[0] // step, depth.shape[1] // step), np.float32)
    for row in range(pooled.shape[0]):
        for column in range(pooled.shape[1]):
            total, count = 0.0, 0
            for y in range(row * step, (row + 1) * step):
                for x in range(column * step, (column + 1) * step):
                    z = depth[y, x] * unit_mm
                    if near_mm < z < far_mm:
                        total += z
                        count += 1
            if 2 * count >= step * step:
                pooled[row, column] = total / count
    return pooled
