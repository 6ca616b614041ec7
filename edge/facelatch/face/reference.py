"""The reference face: what finding looks for, and what registration lays every face on."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.register import Surface

# More modes than this would let a bottle pass for a face.
_BENDS = 16


@dataclass(frozen=True, eq=False)
class Reference:
    """Maps on the grid: the mean face, the ways (k, rows, columns) in which faces depart from it,
    one standard deviation each, and how steady each cell stays within one person, from 0 to 1."""

    depth_mm: Array
    modes_mm: Array
    steadiness: Array

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.steadiness * grid.FACE, np.float32)

    @cached_property
    def above_a_mask(self) -> "Reference":
        """Eyes and brow alone."""
        return replace(self, steadiness=self.steadiness * (grid.Y_MM < -20))

    @cached_property
    def normals(self) -> Array:
        return grid.normals(grid.blur(self.depth_mm, 3))

    @cached_property
    def leeway_mm(self) -> Array:
        """How far along z anyone's skin may lie from this face: more where it is steep."""
        return np.asarray(14 / np.abs(self.normals[2]).clip(0.35, 1), np.float32)

    @cached_property
    def sparse(self) -> Surface:
        return Surface.sample(self.depth_mm, self.weights, stride=6)

    @cached_property
    def supple(self) -> Surface:
        return Surface.sample(self.depth_mm, self.weights, stride=3, modes=self.modes_mm[:_BENDS])

    @cached_property
    def coarse_modes(self) -> Array:
        """The modes (coarse cells, k), measured along the normal."""
        along_normal = self.modes_mm * -self.normals[2]
        return np.ascontiguousarray(along_normal[:, ::2, ::2][:, grid.COARSE_FACE].T, np.float32)

    def relief_mm(self, depth_mm: Array) -> Array:
        """How far a face lies behind this one along the normal, at each coarse cell."""
        behind = ((depth_mm - self.depth_mm) * -self.normals[2]).clip(-12, 12)
        return grid.coarse(behind)

    @cached_property
    def outlines(self) -> list[tuple[Array, Array]]:
        """Three turns of the head, each as its rotation and a few turned points (n, 3) around the
        nose: enough to tell a nose from most other bumps."""
        outlines = []
        for yaw in np.radians([0, -26, 26]):
            turn = cv2.Rodrigues(np.array([0, yaw, 0]))[0]
            near = (np.abs(grid.X_MM + 25 * yaw) < 44) & (np.abs(grid.Y_MM + 12) < 46)
            nose = (np.abs(grid.X_MM) < 26) & (np.abs(grid.Y_MM + 8) < 30)
            rows, columns = np.indices(grid.SIZE)
            near &= (nose | ((rows % 8 == 0) & (columns % 8 == 1))) & (self.weights > 0)
            surface = Surface.sample(self.depth_mm, near.astype(np.float32), stride=4)
            in_sight = surface.normals @ turn[2] < -0.3
            outlines.append((turn, surface.points_mm[in_sight] @ turn.T))
        return outlines
