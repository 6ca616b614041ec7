"""Draw a crop as it would look from straight in front of the face."""

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.face import grid
from facelatch.face.crop import Crop
from facelatch.face.pose import Pose

# Neighbouring readings that lie further apart than this are not joined.
MAX_STEP_MM = np.float32(14)
# Keeps rounding from opening cracks along shared edges.
_SLACK = np.float32(-1e-4)
_ONE = np.float32(1)


def from_the_front(crop: Crop, pose: Pose) -> tuple[Array, Array]:
    """Depth and brightness on the grid. The depth is infinite where nothing was seen."""
    # Camera coordinates to the grid's column, its row, and depth.
    turn = pose.rotation.T / [[grid.PITCH_MM], [grid.PITCH_MM], [1]]
    shift = [grid.NOSE_COLUMN, grid.NOSE_ROW, 0] - turn @ pose.nose_mm
    corners = _placed(crop.depth_mm, crop.lens, np.ascontiguousarray(turn), shift)
    return _draw(crop.depth_mm, corners, crop.depth_mm if crop.picture is None else crop.picture)


@compiled
def _placed(depth: Array, lens: Array, turn: Array, shift: Array) -> Array:
    """Each reading's place (3, rows, columns) after the turn and the shift."""
    rows, columns = depth.shape
    placed = np.empty((3, rows, columns), np.float32)
    across = ((np.arange(columns) - lens[2]) / lens[0]).astype(np.float32)
    for k in range(3):
        slope, offset = np.float32(turn[k, 0]), np.float32(shift[k])
        for row in range(rows):
            middle = np.float32(turn[k, 1] * (row - lens[3]) / lens[1] + turn[k, 2])
            for column in range(columns):
                along = middle + slope * across[column]
                placed[k, row, column] = along * depth[row, column] + offset
    return placed


@compiled
def _draw(depth: Array, corners: Array, brightness: Array) -> tuple[Array, Array]:
    """A z-buffer for a mesh of squares, each of two triangles that meet on its rising diagonal.
    It is several times as quick as the general one, since it visits a square once."""
    nearest, shade = np.full(grid.SIZE, np.inf, np.float32), np.zeros(grid.SIZE, np.float32)
    xs, ys, zs = corners[0].ravel(), corners[1].ravel(), corners[2].ravel()
    shades, down = brightness.ravel(), np.uint32(depth.shape[1])
    whole = _whole_triangles(depth)
    lefts, rights = _spans(xs, depth.shape[1], whole, grid.COLUMNS)
    tops, bottoms = _spans(ys, depth.shape[1], whole, grid.ROWS)
    for square in range(len(whole)):
        if (lefts[square] >= rights[square]) | (tops[square] >= bottoms[square]):
            continue
        # Unsigned, which spares Numba a test for negative indices at each use.
        a, b = np.uint32(square + 1), np.uint32(square + down)
        bx, by = xs[b] - xs[a], ys[b] - ys[a]
        upper_side = bx * (ys[square] - ys[a]) - (xs[square] - xs[a]) * by
        for row in range(np.uint32(tops[square]), np.uint32(bottoms[square])):
            for column in range(np.uint32(lefts[square]), np.uint32(rights[square])):
                x, y = np.float32(column) - xs[a], np.float32(row) - ys[a]
                side = bx * y - x * by
                lower = (whole[square] == 2) | ((whole[square] == 3) & (side * upper_side <= 0))
                c = np.uint32(square + (down + 1) * lower)
                cx, cy = xs[c] - xs[a], ys[c] - ys[a]
                per_area = _ONE / (bx * cy - cx * by)
                wb, wc = (x * cy - cx * y) * per_area, side * per_area
                wa = _ONE - wb - wc
                z = wa * zs[a] + wb * zs[b] + wc * zs[c]
                if (wa >= _SLACK) & (wb >= _SLACK) & (wc >= _SLACK) & (z < nearest[row, column]):
                    nearest[row, column] = z
                    shade[row, column] = wa * shades[a] + wb * shades[b] + wc * shades[c]
    return nearest, shade


@compiled
def _whole_triangles(depth: Array) -> Array:
    """For each square, by its first corner: 1 for a whole upper triangle, plus 2 for a lower."""
    down, readings = depth.shape[1], depth.ravel()
    whole = np.empty(len(readings) - down - 1, np.uint8)
    upper, above, left, lower = readings, readings[1:], readings[down:], readings[down + 1 :]
    for i in range(len(whole)):
        low, high = min(above[i], left[i]), max(above[i], left[i])
        whole[i] = _joined(low, high, upper[i]) + 2 * _joined(low, high, lower[i])
    whole[down - 1 :: down] = 0  # these would wrap round to the next row
    return whole


@compiled
def _joined(low: float, high: float, third: float) -> int:
    return int((min(low, third) > 0) & (max(high, third) - min(low, third) < MAX_STEP_MM))


@compiled
def _spans(places: Array, down: int, whole: Array, size: int) -> tuple[Array, Array]:
    """Along one axis, the start and the stop of the cells under each square's whole triangles."""
    starts, stops = np.empty(len(whole), np.uint8), np.empty(len(whole), np.uint8)
    upper, above, left, lower = places, places[1:], places[down:], places[down + 1 :]
    none, end = np.float32(0), np.float32(size)
    for i in range(len(whole)):
        a, b, c, d = above[i], left[i], upper[i], lower[i]
        c, d = c if whole[i] & 1 else a, d if whole[i] & 2 else a
        starts[i] = np.int32(min(max(np.ceil(min(a, b, c, d)), none), end))
        stop = min(max(np.floor(max(a, b, c, d)) + _ONE, none), end)
        stops[i] = np.int32(stop if whole[i] else none)
    return starts, stops
