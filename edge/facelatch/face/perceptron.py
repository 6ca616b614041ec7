"""The small learned parts of finding and following a face: a few dense layers each."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from facelatch.arrays import Array


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Each layer is (inputs + 1, outputs), with its biases in the last row. A classifier's one
    output is the logarithm of the odds."""

    layers: tuple[Array, ...]

    def __call__(self, inputs: Array) -> Array:
        """(n, inputs) to (n, outputs)."""
        values = inputs.astype(np.float32, copy=False)
        for index, layer in enumerate(self.layers):
            values = (np.maximum(values, 0, out=values) if index else values) @ layer[:-1]
            values += layer[-1]
        return values

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], name: str) -> "Perceptron":
        later = takewhile(arrays.__contains__, (f"{name}_{n}" for n in count(1)))
        return cls(tuple(arrays[key] for key in (f"{name}_0", *later)))

    def to_arrays(self, name: str) -> dict[str, Array]:
        return {f"{name}_{n}": layer for n, layer in enumerate(self.layers)}
