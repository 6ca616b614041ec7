"""Made-up templates, each of a different person, to fill a gallery that is to be timed."""

import uuid
from collections.abc import Iterator, Sequence

import numpy as np

from facelatch.arrays import Array
from facelatch.face.face import mend
from facelatch.face.view import View
from facelatch.matching.template import Template
from facelatch.model import Model

_FACES = 256
# Between the mean shapes of two real people, as measured in docs/speed.md.
_APART = 0.9
# This much of an example's picture is kept, which leaves it as alike as a real stranger's.
_KEPT = {("gradients", "codes"): 0.53, ("network", "vector"): 0.3}


class Crowd:
    """Their shapes vary in the ways that the model's faces do, round a `centre` if one is given:
    each camera shifts all its shapes alike. Poses and part of each picture are an example's."""

    def __init__(self, model: Model, examples: Sequence[Template], centre: Array | None) -> None:
        self._examples = examples
        shapes = np.array(list(_shapes_of_random_faces(model)))
        self._centre = shapes.mean(axis=0) if centre is None else centre
        shapes -= shapes.mean(axis=0)
        self._directions = shapes * _APART / np.sqrt(2 * np.square(shapes).sum())

    def template(self, person_id: str) -> bytes:
        """The same for the same id."""
        rng = np.random.default_rng(uuid.UUID(person_id).int)
        example = self._examples[int(rng.integers(len(self._examples)))]
        views = example.views.copy()
        shape = self._centre + rng.standard_normal(_FACES, np.float32) @ self._directions
        views["shape"]["vector"] += shape - example.shapes.mean(axis=0)
        for (channel, part), kept in _KEPT.items():
            if channel in (views.dtype.names or ()):
                codes = views[channel][part]
                mixed = kept * codes + (1 - kept**2) ** 0.5 * rng.permutation(codes, axis=1)
                codes[...] = mixed.clip(-127, 127)
        return Template(example.whole, views).to_bytes()


def ids(count: int) -> list[str]:
    rng = np.random.default_rng(0)
    return [str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(count)]


def _shapes_of_random_faces(model: Model) -> Iterator[Array]:
    reference, rng = model.reference, np.random.default_rng(0)
    for weights in rng.standard_normal((_FACES, len(reference.modes_mm)), np.float32):
        depth_mm = reference.depth_mm + np.tensordot(weights, reference.modes_mm, 1)
        view = View(depth_mm, np.ones_like(depth_mm), None, None, 0, 0, 0)
        yield model.shape.extract(mend(view, reference))
