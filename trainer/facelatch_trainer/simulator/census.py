"""Stereo matching as a RealSense does it: 7×7 census costs, summed over a window, and a fit."""

import cv2
import numpy as np

from facelatch.arrays import Array, compiled

_REACH, _RIM, _TILE = 3, 6, 32
_SPAN = _TILE + 2 * _RIM
_SEARCHED_PX = 2
_STEPS_A_PIXEL = 32
# Of 48 bits, two unrelated places differ in 24. A match must also stand out from those beside it.
_WORST_COST, _LEAST_DIP = 19.5, 0.7


def match(left: Array, right: Array, near_px: Array, window_px: float) -> Array:
    """Disparity for each pixel of `left`, or 0. `right` is wider on its left by the largest
    disparity. Each tile searches only around the disparities that `near_px` has in it."""
    rows, columns = left.shape
    rim = np.array([(0, -rows % _TILE), (0, -columns % _TILE)]) + _RIM
    one, two = (_census(np.pad(image, rim + _REACH, "reflect")) for image in (left, right))
    near = np.pad(np.rint(near_px).astype(np.int32), rim, "edge")
    taps = cv2.getGaussianKernel(2 * _RIM + 1, window_px, cv2.CV_32F).ravel()
    disparity: Array = _match_tiles(one, two, near, taps)[:rows, :columns]
    return disparity


@compiled
def _census(image: Array) -> Array:
    """For each pixel inside the rim, one bit for each neighbour that is brighter."""
    rows, columns = image.shape[0] - 2 * _REACH, image.shape[1] - 2 * _REACH
    codes, bits = np.zeros((rows, columns), np.uint64), np.empty(columns, np.uint8)
    for row in range(rows):
        centre, out = image[row + _REACH, _REACH:], codes[row]
        for dy in range(2 * _REACH + 1):
            line = image[row + dy]
            a, b, c, d, e, f, g = line, line[1:], line[2:], line[3:], line[4:], line[5:], line[6:]
            for x in range(columns):
                here = centre[x]
                upper = (a[x] > here) << 6 | (b[x] > here) << 5 | (c[x] > here) << 4
                lower = (e[x] > here) << 2 | (f[x] > here) << 1 | (g[x] > here)
                bits[x] = upper | (d[x] > here) << 3 | lower
            for x in range(columns):
                out[x] = out[x] << np.uint64(7) | np.uint64(bits[x])
    return codes


@compiled
def _match_tiles(left: Array, right: Array, near: Array, taps: Array) -> Array:
    margin = right.shape[1] - left.shape[1]
    disparity = np.zeros((left.shape[0] - 2 * _RIM, left.shape[1] - 2 * _RIM), np.float32)
    costs = np.empty((margin + 1, _TILE * _SPAN), np.float32)
    least, best = np.empty(_TILE * _SPAN, np.float32), np.empty(_TILE * _SPAN, np.int32)
    for top in range(0, disparity.shape[0], _TILE):
        for start in range(0, disparity.shape[1], _TILE):
            searched = np.zeros(margin + 2, np.bool_)
            for d in near[top : top + _SPAN : 4, start : start + _SPAN : 4].flatten():
                searched[max(d - _SEARCHED_PX, 0) : min(d + _SEARCHED_PX, margin) + 1] = True
            least[:] = np.inf
            for d in np.flatnonzero(searched):
                cost = costs[d]
                _costs(left, right, top, start, start + margin - d, taps, cost)
                for i in range(len(least)):
                    best[i] = d if cost[i] < least[i] else best[i]
                    least[i] = min(cost[i], least[i])
            for y in range(_TILE):
                for x in range(_TILE):
                    i = y * _SPAN + x
                    d = best[i]
                    if d > 0 and searched[d - 1] and searched[d + 1]:
                        fitted = _fitted(costs[d - 1, i], least[i], costs[d + 1, i])
                        disparity[top + y, start + x] = 0 if np.isnan(fitted) else d + fitted
    return disparity


@compiled
def _costs(
    left: Array, right: Array, top: int, start: int, there: int, taps: Array, out: Array
) -> None:
    """One tile's, as a flat strip, so that each inner loop is one run of memory."""
    raw = np.empty(_SPAN * _SPAN, np.float32)
    for y in range(_SPAN):
        ours, theirs, line = left[top + y, start:], right[top + y, there:], raw[y * _SPAN :]
        for x in range(_SPAN):
            line[x] = _ones(ours[x] ^ theirs[x])
    down = np.zeros(len(out) + 2 * _RIM, np.float32)
    out[:] = 0
    for k in range(len(taps)):
        tap, source = taps[k], raw[k * _SPAN :]
        for i in range(len(out)):
            down[i] += tap * source[i]
    for k in range(len(taps)):
        tap, source = taps[k], down[k:]
        for i in range(len(out)):
            out[i] += tap * source[i]


@compiled
def _ones(bits: np.uint64) -> np.int32:
    """The compiler knows this for a population count."""
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int32((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))


@compiled
def _fitted(before: float, cost: float, after: float) -> float:
    """The tip of a V through three costs, or NaN if they show no match."""
    dip = max(before, after) - cost
    if cost > _WORST_COST or dip < _LEAST_DIP:
        return np.nan
    return float(np.rint((before - after) / (2 * dip) * _STEPS_A_PIXEL) / _STEPS_A_PIXEL)
