"""Derivative patterns through the ELM autoencoder, and the patch weights (T 5.2.3, 5.3.3)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array, unit
from facelatch_trainer.methods.derivative import DerivativePatterns
from facelatch_trainer.methods.interface import Descriptor, Lesson, Panel
from facelatch_trainer.methods.lbp import SCALES
from facelatch_trainer.methods.portrait import RANGE_IMAGE, Portrait
from facelatch_trainer.training.autoencoder import learn_encoder

_CODE_LENGTH, _LAYERS, _LOOPS = 600, 4, 2
_MOST_FACES = 300


@dataclass(frozen=True, eq=False)
class Coder:
    """One map's autoencoder, which its patches share, and their weights, which average 1."""

    mean: Array
    layers: list[Array]
    patch_weights: Array

    def code(self, counts: Array) -> Array:
        codes = _roots(counts) - self.mean
        for weights in self.layers:
            codes = np.sin(codes @ weights)
        return codes


@dataclass(frozen=True)
class Coded(Descriptor):
    """Features are codes (patches, length) of about 600 numbers for each map."""

    patterns: DerivativePatterns
    learns: ClassVar[bool] = True

    def learn(self, lesson: Lesson) -> list[Coder]:
        rng = np.random.default_rng(0)
        faces = [self.patterns.describe(face) for face in (*lesson.gallery, *lesson.probes)]
        return [_learn_coder(np.stack(one), lesson.mates, rng) for one in zip(*faces, strict=True)]

    def describe(self, face: Portrait, learned: list[Coder]) -> list[Array]:
        counts = self.patterns.describe(face)
        return [coder.code(one) for coder, one in zip(learned, counts, strict=True)]

    def draw(self, face: Portrait, learned: list[Coder] | None) -> list[Panel]:
        panels = self.patterns.draw(face)
        maps = [(scale, name) for scale in SCALES for name in self.patterns.maps(face)]
        for (scale, name), coder in zip(maps, learned or [], strict=False):
            weights = coder.patch_weights.reshape(RANGE_IMAGE.rows // scale.patch[0], -1)
            image = np.kron(weights, np.ones(scale.patch))
            panels.append(Panel(f"weights\n{name}, radius {scale.radius}", image, is_weights=True))
        return panels


def patch_weights(gallery: Array, probes: Array, mates: Array) -> Array:
    """Each patch's rank-1 rate on its own, from codes (faces, patches, length)."""
    likeness = unit(probes).transpose(1, 0, 2) @ unit(gallery).transpose(1, 2, 0)
    rates = (likeness.argmax(axis=2) == mates).mean(axis=1) + 0.01
    return np.asarray(rates / rates.mean(), np.float32)


def _learn_coder(counts: Array, mates: Array, rng: Generator) -> Coder:
    """`counts` (faces, patches, bins) holds the gallery and then the probes."""
    roots = _roots(counts[rng.permutation(len(counts))[:_MOST_FACES]])
    mean = roots.mean(axis=0)
    samples = (roots - mean).reshape(-1, counts.shape[2])
    length = round(_CODE_LENGTH / counts.shape[1])
    layers = []
    for width in np.geomspace(2 * length, length, _LAYERS).round().astype(int):
        layers.append(learn_encoder(samples, width, rng, _LOOPS))
        samples = np.sin(samples @ layers[-1])
    unweighted = Coder(mean, layers, np.ones(counts.shape[1]))
    codes = np.stack([unweighted.code(face) for face in counts])
    return Coder(mean, layers, patch_weights(codes[: -len(mates)], codes[-len(mates) :], mates))


def _roots(counts: Array) -> Array:
    """Roots of shares, so that the commonest patterns do not drown the rest."""
    shares = counts / counts.sum(axis=-1, keepdims=True, dtype=np.float32)
    return np.asarray(np.sqrt(shares), np.float32)
