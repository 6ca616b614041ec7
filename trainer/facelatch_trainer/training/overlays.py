"""Things laid over a view that the simulator does not draw. Its picture says what is worn."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.view import View
from facelatch_trainer.simulator.noise import smooth_noise


def cloth(view: View, rng: Generator) -> View:
    """Over nose and mouth: from a loose medical mask with pleats to a scarf that clings."""
    depth_mm, stiffness_mm = view.depth_mm, rng.uniform(7, 18)
    cloth_mm = grid.blur(depth_mm, stiffness_mm)
    cloth_mm -= grid.blur((cloth_mm - depth_mm).clip(0), stiffness_mm / 2) * rng.uniform(0, 2.5)
    cloth_mm = np.minimum(cloth_mm - rng.uniform(1, 7), grid.blur(depth_mm, 4) + rng.uniform(-1, 6))
    cloth_mm += np.sin(grid.Y_MM / rng.uniform(2, 5)) * rng.uniform(-1, 1.2)
    cloth_mm += smooth_noise(rng, grid.SIZE, rng.uniform(1, 4)) * rng.uniform(0, 0.8)
    top_mm = rng.uniform(-28, -5) + np.abs(grid.X_MM) * rng.uniform(0, 0.35)
    return _under(view, top_mm < grid.Y_MM, cloth_mm, rng.uniform(1, 4))


def odd_things(view: View, rng: Generator) -> View:
    """Patches, strands or something that reaches in from the edge, of no shape in particular.
    They stand out, sink in, or are not read at all. The camera has some ripple of its own."""
    field = smooth_noise(rng, grid.SIZE, rng.uniform(5, 16))
    across, down = np.array([rng.normal(0, 0.5), rng.choice([-1, 1])])
    inward_mm = (across * grid.X_MM + down * grid.Y_MM) / np.hypot(across, down)
    where = (
        field > rng.uniform(0.8, 1.8),
        np.abs(field - rng.uniform(0.3, 1.2)) < rng.uniform(0.05, 0.15),
        inward_mm + field * rng.uniform(0, 6) > rng.uniform(25, 60),
    )[rng.integers(3)]
    ripple_mm = smooth_noise(rng, grid.SIZE, rng.uniform(0.5, 5)) * rng.uniform(0, 0.8)
    view = replace(view, depth_mm=np.asarray(view.depth_mm + ripple_mm, np.float32))
    if rng.random() < 0.25:
        return replace(view, weight=view.weight * ~where)
    thickness_mm = rng.uniform(2.5, 14) * rng.choice([1, -0.6], p=[0.9, 0.1])
    top_mm = grid.blur(view.depth_mm, rng.uniform(0.5, 6)) - thickness_mm
    top_mm += smooth_noise(rng, grid.SIZE, rng.uniform(0.7, 4)) * rng.uniform(0, 1.5)
    return _under(view, where, top_mm, rng.uniform(0.7, 3))


def _under(view: View, where: Array, top_mm: Array, edge_mm: float) -> View:
    assert view.picture is not None
    share = grid.blur(where.astype(np.float32), edge_mm)
    depth_mm = np.asarray(view.depth_mm + share * (top_mm - view.depth_mm), np.float32)
    return replace(view, depth_mm=depth_mm, picture=np.maximum(view.picture, where))
