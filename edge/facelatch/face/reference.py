"""The reference face: what finding looks for, and what registration lays every face on."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.register import Surface
from facelatch.onnx_graph import OnnxGraph

# More modes than this would let a bottle pass for a face. Earlier formats hold more.
BENDS = 16
# The networks take depth in these units, in which faces differ by about 1.
RELIEF_MM = 3


@dataclass(frozen=True, eq=False)
class Reference:
    """Maps on the grid: the mean face, the ways (k, rows, columns) in which faces depart from it,
    one standard deviation each, and how steady each cell stays within one person, from 0 to 1.
    `mender` finds the bare face in a view that is registered to it."""

    depth_mm: Array
    modes_mm: Array
    steadiness: Array
    mender: OnnxGraph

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
    def slant(self) -> Array:
        """How far a step along z goes along the normal."""
        return np.asarray(np.abs(self.normals[2]).clip(0.35, 1), np.float32)

    @cached_property
    def leeway_mm(self) -> Array:
        """How far along z anyone's skin may lie from this face: more where it is steep."""
        return 14 / self.slant

    @cached_property
    def sparse(self) -> Surface:
        return Surface.sample(self.depth_mm, self.weights, stride=6)

    @cached_property
    def supple(self) -> Surface:
        return Surface.sample(self.depth_mm, self.weights, stride=3, modes=self.modes_mm[:BENDS])

    def surface_of(self, depth_mm: Array, seen: Array) -> Surface:
        """Of another face, for registering more views to."""
        return Surface.sample(grid.blur(depth_mm, grid.PITCH_MM), self.weights * seen, stride=2)

    def relief(self, depth_mm: Array) -> Array:
        """How far a face lies behind this one, along the normal."""
        relief: Array = (depth_mm - self.depth_mm) * self.slant / RELIEF_MM
        return relief

    def with_relief(self, relief: Array) -> Array:
        depth_mm: Array = self.depth_mm + relief * RELIEF_MM / self.slant
        return depth_mm

    def coarse_gaps_mm(self, depth_mm: Array) -> Array:
        """What a metric takes of a face: like its relief, but bounded, and at each coarse cell."""
        behind = ((depth_mm - self.depth_mm) * -self.normals[2]).clip(-12, 12)
        return grid.coarse(behind)
