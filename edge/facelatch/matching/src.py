"""Sparse representation classification over a few people's views."""

import numpy as np

from facelatch.arrays import Array, compiled

_SPARSITY = 0.1
_MAX_SWEEPS = 200


def residuals(probe: Array, people: list[Array]) -> Array:
    """Write `probe` as a sparse sum of all views (each person's are (views, length)), and return
    what each person's own terms leave unexplained. The patch weights are already in the shapes."""
    atoms = np.vstack(people).astype(np.float64)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True) + 1e-12
    target = probe / (np.linalg.norm(probe) + 1e-12)
    terms = lasso(atoms @ atoms.T, atoms @ target, _SPARSITY)[:, None] * atoms
    starts = np.cumsum([0, *map(len, people[:-1])])
    left: Array = np.linalg.norm(target - np.add.reduceat(terms, starts), axis=1)
    return left


@compiled
def lasso(gram: Array, correlations: Array, sparsity: float) -> Array:
    """Minimise ‖y − Dc‖² + sparsity·‖c‖₁ for unit atoms, by coordinate descent."""
    coefficients, slack = np.zeros(len(correlations)), correlations.copy()
    for _ in range(_MAX_SWEEPS):
        largest = 0.0
        for i in range(len(coefficients)):
            free = coefficients[i] + slack[i]
            change = np.sign(free) * max(abs(free) - sparsity / 2, 0) - coefficients[i]
            if change != 0:
                coefficients[i] += change
                largest = max(largest, abs(change))
                for j in range(len(slack)):
                    slack[j] -= change * gram[i, j]
        if largest < 1e-5:
            break
    return coefficients
