"""Things to draw: a head, what it wears, and clutter."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import trimesh

from facelatch.arrays import Array, compiled


@dataclass(frozen=True, eq=False)
class Mesh:
    """For each vertex: `skin` is the share that shows the person's skin, and the rest has the
    `albedo`; `rough` is how much it scatters a camera's light, as hair does (0 to 1); `worn` is
    1 where the surface is not the person's own."""

    vertices_mm: Array
    triangles: Array
    skin: Array
    albedo: Array
    rough: Array
    worn: Array

    @classmethod
    def plain(cls, vertices_mm: Array, triangles: Array, albedo: float, rough: float = 0) -> "Mesh":
        every = np.ones(len(vertices_mm), np.float32)
        vertices_mm = np.asarray(vertices_mm, np.float32)
        return cls(vertices_mm, triangles, 0 * every, albedo * every, rough * every, every)

    @classmethod
    def sheet(cls, points_mm: Array, albedo: float, rough: float = 0) -> "Mesh":
        """From a lattice of points (rows, columns, 3)."""
        index = np.arange(points_mm[..., 0].size).reshape(points_mm.shape[:2])
        a, b, c, d = (index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:])
        triangles = np.stack([a, b, c, b, d, c], axis=-1).reshape(-1, 3)
        return cls.plain(points_mm.reshape(-1, 3), triangles, albedo, rough)

    @classmethod
    def tube(cls, path_mm: Array, radius_mm: float, albedo: float) -> "Mesh":
        along = np.gradient(path_mm, axis=0)
        across = np.cross(along, (0.01, 0.3, 1))
        sides = [side / np.linalg.norm(side, axis=1, keepdims=True) for side in (across, along)]
        sides[1] = np.cross(sides[1], sides[0])
        angles = np.linspace(0, 2 * np.pi, 7)[:, None, None]
        ring = np.cos(angles) * sides[0] + np.sin(angles) * sides[1]
        return cls.sheet(path_mm + radius_mm * ring, albedo)

    @classmethod
    def ball(cls, radii_mm: Array, albedo: float, boxy: float = 0) -> "Mesh":
        """An ellipsoid, which nears a box as `boxy` nears 1."""
        vertices, triangles = _sphere()
        squared = np.sign(vertices) * np.abs(vertices) ** (1 - boxy)
        return cls.plain(squared * radii_mm, triangles, albedo)

    @classmethod
    def join(cls, parts: "list[Mesh]") -> "Mesh":
        firsts = np.cumsum([0, *(len(part.vertices_mm) for part in parts)])
        triangles = [part.triangles + first for part, first in zip(parts, firsts, strict=False)]
        joined = {name: np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])}
        return cls(**joined | {"triangles": np.vstack(triangles).astype(np.int32)})

    def moved(self, shift_mm: Array, turn: Array | None = None) -> "Mesh":
        turned = self.vertices_mm if turn is None else self.vertices_mm @ turn.T
        return replace(self, vertices_mm=np.asarray(turned + shift_mm, np.float32))

    def normals(self) -> Array:
        return _normals(self.vertices_mm, self.triangles)


@cache
def _sphere() -> tuple[Array, Array]:
    ball = trimesh.creation.icosphere(3)
    return np.array(ball.vertices), np.array(ball.faces)


@compiled
def _normals(vertices: Array, triangles: Array) -> Array:
    summed = np.zeros(vertices.shape, np.float32)
    for a, b, c in triangles:
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            part = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            part -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            summed[a, k] += part
            summed[b, k] += part
            summed[c, k] += part
    for normal in summed:
        normal /= np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2) + np.float32(1e-9)
    return summed
