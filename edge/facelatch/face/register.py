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
        return cls(cells, points, normals, weights.take(cells), bends, motion)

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
    shape = np.zeros(surface.modes.shape[1])
    prior = np.concatenate([np.full(3, 10.0), np.full(3, 0.01), np.full(len(shape), _STIFFNESS)])
    fit = _measure(crop, surface, pose, shape)
    for tolerance in tolerances_mm:
        hessian, gradient = _normal_equations(
            surface.motion, surface.weights, fit.gaps_mm, tolerance
        )
        gradient[6:] -= _STIFFNESS * fit.shape
        step = np.linalg.solve(hessian + np.diag(prior), gradient)
        fit = _measure(crop, surface, fit.pose.moved(step), fit.shape + step[6:])
    return fit


def _measure(crop: Crop, surface: Surface, pose: Pose, shape: Array) -> Fit:
    points = surface.bent(shape).points_mm if len(shape) else surface.points_mm
    gaps, facing = _gaps(
        crop.depth_mm, crop.lens, points, surface.normals, pose.rotation, pose.nose_mm
    )
    return Fit(pose, shape, gaps, facing)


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
