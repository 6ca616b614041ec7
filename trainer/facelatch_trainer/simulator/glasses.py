"""Spectacles: frames that sit on the nose, and lenses that glint and bend the depth."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch_trainer.simulator.mesh import Mesh

_EYE_MM = (32, -33)
_EAR_MM = (78, -34, 115)
_AROUND = np.linspace(0, 2 * np.pi, 29)


@dataclass(frozen=True)
class Style:
    """Ranges to draw from. `squareness` is a superellipse's exponent, `rim` the share of the
    outline that has a frame, from the top, and `droop` pulls the outer lower corner down."""

    half_width_mm: tuple[float, float]
    half_height_mm: tuple[float, float]
    radius_mm: tuple[float, float]
    squareness: tuple[float, float]
    rim: float = 1
    droop: float = 0


STYLES = {
    "wire": Style((22, 27), (13, 20), (0.5, 1.1), (2, 4)),
    "round": Style((21, 25), (20, 24), (0.7, 2.2), (2, 2.2)),
    "plastic": Style((23, 28), (14, 21), (1.5, 3.2), (2.6, 5)),
    "half-rim": Style((23, 28), (13, 18), (1.0, 2.6), (2.6, 4), rim=0.5),
    "rimless": Style((23, 27), (13, 18), (0.6, 1.0), (2.5, 4), rim=0),
}
UNSEEN_STYLES = {
    "aviator": Style((27, 29), (21, 25), (0.7, 1.2), (2.2, 2.8), droop=0.3),
    "oversized": Style((27, 30), (24, 29), (2.5, 4), (3, 6)),
    "reading": Style((20, 23), (9, 11), (1.2, 2.2), (3, 5)),
}


@dataclass(frozen=True, eq=False)
class Glasses:
    """One pair, in the mean head's x and y, with z from the bridge. Behind a lens the depth is
    off by `refraction_mm`; `glint` is the share of a lens that a reflection blinds."""

    frame: Mesh
    lenses: Mesh
    refraction_mm: float
    glint: float

    def put_on(self, head_mm: Array, rng: Generator) -> tuple[Mesh, Mesh]:
        """They rest on the nose, clear of brows and cheeks, and a little differently each day."""
        drop_mm = rng.normal(0, 2)
        x, y, z = head_mm.T
        bridge_mm = z[(np.abs(x) < 6) & (np.abs(y - _EYE_MM[1] - drop_mm + 5) < 5)].min()
        brows_mm = z[(np.abs(np.abs(x) - 22) < 8) & (np.abs(y + 50) < 6)].min()
        place = np.array([rng.normal(0, 0.5), drop_mm, min(bridge_mm, brows_mm - 2)])
        place[2] -= rng.uniform(0.5, 5)
        return self.frame.moved(place), self.lenses.moved(place)


def draw_glasses(style: Style, rng: Generator) -> Glasses:
    ranges = (style.half_width_mm, style.half_height_mm, style.radius_mm, style.squareness)
    width, height, radius, squareness = (rng.uniform(*span) for span in ranges)
    albedo = float(rng.choice([rng.uniform(0.03, 0.3), rng.uniform(0.3, 1.3)], p=[0.7, 0.3]))
    across, down = (np.sign(v) * np.abs(v) ** (2 / squareness) for v in _circle())
    x = rng.uniform(7.5, 10) + width * (1 + across)
    y = _EYE_MM[1] + height * (0.25 + down + style.droop * across * down.clip(0))
    z = x**2 / rng.uniform(280, 700) + (y - _EYE_MM[1]) * rng.uniform(0, 0.15)
    outline = np.column_stack([x, y, z])
    inner, outer = outline[len(outline) // 2 + 1], outline[-2]
    frames, lenses = [], []
    for side in (np.array([1, 1, 1]), np.array([-1, 1, 1])):
        paths = [np.linspace(inner * (0, 1, 1), inner, 3), np.linspace(outer, _EAR_MM, 6)]
        if style.rim:
            paths.append(outline[round((1 - style.rim) * len(outline)) :])
        frames += [Mesh.tube(path * side, radius, albedo) for path in paths]
        fan = np.stack([outline, np.broadcast_to(outline.mean(axis=0), outline.shape)])
        lenses.append(Mesh.sheet(fan * side, 0))
    glint = float(rng.choice([0, rng.uniform(0, 0.15), rng.uniform(0.1, 0.5)], p=[0.3, 0.5, 0.2]))
    return Glasses(Mesh.join(frames), Mesh.join(lenses), rng.normal(0.4, 1.0), glint)


def _circle() -> tuple[Array, Array]:
    """From the outer side, down, inwards, and back over the top."""
    return np.cos(_AROUND), np.sin(_AROUND)
