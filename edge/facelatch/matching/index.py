"""The enrolled people's search keys, and the question of whom a face is most like."""

from collections.abc import Iterable, Mapping
from heapq import nsmallest

import numpy as np

from facelatch.arrays import Array, unit
from facelatch.matching import search_key, src
from facelatch.matching.elm import Elm, HiddenLayer, lead

# The ELM and SRC choose among this many nearest people, so a large gallery costs them no more.
_NEIGHBOURS = 24
_SAMPLE = 1000
# An embedding's cosine against a shape's squared distance, in finding neighbours.
_PICTURE_WEIGHT = 3


class Index:
    """`sample` holds the keys of the people whom the ELM has learned from. Ids are random, so the
    lowest are a fair sample, and the same one after a restart."""

    def __init__(self, hidden: HiddenLayer) -> None:
        self.sample: dict[str, bytes] = {}
        self._elm = Elm(hidden)
        self._rows: dict[str, int] = {}
        self._ids: list[str] = []
        self._keys: list[bytes] = []
        self._means = search_key.means([], len(hidden.weights))

    def change(self, leaving: Iterable[str], coming: Mapping[str, bytes]) -> None:
        """`coming` holds search keys. Anyone who is already there is replaced."""
        for person_id in self._rows.keys() & {*leaving, *coming}:
            self._drop(person_id)
        new = search_key.means(list(coming.values()), self._means[0].shape[1])
        codes, steps, embeddings = (
            np.concatenate([old[: len(self._ids)], more])
            for old, more in zip(self._means, new, strict=True)
        )
        self._means = codes, steps, embeddings
        self._rows.update((one, row) for row, one in enumerate(coming, len(self._ids)))
        self._ids += coming
        self._keys += coming.values()
        self._learn_sample()

    def by_elm(self, shape: Array, besides: str | None = None) -> tuple[list[str], float]:
        """The ELM's choice, if anyone is enrolled, and its lead."""
        near = self.nearest(shape, _NEIGHBOURS, besides)
        if not near:
            return [], 0
        outputs = self._elm.outputs(shape, list(map(self._shapes, near)))
        return [near[outputs.argmax()]], lead(-np.sort(-outputs))

    def by_src(
        self, shape: Array, embedding: Array | None, besides: str | None = None
    ) -> list[str]:
        """Whose views explain the probe best, and their nearest rival, whom a sparse code leaves
        out the more surely the more alike the two are. Some are near by shape alone, since they may
        have been enrolled without a picture."""
        by_shape, by_both = self._distances(shape, embedding)
        near = self._first(by_both, _NEIGHBOURS, besides)
        if embedding is not None:
            near = list(dict.fromkeys(near + self._first(by_shape, _NEIGHBOURS // 3, besides)))
        if not near:
            return []
        atoms, target = [unit(self._shapes(one)) for one in near], unit(shape)
        if embedding is not None:
            target = np.concatenate([target, embedding])
            pictures = unit(self._means[2][[self._rows[one] for one in near]].astype(np.float32))
            atoms = [
                np.hstack([views, np.broadcast_to(picture, (len(views), len(picture)))])
                for views, picture in zip(atoms, pictures, strict=True)
            ]
        best = near.pop(src.residuals(target, atoms).argmin())
        return [best, *near[:1]]

    def nearest(
        self, shape: Array, count: int, besides: str | None = None, embedding: Array | None = None
    ) -> list[str]:
        return self._first(self._distances(shape, embedding)[1], count, besides)

    def _distances(self, shape: Array, embedding: Array | None) -> tuple[Array, Array]:
        """To everyone: by shape, and by the embedding too if there is one."""
        codes, steps, embeddings = self._means
        by_shape = search_key.squared_distances(codes, steps, shape.astype(np.float32))
        if embedding is None:
            return by_shape, by_shape
        return by_shape, by_shape - _PICTURE_WEIGHT * search_key.cosines(embeddings, embedding)

    def _first(self, distances: Array, count: int, besides: str | None) -> list[str]:
        people = (self._ids[row] for row in _least(distances, count + 1))
        return [person for person in people if person != besides][:count]

    def _shapes(self, person_id: str) -> Array:
        return search_key.shapes(self._keys[self._rows[person_id]])

    def _drop(self, person_id: str) -> None:
        """The last row takes their place."""
        row, last = self._rows[person_id], len(self._ids) - 1
        self._rows[self._ids[last]] = row
        self._ids[row], self._keys[row] = self._ids[last], self._keys[last]
        for part in self._means:
            part[row] = part[last]
        del self._rows[person_id], self._ids[last], self._keys[last]

    def _learn_sample(self) -> None:
        sample = {one: self._keys[self._rows[one]] for one in nsmallest(_SAMPLE, self._ids)}
        for ours, theirs, sign in ((self.sample, sample, -1), (sample, self.sample, 1)):
            if keys := [key for one, key in ours.items() if theirs.get(one) != key]:
                self._elm.learn(np.vstack(list(map(search_key.shapes, keys))), sign)
        self.sample = sample
        self._elm.prepare()


def _least(values: Array, count: int) -> Array:
    rows = np.argpartition(values, count)[:count] if len(values) > count else np.arange(len(values))
    ordered: Array = rows[np.argsort(values[rows])]
    return ordered
