"""Point-to-plane ICP of a face surface onto a depth image, with the surface free to bend."""

from dataclasses import dataclass, replace

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.face import grid
from facelatch.face.crop import Crop
from facelatch.face.pose import Pose

WITHIN_MM = 4.0
_NARROWING = np.geomspace(2, 1, 4)
_MIN_FACING = np.float32(0.25)
# Neighbouring residuals are far from independent, so the prior on bending counts for more.
_STIFFNESS = 6.0
_TURN_DAMPING, _SHIFT_DAMPING = 10.0, 0.01
_ONE = np.float32(1)


@dataclass(frozen=True, eq=False)
class Surface:
    """n points of a face. `motion` (n, 6 + k) is how far each moves along its normal for a turn,
    a shift and each of the k `modes` (n, k), which move points along z."""

    points_mm: Array
    normals: Array
    weights: Array
    modes: Array
    motion: Array

    @classmethod
    def sample(
        cls, depth_mm: Array, weights: Array, stride: int, modes: Array | None = None
    ) -> "Surface":
        chosen = np.zeros(grid.SIZE, bool)
        first = (grid.COLUMNS - 1) % stride // 2
        chosen[::stride, first::stride] = True
        cells = np.flatnonzero(chosen & (weights > 0))
        places = np.stack([m.take(cells) for m in (grid.X_MM, grid.Y_MM, depth_mm)])
        normals = grid.normals(grid.blur(depth_mm, 2.0)).reshape(3, -1).take(cells, axis=1)
        bends = np.zeros((0, len(cells)), np.float32)
        if modes is not None:
            bends = modes.reshape(len(modes), chosen.size).take(cells, axis=1)
        motion = np.vstack([np.cross(places, normals, axis=0), normals, normals[2] * bends])
        # Each column lies together in memory, so that the kernels take many points at a time.
        parts = (places, normals, weights.take(cells), bends, motion)
        return cls(*(np.ascontiguousarray(part, np.float32).T for part in parts))

    def bent(self, shape: Array) -> "Surface":
        points = self.points_mm.copy(order="F")
        points[:, 2] += self.modes @ shape.astype(np.float32)
        return replace(self, points_mm=points)


@dataclass(frozen=True, eq=False)
class Fit:
    """`gaps_mm` (n) is positive where the reading is in front, and NaN where there is none.
    `facing` (n) is the cosine between each point's normal and the way to the camera."""

    pose: Pose
    shape: Array
    gaps_mm: Array
    facing: Array

    @property
    def in_sight(self) -> Array:
        visible: Array = self.facing > _MIN_FACING
        return visible


def register(crop: Crop, surface: Surface, pose: Pose, within_mm: float = WITHIN_MM) -> Fit:
    """A reading that lies further off loses its say. The first step allows twice as much."""
    turn, shift, shape, gaps, facing = _iterate(
        crop.depth_mm,
        crop.lens,
        (
            surface.points_mm.T,
            surface.normals.T,
            surface.weights,
            surface.modes.T,
            surface.motion.T,
        ),
        np.array(pose.rotation, np.float64, order="C"),
        np.array(pose.nose_mm, np.float64),
        within_mm * _NARROWING,
    )
    return Fit(Pose(turn, shift), shape, gaps, facing)


@compiled
def _iterate(
    depth: Array,
    lens: Array,
    surface: tuple[Array, Array, Array, Array, Array],
    turn: Array,
    shift: Array,
    tolerances: Array,
) -> tuple[Array, Array, Array, Array, Array]:
    points, normals, weights, modes, motion = surface
    shape, bent = np.zeros(len(modes)), points.copy()
    gaps, facing = _gaps(depth, lens, bent, normals, turn, shift)
    for tolerance in tolerances:
        hessian, gradient = _normal_equations(motion, weights, gaps, tolerance)
        for k in range(3):
            hessian[k, k] += _TURN_DAMPING
            hessian[3 + k, 3 + k] += _SHIFT_DAMPING
        for k in range(len(shape)):
            hessian[6 + k, 6 + k] += _STIFFNESS
            gradient[6 + k] -= _STIFFNESS * shape[k]
        step = np.linalg.solve(hessian, gradient)
        turn, shift = _moved(turn, shift, step)
        for k in range(len(shape)):
            shape[k] += step[6 + k]
            bend = np.float32(step[6 + k])
            for i in range(len(weights)):
                bent[2, i] += modes[k, i] * bend
        gaps, facing = _gaps(depth, lens, bent, normals, turn, shift)
    return turn, shift, shape, gaps, facing


@compiled
def _moved(turn: Array, shift: Array, step: Array) -> tuple[Array, Array]:
    """After a small turn (3, radians) and a shift (3, mm), both in face coordinates."""
    w = 1 / np.sqrt(1 + (step[0] ** 2 + step[1] ** 2 + step[2] ** 2) / 4)
    x, y, z = w * step[0] / 2, w * step[1] / 2, w * step[2] / 2
    small = (
        (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )
    turned, shifted = np.zeros((3, 3)), shift.copy()
    for i in range(3):
        for k in range(3):
            shifted[i] += turn[i, k] * step[3 + k]
            for j in range(3):
                turned[i, j] += turn[i, k] * small[k][j]
    return turned, shifted


@compiled
def _normal_equations(
    motion: Array, weights: Array, gaps: Array, tolerance: float
) -> tuple[Array, Array]:
    size, count = motion.shape
    known, trusted, pull = np.empty_like(gaps), np.empty_like(gaps), np.empty_like(gaps)
    per_tolerance = np.float32(1 / tolerance)
    for i in range(count):
        known[i] = np.float32(0) if np.isnan(gaps[i]) else gaps[i]
        doubt = _ONE + (known[i] * per_tolerance) ** 2
        trusted[i] = np.float32(0) if np.isnan(gaps[i]) else weights[i] / (doubt * doubt)
    hessian, gradient = np.empty((size, size)), np.empty(size)
    for a in range(size):
        for i in range(count):
            pull[i] = trusted[i] * motion[a, i]
        gradient[a] = _dot(pull, known)
        for b in range(a + 1):
            hessian[a, b] = hessian[b, a] = _dot(pull, motion[b])
    return hessian, gradient


@compiled
def _dot(one: Array, other: Array) -> float:
    total = np.float32(0)
    for i in range(len(one)):
        total += one[i] * other[i]
    return float(total)


@compiled
def _gaps(
    depth: Array, lens: Array, points: Array, normals: Array, turn: Array, shift: Array
) -> tuple[Array, Array]:
    """Each point (3, n) is paired with the reading on its own line of sight."""
    count = points.shape[1]
    (xs, ys, zs), camera = _turned(points, turn, shift), (-shift @ turn).astype(np.float32)
    fx, fy, cx, cy = lens.astype(np.float32)
    gaps, facing = np.empty(count, np.float32), np.empty(count, np.float32)
    for i in range(count):
        x, y, z = camera[0] - points[0, i], camera[1] - points[1, i], camera[2] - points[2, i]
        toward = x * normals[0, i] + y * normals[1, i] + z * normals[2, i]
        facing[i], gaps[i] = toward / np.sqrt(x * x + y * y + z * z), toward / zs[i]
    for i in range(count):
        xs[i], ys[i] = xs[i] / zs[i] * fx + cx, ys[i] / zs[i] * fy + cy
    right, bottom = np.float32(depth.shape[1] - 1), np.float32(depth.shape[0] - 1)
    for i in range(count):
        u, v, reading = xs[i], ys[i], np.float32(np.nan)
        if (u >= 0) & (u < right) & (v >= 0) & (v < bottom) & (facing[i] > _MIN_FACING):
            column, row = np.uint32(u), np.uint32(v)
            a, b = depth[row, column], depth[row, np.uint32(column + 1)]
            c, d = (
                depth[np.uint32(row + 1), column],
                depth[np.uint32(row + 1), np.uint32(column + 1)],
            )
            if (a > 0) & (b > 0) & (c > 0) & (d > 0):
                u, v = u - np.floor(u), v - np.floor(v)
                upper, lower = a + (b - a) * u, c + (d - c) * u
                reading = upper + (lower - upper) * v
        gaps[i] *= zs[i] - reading
    return gaps, facing


@compiled
def _turned(points: Array, turn: Array, shift: Array) -> tuple[Array, Array, Array]:
    turned = np.empty_like(points)
    for k in range(3):
        (a, b, c), d = turn[k].astype(np.float32), np.float32(shift[k])
        for i in range(points.shape[1]):
            turned[k, i] = a * points[0, i] + b * points[1, i] + c * points[2, i] + d
    return turned[0], turned[1], turned[2]
