"""Fit a small perceptron with scikit-learn, and hand it over as the door runs it."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from facelatch.arrays import Array
from facelatch.face.perceptron import Perceptron

_BATCH = 256
# The steps shrink in stages, each of which has a third of the passes over the examples.
_LEARNING_RATES = (2e-3, 7e-4, 2e-4)


def fit_perceptron(
    inputs: Array, targets: Array, hidden: tuple[int, ...], passes: int, decay: float, seed: int
) -> Perceptron:
    """A classifier if the targets are true or false, and otherwise a regression."""
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-6)
    standard = (inputs - mean) / spread
    kind = MLPClassifier if targets.dtype == bool else MLPRegressor
    network = kind(
        hidden_layer_sizes=hidden,
        alpha=decay,
        batch_size=min(_BATCH, len(inputs)),
        max_iter=max(1, passes // len(_LEARNING_RATES)),
        n_iter_no_change=passes,
        warm_start=True,
        random_state=seed,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the passes are fixed on purpose
        for rate in _LEARNING_RATES:
            network.set_params(learning_rate_init=rate).fit(standard, targets)
    layers = [np.vstack(pair) for pair in zip(network.coefs_, network.intercepts_, strict=True)]
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    # Weights that decay to almost nothing would make every product slow.
    return Perceptron(tuple((one * (np.abs(one) > 1e-12)).astype(np.float32) for one in layers))
