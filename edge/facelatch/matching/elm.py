"""The extreme learning machine: a random hidden layer, with outputs solved from the gallery."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from facelatch.arrays import Array

_RIDGE = 2.0


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    weights: Array
    biases: Array

    def __call__(self, shapes: Array) -> Array:
        """Sigmoid nodes, centred on 0."""
        nodes = shapes / 2 @ self.weights
        nodes += self.biases / 2
        return np.asarray(np.tanh(nodes, out=nodes), np.float32)


class Elm:
    """Ridge regression to one-hot labels without the output matrix: a person's output for hidden
    vector h is (the sum of their views' hidden vectors) · (HᵀH + λI)⁻¹ h. That is exact, and
    adding or removing someone is an update of HᵀH, which is why it is kept in float64."""

    def __init__(self, hidden: HiddenLayer) -> None:
        self.hidden = hidden
        self._gram = _RIDGE * np.eye(len(hidden.biases))
        self._inverse: Array | None = None

    def learn(self, shapes: Array, sign: int = 1) -> None:
        """Take in views' shapes (n, length), or with `sign` -1 take them out again."""
        rows = self.hidden(shapes.astype(np.float64)).astype(np.float64)
        self._gram += sign * (rows.T @ rows)
        self._inverse = None

    def prepare(self) -> Array:
        if self._inverse is None:
            upper = lapack.dpotri(lapack.dpotrf(self._gram)[0])[0].astype(np.float32)
            self._inverse = upper + np.triu(upper, 1).T
        return self._inverse

    def outputs(self, shape: Array, people: list[Array]) -> Array:
        """One output for each of a few people, given by their views' shapes."""
        of_views = self.hidden(np.vstack(people)) @ (self.prepare() @ self.hidden(shape))
        return np.add.reduceat(of_views, np.cumsum([0, *map(len, people[:-1])]))


def lead(best_first: Array) -> float:
    """The top output's lead as a share of itself, since all outputs shrink as a gallery grows."""
    if len(best_first) < 2:
        return 1.0
    return float((best_first[0] - best_first[1]) / best_first[0]) if best_first[0] > 0 else 0.0
