"""What every face's picture has, and a whitening of what is left."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.features.gradients import PATCH_LENGTH, PictureCoder, gradient_patches

CODE_LENGTH = 96
PEOPLE = 600
# In pictures. Without it, a few people's faintest directions would be stretched without bound.
_PRIOR = 100
# Half of the pictures are blurred by so much, or all blurred faces would have that in common.
_BLURS_MM = (0.6, 4.5)


def learn_coder(people: Sequence[Array], rng: Generator) -> PictureCoder:
    """From a few pictures of each person. Each patch is whitened alone, since what is common at an
    eye, and so says little, is rare on a cheek."""
    sharp = [picture.astype(np.float32) for each in people for picture in each]
    pictures = [
        grid.blur(one, rng.uniform(*_BLURS_MM)) if rng.integers(2) else one for one in sharp
    ]
    patches = np.stack([gradient_patches(one)[:, 0] for one in pictures])
    mean = patches.mean(axis=0)
    rest = (patches - mean).reshape(-1, PATCH_LENGTH)
    variances, axes = np.linalg.eigh((rest.T @ rest).astype(np.float64) / len(rest))
    axes = np.ascontiguousarray(axes[:, -CODE_LENGTH:] / variances[-CODE_LENGTH:] ** 0.5, "f4")
    codes = (rest @ axes).reshape(*patches.shape[:2], -1).transpose(1, 0, 2)
    scatter = codes.transpose(0, 2, 1) @ codes + _PRIOR * np.eye(CODE_LENGTH)
    whitening = np.linalg.cholesky(np.linalg.inv(scatter / (len(pictures) + _PRIOR)))
    # Rounded, so that a model packs small enough for the hub to take.
    return PictureCoder(mean, axes, whitening.astype(np.float16).astype(np.float32))
