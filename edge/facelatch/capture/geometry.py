"""A mesh or point cloud in memory, and the limits on one."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import CaptureError

MAX_VERTICES = 5_000_000


@dataclass(frozen=True, eq=False)
class Geometry:
    """`vertices` (n, 3) are joined by `triangles` (m, 3), of which a point cloud has none.
    `texture_at` (n, 2) is each vertex's place in a picture, from 0 to 1, rightwards and down."""

    vertices: Array
    triangles: Array
    texture_at: Array | None = None

    @classmethod
    def cloud(cls, points: Array, texture_at: Array | None = None) -> "Geometry":
        return cls(points, np.zeros((0, 3), np.int32), texture_at)

    @classmethod
    def join(cls, parts: list["Geometry"]) -> "Geometry":
        """Loose points beside a mesh are left out, as are vertices that scanners mark as NaN."""
        parts = [part for part in parts if len(part.triangles)] or parts
        if not sum(len(part.vertices) for part in parts):
            raise CaptureError("no triangles or points can be read: is the file empty or cut off?")
        for part in parts:
            if ((part.triangles < 0) | (part.triangles >= len(part.vertices))).any():
                raise CaptureError("the mesh is damaged: a face names a vertex that it lacks")
        firsts = np.cumsum([0, *(len(part.vertices) for part in parts)])
        vertices = np.vstack([part.vertices for part in parts]).astype(np.float64)
        triangles = np.vstack([p.triangles + n for p, n in zip(parts, firsts, strict=False)])
        kept = np.abs(vertices).max(axis=1) < 1e12
        triangles = triangles[kept[triangles].all(axis=1)]
        if len(triangles):
            kept = np.bincount(triangles.ravel(), minlength=len(kept)) > 0
        if not kept.any():
            raise CaptureError("the file holds no finite points")
        places = [part.texture_at for part in parts if part.texture_at is not None]
        texture_at = np.vstack(places)[kept] if len(places) == len(parts) else None
        return cls(vertices[kept], (np.cumsum(kept) - 1)[triangles], texture_at)


def check_size(vertices: int, triangles: int) -> None:
    """Parts can be drawn many times over, so a small file can still be too large."""
    if vertices > MAX_VERTICES or triangles > 2 * MAX_VERTICES:
        raise CaptureError(
            f"the mesh has more than {MAX_VERTICES:,} vertices or {2 * MAX_VERTICES:,} triangles"
        )
