"""A simulated person: a head, its skin, and the faces it pulls."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch_trainer.simulator.facekit import FaceKit
from facelatch_trainer.simulator.makehuman import Targets
from facelatch_trainer.simulator.noise import FRONT_SIDE_MM, noise_at, smooth_noise

_SKIN_Y, _SKIN_X = np.indices((FRONT_SIDE_MM,) * 2, np.float32) - FRONT_SIDE_MM // 2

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
    skin: Array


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
    return Person(vertices.astype(np.float32), _paint_skin(rng))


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


def _paint_skin(rng: Generator) -> Array:
    """Reflectance: mottling, brows, lashes, irises, lips, perhaps stubble, and a few moles."""
    x, y = np.abs(_SKIN_X), _SKIN_Y

    def blot(across: Array, down: Array, width: float, height: float) -> Array:
        squared = np.minimum(np.square(across / width) + np.square(down / height), 12)
        return np.asarray(np.exp(-squared * np.sqrt(squared)))

    middle = rng.normal(33, 3)
    arch = rng.normal(-53, 3) + rng.uniform(0.002, 0.014) * (x - middle) ** 2
    arch += rng.normal(0, 0.1) * (x - middle)
    dark = rng.uniform(0.2, 0.9) * blot(x - middle, y - arch, rng.normal(22, 3), rng.uniform(3, 6))
    dark += rng.uniform(0.2, 0.7) * blot(x - 32, y + 35 - 0.02 * (x - 32) ** 2, 15, 2)
    dark += rng.uniform(0.5, 1.3) * blot(x - 31.5, y + 31, 5, 5)
    dark += rng.uniform(0, 0.25) * blot(x, y - 38, 25, 9)
    if rng.random() < 0.35:
        dark += rng.uniform(0.1, 0.5) * blot(x, y - 24, rng.normal(26, 3), 5)
        dark += rng.uniform(0, 0.4) * blot(x, y - 75, rng.uniform(18, 60), 18)
    for _ in range(rng.integers(5)):
        size = rng.uniform(1, 2.5)
        dark += 0.3 * blot(_SKIN_X - rng.uniform(-55, 55), y - rng.uniform(-70, 60), size, size)
    for sigma_mm, contrast in ((10, 0.04), (4, 0.03), (1.5, 0.015)):
        dark += contrast * smooth_noise(rng, x.shape, sigma_mm)
    return np.asarray(np.exp(-dark), np.float32)
