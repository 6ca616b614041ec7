"""The part of a frame around one head, at the grid's pitch, without spikes, pinholes or wires."""

from dataclasses import dataclass

import cv2
import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import Frame, PictureKind
from facelatch.face.grid import PITCH_MM
from facelatch.face.strays import paint_over, replace_strays

# A head lies within the first of its nose to each side, and within the second above and behind.
HEAD_WIDTH_MM, HEAD_LENGTH_MM = 115, 170


@dataclass(frozen=True, eq=False)
class Crop:
    """`depth_mm` is 0 where there is no reading. `lens` is fx, fy, cx, cy for these pixels.
    `brightest` is the highest value in the whole picture, which is where it clips if it does."""

    depth_mm: Array
    lens: Array
    picture: Array | None = None
    kind: PictureKind | None = None
    brightest: int = 0


def crop_head(frame: Frame, nose_mm: Array) -> Crop:
    """All of the head, whichever way it is turned."""
    lens, z = frame.lens, nose_mm[2]
    step = max(1, int(PITCH_MM * lens.fx / z + 0.25))
    across, down = (nose_mm[:2, None] + (-HEAD_WIDTH_MM, HEAD_WIDTH_MM)) / max(z, 1)
    left, right = _span((across * lens.fx + lens.cx).tolist(), lens.width, step)
    top, bottom = _span((down * lens.fy + lens.cy).tolist(), lens.height, step)
    window = np.s_[top:bottom, left:right]
    near_mm, far_mm = max(z - HEAD_WIDTH_MM, 0), z + HEAD_LENGTH_MM
    depth_mm = _pool(np.array(frame.depth[window]), frame.unit_mm, step, near_mm, far_mm)
    strays = replace_strays(depth_mm, near_mm)
    centre = np.array([lens.cx - left, lens.cy - top]) - (step - 1) / 2
    pooled_lens = np.array([lens.fx, lens.fy, *centre]) / step
    if frame.picture is None:
        return Crop(depth_mm, pooled_lens)
    picture: Array = frame.picture.pixels[window].astype(np.float32)
    if step > 1:
        picture = cv2.resize(picture, depth_mm.shape[::-1], interpolation=cv2.INTER_AREA)
    paint_over(picture, strays)
    return Crop(depth_mm, pooled_lens, picture, frame.picture.kind, int(frame.picture.pixels.max()))


def _span(pixels: list[float], size: int, step: int) -> tuple[int, int]:
    """A range of whole steps, at least two, that holds those pixels and lies within the image."""
    start = int(min(max(min(pixels), 0), max(size - 2 * step, 0)))
    stop = int(min(max(max(pixels), start + 2 * step), size))
    return start, start + (stop - start) // step * step


@compiled
def _pool(depth: Array, unit_mm: float, step: int, near_mm: float, far_mm: float) -> Array:
    """The mean of each block's readings, where at least half of them are in range."""
    pooled = np.empty((depth.shape[0] // step, depth.shape[1] // step), np.float32)
    totals, counts = np.empty(depth.shape[1], np.float32), np.empty(depth.shape[1], np.float32)
    unit, near, far = np.float32(unit_mm), np.float32(near_mm), np.float32(far_mm)
    none, half = np.float32(0), np.float32(step * step / 2)
    for row in range(len(pooled)):
        totals[:], counts[:] = 0, 0
        for readings in depth[row * step : (row + 1) * step]:
            for x in range(len(readings)):
                z = np.float32(readings[x]) * unit
                totals[x] += z if (near < z) & (z < far) else none
                counts[x] += np.float32((near < z) & (z < far))
        for column in range(pooled.shape[1] if step > 1 else 0):
            total = count = none
            for x in range(np.uint32(column * step), np.uint32((column + 1) * step)):
                total, count = total + totals[x], count + counts[x]
            totals[column], counts[column] = total, count
        for column in range(pooled.shape[1]):
            pooled[row, column] = (
                totals[column] / counts[column] if counts[column] >= half else none
            )
    return pooled
