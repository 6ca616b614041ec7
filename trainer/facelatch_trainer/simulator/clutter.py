"""Things that stand before a door and are no face, for the finder to learn from."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facelatch.arrays import Array
from facelatch_trainer.simulator.mesh import Mesh
from facelatch_trainer.simulator.noise import smooth_noise


def draw_clutter(rng: Generator) -> Mesh:
    """A few things around the place where a nose would be, with their fronts at z = 0."""
    kinds: tuple[Callable[[Generator], Mesh], ...] = (_lumps, _bottles, _sheet, draw_hand)
    things = []
    for index in range(rng.integers(1, 4)):
        thing = kinds[rng.integers(len(kinds))](rng)
        place = np.array([*rng.normal(0, 70, 2), rng.uniform(0, 120)]) * (index > 0)
        things.append(thing.moved(place - (0, 0, thing.vertices_mm[:, 2].min())))
    return Mesh.join(things)


def draw_furnished(rng: Generator) -> Mesh:
    """Clutter, often on a table that is seen from above, or among the edges of large boxes."""
    things = [draw_clutter(rng)]
    if rng.random() < 0.4:
        z, x = np.mgrid[-250:600:30j, -500:500:30j]
        table = Mesh.sheet(np.dstack([x, np.full_like(x, rng.uniform(60, 140)), z]), 0.7)
        return Mesh.join([*things, table]).moved(np.zeros(3), _tipped(rng.uniform(5, 55)))
    for _ in range(rng.integers(3)):
        radii_mm = rng.uniform(30, 300, 3)
        box = Mesh.ball(radii_mm, rng.uniform(0.2, 1), boxy=rng.uniform(0.7, 0.95))
        place = np.array([*rng.normal(0, 150, 2), radii_mm.max() + rng.uniform(-30, 150)])
        things.append(box.moved(place, _any_turn(rng, (20, 40, 15))))
    return Mesh.join(things[1:] if len(things) > 1 and rng.random() < 0.4 else things)


def draw_hand(rng: Generator) -> Mesh:
    """Open or a fist, on its forearm."""
    parts = [Mesh.ball(np.array([44, 50, rng.uniform(14, 30)]), 0.9, boxy=0.3)]
    parts.append(Mesh.tube(np.linspace((0, 30, 0), (0, 300, rng.uniform(0, 200)), 5), 30, 0.9))
    bend, spread = rng.uniform(0, 1.1), rng.uniform(0, 0.3)
    for finger in range(-2, 3):
        angles = np.arange(1, 4) * (bend + rng.normal(0, 0.15))
        steps = 28 * np.column_stack([[spread * finger] * 3, -np.cos(angles), -np.sin(angles)])
        root = (19 * finger - 8, 10 if finger == -2 else -40, 0)
        parts.append(Mesh.tube(np.cumsum([root, *steps], axis=0), 9, 0.9))
    return Mesh.join(parts).moved(np.zeros(3), _any_turn(rng, (25, 70, 25)))


def _lumps(rng: Generator) -> Mesh:
    """A ball, bag or box, often with smaller ones standing out of it."""
    radii_mm = rng.uniform(45, 150, 3)
    parts = [Mesh.ball(radii_mm, rng.uniform(0.2, 1), rng.choice([0, rng.uniform(0, 0.9)]))]
    for _ in range(rng.integers(5)):
        toward = np.array([*rng.normal(0, 0.45, 2), -1])
        lump = Mesh.ball(rng.uniform(8, 45, 3), rng.uniform(0.2, 1), rng.uniform(0, 0.7))
        parts.append(lump.moved(toward / np.linalg.norm(toward) * radii_mm * 0.92))
    return Mesh.join(parts).moved(np.zeros(3), _any_turn(rng, (20, 20, 40)))


def _bottles(rng: Generator) -> Mesh:
    parts = []
    for index in range(rng.integers(1, 4)):
        y, angle = np.mgrid[-130:130:30j, 0 : 2 * np.pi : 20j]
        waist = smooth_noise(rng, (30, 4), 3)[:, :1] * rng.uniform(0, 0.25)
        radius_mm = (
            rng.uniform(25, 90) * (1 + waist) * ((y + 131) / rng.uniform(5, 90)).clip(0, 1) ** 0.5
        )
        points = np.dstack([np.sin(angle) * radius_mm, y, np.cos(angle) * radius_mm])
        beside = (rng.normal(0, 90), rng.normal(0, 30), rng.uniform(0, 80))
        parts.append(Mesh.sheet(points + np.multiply(beside, index > 0), rng.uniform(0.2, 1)))
    return Mesh.join(parts).moved(np.zeros(3), _any_turn(rng, (20, 20, 10)))


def _sheet(rng: Generator) -> Mesh:
    """Paper or cloth: bent, folded down the middle, or crumpled."""
    width_mm, height_mm = rng.uniform(70, 220), rng.uniform(95, 260)
    y, x = np.mgrid[-height_mm:height_mm:40j, -width_mm:width_mm:40j]
    bend, fold, crumple = rng.random(3) * (rng.random(3) < 0.6)
    z = bend * x**2 / 130 + fold * np.abs(x - rng.normal(0, 20)) + y**2 * rng.uniform(0, 0.002)
    z += crumple * 14 * smooth_noise(rng, x.shape, rng.uniform(1.2, 4))
    sheet = Mesh.sheet(np.dstack([x, y, z]), rng.uniform(0.3, 1))
    return sheet.moved(np.zeros(3), _any_turn(rng, (15, 20, 15)))


def _tipped(degrees: float) -> Array:
    turn: Array = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
    return turn


def _any_turn(rng: Generator, spread_deg: tuple[float, float, float]) -> Array:
    turn: Array = Rotation.from_euler("xyz", rng.normal(0, spread_deg), degrees=True).as_matrix()
    return turn
