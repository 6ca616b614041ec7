"""Fit a small perceptron, and hand it over as the door runs it."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

from facelatch.arrays import Array
from facelatch.face.perceptron import Perceptron
from facelatch_trainer.training.descent import Weights, cross_entropy, descend


def fit_perceptron(
    inputs: Array,
    targets: Array,
    hidden: tuple[int, ...],
    passes: int,
    decay: float,
    seed: int,
    doing: str,
) -> Perceptron:
    """A regression to `targets` (n, outputs). If they are whole numbers, a classifier for each
    output: 1 is yes, 0 is no, and -1 means that either would do."""
    rng = np.random.default_rng(seed)
    sample = inputs[rng.integers(len(inputs), size=10_000)].astype(np.float32)
    # A cue that hardly ever varies must not be blown up.
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.1)
    start = {
        f"layer_{n}": rng.normal(0, many**-0.5, (many + 1, few)).astype(np.float32)
        for n, (many, few) in enumerate(pairwise((inputs.shape[1], *hidden, targets.shape[1])))
    }

    def loss(weights: Weights, batch: list[jax.Array], _: jax.Array) -> jax.Array:
        values, wanted = (batch[0] - mean) / spread, batch[1]
        for n, layer in enumerate(map(weights.__getitem__, start)):
            values = (jax.nn.relu(values) if n else values) @ layer[:-1] + layer[-1]
        if targets.dtype.kind == "f":
            return jnp.square(values - wanted).mean()
        return (cross_entropy(values, wanted) * (wanted >= 0)).mean()

    learned = descend(loss, start, [inputs, targets], passes, decay, doing)
    first = learned["layer_0"]
    first[:-1] /= spread[:, None]
    first[-1] -= mean @ first[:-1]
    return Perceptron.from_arrays(learned, "layer")
