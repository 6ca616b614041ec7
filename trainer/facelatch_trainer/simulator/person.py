"""A simulated person: a head, its skin, its hair and the faces it pulls."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch_trainer.simulator.facekit import SKIN_VERTICES, FaceKit

# The skin is painted on the mean head seen from the front, one pixel a millimetre.
SKIN_SIDE = 256
_SKIN_Y, _SKIN_X = np.indices((SKIN_SIDE, SKIN_SIDE), np.float32) - SKIN_SIDE // 2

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
    hairline_mm: float


def draw_person(kit: FaceKit, rng: Generator, varied: bool = False) -> Person:
    """`varied` adds shapes that ICT-FaceKit lacks, so that a model does not learn its limits."""
    weights = rng.standard_normal(len(kit.identity), np.float32)
    vertices = kit.mean + np.tensordot(weights, kit.identity, 1)
    if varied:
        vertices += _swellings(kit.mean, rng) * rng.uniform(0.2, 1)
        front = np.exp(-np.maximum(kit.mean[:, 2], 0) / 22)
        vertices[:, 2] += front * rng.normal(1.5, 3)
        vertices *= rng.normal(1, 0.025)
    return Person(vertices.astype(np.float32), _paint_skin(rng), rng.uniform(-105, -80))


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


def draw_hair(kit: FaceKit, person: Person, rng: Generator) -> tuple[Array, Array]:
    """How far hair moves each vertex, and how much of it is hair (0 to 1). It changes by day."""
    x, y, z = kit.mean.T
    fringe = rng.uniform(10, 35) if rng.random() < 0.25 else 0
    wave = 6 * np.sin(x / rng.uniform(6, 20) + rng.uniform(0, 6))
    hairline = person.hairline_mm + fringe + wave + (x / 70) ** 4 * rng.uniform(10, 35)
    at_back = (z - rng.uniform(75, 120)) * (y < 60)
    hair = (np.maximum(hairline - y, at_back) / 8).clip(0, 1)
    hair[SKIN_VERTICES:] = 0
    outward = kit.mean - (0, -20, 110)
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    thickness = rng.uniform(3, 14) + 2 * np.sin(x / 4 + y / 15) + rng.normal(0, 1, len(x))
    return (outward * (hair * thickness)[:, None]).astype(np.float32), hair.astype(np.float32)


def smooth_noise(rng: Generator, size: tuple[int, ...], sigma: float) -> Array:
    """Noise of unit variance, correlated over `sigma` pixels."""
    shrink = max(1, int(sigma / 1.5))
    small: Array = rng.standard_normal((size[0] // shrink + 1, size[1] // shrink + 1), np.float32)
    small = cv2.GaussianBlur(small, (0, 0), max(sigma / shrink, 0.1))
    noise: Array = cv2.resize(
        small / small.std(), (size[1], size[0]), interpolation=cv2.INTER_CUBIC
    )
    return noise if shrink > 1 else (small / small.std())[: size[0], : size[1]]


def _swellings(mean: Array, rng: Generator) -> Array:
    """Smooth moves of a millimetre or two, nearly the same on both sides."""
    moves = np.zeros_like(mean)
    for sigma_mm, size_mm, mirrored in ((20, 1.3, True), (9, 0.6, True), (16, 0.45, False)):
        x = np.abs(mean[:, 0]) if mirrored else mean[:, 0]
        columns, rows = (
            (axis + SKIN_SIDE // 2).clip(0, SKIN_SIDE - 1).astype(int) for axis in (x, mean[:, 1])
        )
        for axis in range(3):
            move = smooth_noise(rng, _SKIN_X.shape, sigma_mm)[rows, columns] * size_mm
            moves[:, axis] += move * np.tanh(mean[:, 0] / 15) if mirrored and axis == 0 else move
    return moves


def _paint_skin(rng: Generator) -> Array:
    """Reflectance: mottling, brows, lashes, irises, lips, perhaps stubble, and a few moles."""
    x, y = np.abs(_SKIN_X), _SKIN_Y

    def blot(across: Array, down: Array, width: float, height: float) -> Array:
        return np.asarray(np.exp(-(((across / width) ** 2 + (down / height) ** 2) ** 1.5)))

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
