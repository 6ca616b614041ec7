"""Take spikes, pinholes and wires out of a crop's depth, and out of its picture."""

import cv2
import numpy as np

from facelatch.arrays import Array, compiled

_SPIKE_MM, _LEVELS_A_MM = np.float32(5.01), np.float32(128)
# Beside a stray reading, a pixel this much brighter or darker than those around belongs to it.
_CONTRAST = np.float32(1.25)
_BELL = cv2.getGaussianKernel(7, 1, cv2.CV_32F)
_AROUND = np.outer(_BELL, np.append(_BELL, np.float32(0)))  # 8 wide: a processor's stride


def replace_strays(depth_mm: Array, near_mm: float) -> Array:
    """In place, for readings from `near_mm` to half a metre beyond. Where most neighbours have a
    reading their median fills the hole, and elsewhere it is 0. Returns where it was filled."""
    return _take_medians(depth_mm, cv2.medianBlur(_levels(depth_mm, near_mm), 5), near_mm)


def paint_over(picture: Array, strays: Array) -> None:
    """Something thin before the skin, such as a spectacle frame, leaves the picture too."""
    dropped = strays.copy()
    _drop_their_neighbours(picture, np.flatnonzero(strays), dropped)
    _paint(picture, np.flatnonzero(dropped), dropped)


@compiled
def _levels(depth: Array, near_mm: float) -> Array:
    """As 16-bit numbers, whose median is much the quicker to take. 0 stays 0."""
    levels, zero = np.empty(depth.shape, np.uint16), np.float32(near_mm - 1)
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            levels[i, j] = np.int32((depth[i, j] - zero) * _LEVELS_A_MM) if depth[i, j] else 0
    return levels


@compiled
def _take_medians(depth: Array, median_levels: Array, near_mm: float) -> Array:
    strays, zero = np.empty(depth.shape, np.bool_), np.float32(near_mm - 1)
    for i in range(depth.shape[0]):
        for j in range(depth.shape[1]):
            level = np.float32(median_levels[i, j])
            median = level / _LEVELS_A_MM + zero if level else level
            stray = abs(depth[i, j] - median) > _SPIKE_MM
            depth[i, j] = median if stray else depth[i, j]
            strays[i, j] = stray & (level > 0)
    return strays


@compiled
def _drop_their_neighbours(picture: Array, strays: Array, dropped: Array) -> None:
    """Those that stand out. `strays` holds flat indices."""
    (rows, columns), tried = picture.shape, dropped.copy()
    for stray in strays:
        row, column = divmod(stray, columns)
        for y in range(max(row - 1, 2), min(row + 2, rows - 2)):
            for x in range(max(column - 1, 2), min(column + 2, columns - 2)):
                if not tried[y, x]:
                    tried[y, x], dropped[y, x] = True, _stands_out(picture, y, x)


@compiled
def _stands_out(picture: Array, row: int, column: int) -> bool:
    """From the median of the 5×5 pixels around, which is to say from most of them."""
    dark, bright = picture[row, column] / _CONTRAST, picture[row, column] * _CONTRAST
    darker = brighter = 0
    for y in range(5):
        for x in range(5):
            other = picture[np.uint32(row - 2 + y), np.uint32(column - 2 + x)]
            darker, brighter = darker + (other < dark), brighter + (other > bright)
    return max(darker, brighter) > 12


@compiled
def _paint(picture: Array, places: Array, dropped: Array) -> None:
    """Each of the `places` becomes a blur of the pixels around it that are not `dropped`."""
    rows, columns = picture.shape
    kept = np.zeros((rows + 6, columns + 8), np.float32)  # with a rim
    values = np.zeros_like(kept)
    for y in range(rows):
        for x in range(columns):
            kept[y + 3, x + 3], values[y + 3, x + 3] = not dropped[y, x], picture[y, x]
    for place in places:
        (row, column), weights = divmod(place, columns), np.float32(1e-4)
        total = weights * picture[row, column]
        for y in range(7):
            for x in range(8):
                at = np.uint32(row + y), np.uint32(column + x)
                weight = _AROUND[y, x] * kept[at]
                total, weights = total + weight * values[at], weights + weight
        picture[row, column] = total / weights
