"""The reference face: what finding looks for, and what registration lays every face on."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.perceptron import Perceptron
from facelatch.face.register import Surface

# More modes than this would let a bottle pass for a face.
_BENDS = 16


@dataclass(frozen=True, eq=False)
class Reference:
    """Maps on the grid: the mean face, the ways (k, rows, columns) in which faces depart from it,
    one standard deviation each, and how steady each cell stays within one person, from 0 to 1.
    `skin_classifier` tells skin from what lies on it."""

    depth_mm: Array
    modes_mm: Array
    steadiness: Array
    skin_classifier: Perceptron

    def __getstate__(self) -> dict[str, object]:
        """Without what has been worked out, so that a reference always pickles the same."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.steadiness * grid.FACE, np.float32)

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
        """The modes (k, coarse cells), measured along the normal."""
        along_normal = self.modes_mm * -self.normals[2]
        return np.ascontiguousarray(along_normal[:, ::2, ::2][:, grid.COARSE_FACE], np.float32)

    def relief_mm(self, depth_mm: Array) -> Array:
        """How far a face lies behind this one along the normal, at each coarse cell."""
        behind = ((depth_mm - self.depth_mm) * -self.normals[2]).clip(-12, 12)
        return grid.coarse(behind)
