"""A person's skin: painted, or made from photographs."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch_trainer.simulator.noise import FRONT_SIDE_MM, smooth_noise

SKIN_Y, SKIN_X = np.indices((FRONT_SIDE_MM,) * 2, np.float32) - FRONT_SIDE_MM // 2


@dataclass(frozen=True, eq=False)
class Skin:
    """Linear reflectance on the mean head seen from the front, one pixel a millimetre."""

    infrared: Array
    visible: Array

    @classmethod
    def grey(cls, reflectance: Array) -> "Skin":
        return cls(reflectance, reflectance)


def paint_skin(rng: Generator) -> Skin:
    """Mottling, brows, lashes, irises, lips, perhaps stubble, and a few moles."""
    x, y = np.abs(SKIN_X), SKIN_Y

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
        dark += 0.3 * blot(SKIN_X - rng.uniform(-55, 55), y - rng.uniform(-70, 60), size, size)
    for sigma_mm, contrast in ((10, 0.04), (4, 0.03), (1.5, 0.015)):
        dark += contrast * smooth_noise(rng, x.shape, sigma_mm)
    return Skin.grey(np.asarray(np.exp(-dark), np.float32))
