"""Point-to-plane ICP of a face surface onto a depth image, with the surface free to bend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.face import grid
from facelatch.face.crop import Crop
from facelatch.face.pose import Pose

_MIN_FACING = 0.25
# Neighbouring residuals are far from independent, so the prior on bending counts for more.
_STIFFNESS = 6.0
_TURN_DAMPING, _SHIFT_DAMPING = 10.0, 0.01


@dataclass(frozen=True, eq=False)
class Surface:
    """n points of a face. `motion` (n, 6 + k) is how far each moves along its normal for a turn,
    a shift and each of the k `modes` (n, k), which move points along z."""

    cells: Array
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
        points = np.column_stack([m.take(cells) for m in (grid.X_MM, grid.Y_MM, depth_mm)])
        normals = grid.normals(grid.blur(depth_mm, 2.0)).reshape(3, -1)[:, cells].T.copy()
        bends = np.zeros((len(cells), 0), np.float32)
        if modes is not None:
            bends = modes.reshape(len(modes), chosen.size)[:, cells].T.copy()
        motion = np.hstack([np.cross(points, normals), normals, normals[:, 2:] * bends])
        parts = (points, normals, weights.take(cells), bends, motion)
        return cls(cells, *(np.ascontiguousarray(part, np.float32) for part in parts))

    def bent(self, shape: Array) -> "Surface":
        points = self.points_mm.copy()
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


def register(crop: Crop, surface: Surface, pose: Pose, tolerances_mm: Sequence[float]) -> Fit:
    """One step for each tolerance, beyond which a reading loses its say."""
    turn, shift, shape, gaps, facing = _iterate(
        crop.depth_mm,
        crop.lens,
        (surface.points_mm, surface.normals, surface.weights, surface.modes, surface.motion),
        np.array(pose.rotation, np.float64, order="C"),
        np.array(pose.nose_mm, np.float64),
        np.array(tolerances_mm, np.float64),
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
    shape, bent = np.zeros(modes.shape[1]), points.copy()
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
            for i in range(len(bent)):
                bent[i, 2] += modes[i, k] * step[6 + k]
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
    size = motion.shape[1]
    hessian, gradient = np.zeros((size, size)), np.zeros(size)
    for i in range(len(gaps)):
        if np.isnan(gaps[i]):
            continue
        weight = weights[i] / (1 + (gaps[i] / tolerance) ** 2) ** 2
        for a in range(size):
            pull = weight * motion[i, a]
            gradient[a] += pull * gaps[i]
            for b in range(size):
                hessian[a, b] += pull * motion[i, b]
    return hessian, gradient


@compiled
def _gaps(
    depth: Array, lens: Array, points: Array, normals: Array, turn: Array, shift: Array
) -> tuple[Array, Array]:
    """Each point is paired with the reading on its own line of sight."""
    gaps, facing = np.full(len(points), np.nan), np.zeros(len(points))
    for i in range(len(points)):
        x, y, z, toward = shift[0], shift[1], shift[2], 0.0
        for k in range(3):
            x += turn[0, k] * points[i, k]
            y += turn[1, k] * points[i, k]
            z += turn[2, k] * points[i, k]
        for k in range(3):
            toward -= (turn[0, k] * x + turn[1, k] * y + turn[2, k] * z) * normals[i, k]
        facing[i] = toward / np.sqrt(x * x + y * y + z * z)
        u, v = x / z * lens[0] + lens[2], y / z * lens[1] + lens[3]
        inside = 0 <= u < depth.shape[1] - 1 and 0 <= v < depth.shape[0] - 1
        if not inside or facing[i] <= _MIN_FACING:
            continue
        column, row = int(u), int(v)
        a, b = depth[row, column], depth[row, column + 1]
        c, d = depth[row + 1, column], depth[row + 1, column + 1]
        if min(a, b, c, d) > 0:
            u, v = u - column, v - row
            reading = (a + (b - a) * u) * (1 - v) + (c + (d - c) * u) * v
            gaps[i] = toward * (1 - reading / z)
    return gaps, facing
