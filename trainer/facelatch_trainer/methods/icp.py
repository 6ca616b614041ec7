"""The papers' baseline: register the probe to every gallery face, and see what distance is left."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.face import grid
from facelatch.face.register import Surface
from facelatch_trainer.methods.interface import Classifier, Descriptor, Panel, Scorer
from facelatch_trainer.methods.portrait import Portrait

_STEPS = 4
# Counting no gap as wider than this keeps hair and an open mouth from ruling the score.
_FARTHEST_MM = 2.0


@dataclass(frozen=True)
class RangeImage(Descriptor):
    def describe(self, face: Portrait, learned: Any) -> Array:
        return grid.blur(face.view.depth_mm, 1.5)

    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        return [Panel("depth", np.where(grid.FACE, self.describe(face, learned), np.nan))]


@dataclass(frozen=True)
class Icp(Classifier):
    """Rigid and point-to-plane, over the whole face. The score is minus the mean distance left."""

    def enrol(self, gallery: Sequence[Array], learned: Any) -> Scorer:
        faces = np.stack(gallery)

        def score(depth_mm: Array) -> Array:
            surface = Surface.sample(depth_mm, grid.FACE.astype(np.float32), stride=3)
            points, motion = (one.astype(np.float64) for one in (surface.points_mm, surface.motion))
            moves, to_move = np.zeros((len(faces), 6)), np.linalg.pinv(motion).T
            for _ in range(_STEPS):
                moves += _gaps_mm(faces, points, motion[:, 5], moves) @ to_move
            left_mm: Array = np.abs(_gaps_mm(faces, points, motion[:, 5], moves)).mean(axis=1)
            return -left_mm[None]

        return score


@compiled
def _gaps_mm(faces: Array, points: Array, normals_z: Array, moves: Array) -> Array:
    """From each point to each face, along its normal, after that face's small turn and shift."""
    gaps = np.zeros((len(faces), len(points)))
    for f in range(len(faces)):
        depth, (a, b, c, dx, dy, dz) = faces[f], moves[f]
        for i in range(len(points)):
            x, y, z = points[i, 0], points[i, 1], points[i, 2]
            u = (x + b * z - c * y + dx) / grid.PITCH_MM + grid.NOSE_COLUMN
            v = (y + c * x - a * z + dy) / grid.PITCH_MM + grid.NOSE_ROW
            u, v = min(max(u, 0), grid.COLUMNS - 2), min(max(v, 0), grid.ROWS - 2)
            column, row = int(u), int(v)
            u, v = u - column, v - row
            upper = depth[row, column] * (1 - u) + depth[row, column + 1] * u
            lower = depth[row + 1, column] * (1 - u) + depth[row + 1, column + 1] * u
            gap = (upper * (1 - v) + lower * v - (z + a * y - b * x + dz)) * normals_z[i]
            gaps[f, i] = min(max(gap, -_FARTHEST_MM), _FARTHEST_MM)
    return gaps
