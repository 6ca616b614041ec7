"""What every face's picture has, and a whitening of what is left."""

from collections.abc import Sequence

import numpy as np

from facelatch.arrays import Array
from facelatch.features.gradients import PATCH_LENGTH, PictureCoder, gradient_patches

CODE_LENGTH = 48
PEOPLE = 300
# Full whitening would lift the faintest directions, which are noise, as high as the rest.
_WHITENING = 0.7


def learn_coder(people: Sequence[Array]) -> PictureCoder:
    """From a few pictures of each person."""
    pictures = [picture for each in people for picture in each]
    patches = np.stack([gradient_patches(one.astype(np.float32))[:, 0] for one in pictures])
    mean = patches.mean(axis=0)
    rest = (patches - mean).reshape(-1, PATCH_LENGTH)
    variances, axes = np.linalg.eigh((rest.T @ rest).astype(np.float64) / len(rest))
    whitening = axes[:, -CODE_LENGTH:] / variances[-CODE_LENGTH:] ** (_WHITENING / 2)
    return PictureCoder(mean, np.ascontiguousarray(whitening, np.float32))
