"""The ELM autoencoder: no gradient descent, only ridge regression and a transpose."""

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array

_RIDGE = 1e-3


def learn_encoder(samples: Array, length: int, rng: Generator, loops: int = 2) -> Array:
    """Weights (inputs, length) that code `samples` (n, inputs), which lie within ±1, as
    sin(samples @ weights). From a random start, each loop solves for the decoder through the
    inverted activation, and takes its transpose as the next encoder."""
    weights = np.linalg.qr(rng.standard_normal((samples.shape[1], length), np.float32))[0]
    wanted = np.arcsin(samples.clip(-1, 1))
    for _ in range(loops):
        codes = np.sin(samples @ weights)
        gram = (codes.T @ codes).astype(np.float64)
        gram += (_RIDGE * gram.trace() / length + 1e-12) * np.eye(length)
        decoder = np.linalg.solve(gram, codes.T @ wanted)
        # Orthonormal, so that the codes stay where the sine can be inverted.
        weights = np.linalg.qr(decoder.T)[0].astype(np.float32)
    return weights
