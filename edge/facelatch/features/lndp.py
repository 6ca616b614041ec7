"""Multiscale local normal derivative patterns (LNDP), counted patch by patch."""

from dataclasses import dataclass

import cv2
import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.face import grid

DIRECTIONS = 4
BINS = 256
# The third order, which is best on laser scans, describes mostly noise on a depth camera.
ORDER = 2
REGION = np.s_[18:114, 16:96]
_BLUR_MM = 2.5

# Down and across, for the directions right, top right, top and top left.
_STEPS = ((0, 1), (-1, 1), (-1, 0), (-1, -1))


@dataclass(frozen=True)
class Scale:
    radius: int
    patch: tuple[int, int]


SCALES = (Scale(2, (16, 16)), Scale(3, (24, 20)), Scale(5, (32, 40)))


def describe_patches(depth_mm: Array) -> list[Array]:
    """For each scale, histograms (3 normal components, patches, directions × bins)."""
    normals = grid.normals(grid.blur(depth_mm, _BLUR_MM))[(slice(None), *REGION)]
    return [lndp_histograms(normals, scale, ORDER) for scale in SCALES]


def patch_shares(image: Array) -> Array:
    """The image's mean over each patch, in the order of the histograms."""
    region = image[REGION]
    sizes = ((region.shape[1] // one.patch[1], len(region) // one.patch[0]) for one in SCALES)
    means = (cv2.resize(region, size, interpolation=cv2.INTER_AREA).ravel() for size in sizes)
    return np.concatenate([same for one in means for same in [one] * 3])


def lndp_histograms(maps: Array, scale: Scale, order: int) -> Array:
    """Counts (maps, patches, directions × bins) for `maps` (maps, rows, columns), whose edges
    are taken to go on for ever. Patches run row by row and must tile the maps."""
    rows, columns = scale.patch
    if maps.shape[1] % rows or maps.shape[2] % columns:
        raise ValueError(f"patches of {scale.patch} do not tile {maps.shape[1:]}")
    return _count(np.ascontiguousarray(maps, np.float32), scale.radius, order, rows, columns)


@compiled
def _count(maps: Array, radius: int, order: int, patch_rows: int, patch_columns: int) -> Array:
    count, rows, columns = maps.shape
    across = columns // patch_columns
    counts = np.zeros((count, rows // patch_rows * across, DIRECTIONS * BINS), np.uint16)
    margin = order * radius
    width = columns + 2 * margin
    # The maps are worked on as flat strips, so that every inner loop is one run of memory.
    size = (rows + 2 * margin) * width
    padded, spare = np.empty(size, np.float32), np.empty((2, size), np.float32)
    first, length = margin * width + margin, (rows - 1) * width + columns
    codes = np.empty(length, np.uint8)
    for m in range(count):
        for y in range(rows + 2 * margin):
            source, target = maps[m, min(max(y - margin, 0), rows - 1)], padded[y * width :]
            for x in range(width):
                target[x] = source[min(max(x - margin, 0), columns - 1)]
        for direction in range(DIRECTIONS):
            dy, dx = _STEPS[direction]
            derivative = padded
            for done in range(order - 1):
                _subtract(derivative, (dy * width + dx) * radius, spare[done % 2])
                derivative = spare[done % 2]
            _encode(derivative, first, radius * width, radius, codes)
            for y in range(rows):
                for p in range(across):
                    bins = counts[m, y // patch_rows * across + p, direction * BINS :]
                    run = codes[y * width + p * patch_columns :]
                    for x in range(patch_columns):
                        bins[run[x]] += np.uint16(1)
    return counts


@compiled
def _subtract(image: Array, offset: int, out: Array) -> None:
    start, stop = max(-offset, 0), len(image) - max(offset, 0)
    here, there, result = image[start:stop], image[start + offset :], out[start:stop]
    for i in range(len(here)):
        result[i] = here[i] - there[i]


@compiled
def _encode(image: Array, first: int, down: int, right: int, codes: Array) -> None:
    """One bit a neighbour, clockwise from the top left, which has the highest place. It is 1 where
    the derivative turns."""
    centre = image[first:]
    a, b, c = image[first - down - right :], image[first - down :], image[first - down + right :]
    d, e, f = image[first + right :], image[first + down + right :], image[first + down :]
    g, h = image[first + down - right :], image[first - right :]
    for i in range(len(codes)):
        here = centre[i]
        codes[i] = (
            (here * a[i] <= 0) << 7
            | (here * b[i] <= 0) << 6
            | (here * c[i] <= 0) << 5
            | (here * d[i] <= 0) << 4
            | (here * e[i] <= 0) << 3
            | (here * f[i] <= 0) << 2
            | (here * g[i] <= 0) << 1
            | (here * h[i] <= 0)
        )
