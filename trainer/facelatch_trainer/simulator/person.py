"""A simulated person: a head, its skin, and the faces it pulls."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch_trainer.simulator.facekit import FaceKit
from facelatch_trainer.simulator.makehuman import Targets
from facelatch_trainer.simulator.noise import noise_at
from facelatch_trainer.simulator.skin import Skin, paint_skin

# The full weight of each mode whose name starts so.
_EXPRESSIONS: tuple[dict[str, float], ...] = (
    {"mouthSmile": 1.0, "cheekSquint": 0.5, "eyeSquint": 0.4, "jawOpen": 0.1},
    {"jawOpen": 0.8, "browInnerUp": 0.5, "browOuterUp": 0.5},
    {"browDown": 1.0, "mouthFrown": 0.7, "noseSneer": 0.4},
    {"mouthPucker": 0.8, "mouthFunnel": 0.3},
    {"jawOpen": 0.35, "mouthStretch": 0.5, "mouthUpperUp": 0.4},
    {"eyeBlink": 1.0, "mouthPress": 0.6},
    {"cheekPuff": 0.5, "mouthPress": 0.4},
)


@dataclass(frozen=True, eq=False)
class Person:
    vertices_mm: Array
    skin: Skin


def draw_person(
    kit: FaceKit, rng: Generator, varied: bool = False, targets: Targets | None = None
) -> Person:
    """`varied` adds shapes that ICT-FaceKit lacks, so that a model does not learn its limits."""
    weights = rng.standard_normal(len(kit.identity), np.float32)
    if varied:
        weights *= rng.uniform(0.6, 1.05)  # people of one origin differ less than the scans do
    vertices = kit.mean + np.tensordot(weights, kit.identity, 1)
    if varied:
        vertices += _swellings(kit.mean, rng) * rng.uniform(0.2, 1)
        if targets:
            vertices += targets.draw(rng)
        flatter_mm = rng.normal(2, 3)
        vertices[:, 2] += np.exp(-np.maximum(kit.mean[:, 2], 0) / 22) * flatter_mm
        vertices *= rng.normal(1, 0.025)
    return Person(vertices.astype(np.float32), paint_skin(rng))


def draw_expression(kit: FaceKit, rng: Generator, strength: float) -> Array:
    """How far each vertex moves. Even at strength 0 no face is quite the same twice."""
    chosen = _EXPRESSIONS[rng.integers(len(_EXPRESSIONS))]
    count = len(kit.expression_names)
    weights = rng.uniform(0, 0.12, count) * (rng.random(count) < 0.15)
    for index, name in enumerate(kit.expression_names):
        weights[index] += chosen.get(name.split("_")[0], 0) * strength * rng.uniform(0.75, 1)
    weights[rng.integers(count, size=3)] += rng.uniform(0, 0.6, 3) * strength
    used = np.flatnonzero(weights)
    return np.tensordot(weights[used].clip(0, 1).astype(np.float32), kit.expression[used], 1)


def _swellings(mean: Array, rng: Generator) -> Array:
    """Smooth moves of a millimetre or two, nearly the same on both sides."""
    moves = np.zeros_like(mean)
    for sigma_mm, size_mm, mirrored in ((20, 1.3, True), (9, 0.6, True), (16, 0.45, False)):
        x = np.abs(mean[:, 0]) if mirrored else mean[:, 0]
        for axis in range(3):
            move = noise_at(rng, x, mean[:, 1], sigma_mm) * size_mm
            moves[:, axis] += move * np.tanh(mean[:, 0] / 15) if mirrored and axis == 0 else move
    return moves
