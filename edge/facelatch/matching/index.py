"""The enrolled people's search keys, and the question of whom a shape is most like."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from heapq import nsmallest

import numpy as np

from facelatch.arrays import Array
from facelatch.matching import search_key, src
from facelatch.matching.elm import Elm, HiddenLayer, lead
from facelatch.matching.verdict import MatchPath

RIVALS = 5
# The ELM chooses among this many nearest people, so its cost does not grow with the gallery.
_NEIGHBOURS = 40
_SAMPLE = 1000


@dataclass(frozen=True)
class Shortlist:
    """First the choice of the ELM or of SRC, then the rivals that it must beat."""

    people: list[str]
    path: MatchPath
    elm_lead: float


class Index:
    """`sample` holds the keys of the people whom the ELM has learned from. Ids are random, so the
    lowest are a fair sample, and the same one after a restart."""

    def __init__(self, hidden: HiddenLayer) -> None:
        self.sample: dict[str, bytes] = {}
        self._elm = Elm(hidden)
        self._rows: dict[str, int] = {}
        self._ids: list[str] = []
        self._keys: list[bytes] = []
        self._codes, self._steps = search_key.means([], len(hidden.weights))

    def change(self, leaving: Iterable[str], coming: Mapping[str, bytes]) -> None:
        """`coming` holds search keys. Anyone who is already there is replaced."""
        for person_id in self._rows.keys() & {*leaving, *coming}:
            self._drop(person_id)
        codes, steps = search_key.means(list(coming.values()), self._codes.shape[1])
        self._codes = np.concatenate([self._codes[: len(self._ids)], codes])
        self._steps = np.concatenate([self._steps[: len(self._ids)], steps])
        self._rows.update((one, row) for row, one in enumerate(coming, len(self._ids)))
        self._ids += coming
        self._keys += coming.values()
        self._learn_sample()

    def shortlist(self, shape: Array, gate: float, besides: str | None = None) -> Shortlist:
        """The ELM's answer if it leads by more than `gate`; else SRC's among the ELM's best."""
        near = self.nearest(shape, _NEIGHBOURS, besides)
        if not near:
            return Shortlist([], "elm", 1.0)
        shapes = [search_key.shapes(self._keys[self._rows[one]]) for one in near]
        outputs = self._elm.outputs(shape, shapes)
        best = _least(-outputs, src.MAX_PEOPLE)
        choice, elm_lead = best[0], lead(outputs[best])
        path: MatchPath = "elm"
        if elm_lead <= gate:
            left = src.residuals(shape, [shapes[one] for one in best])
            choice, path = best[left.argmin()], "src"
        return Shortlist(list(dict.fromkeys([near[choice], *near[:RIVALS]])), path, elm_lead)

    def nearest(self, shape: Array, count: int, besides: str | None = None) -> list[str]:
        shape = shape.astype(np.float32)
        distances = search_key.squared_distances(self._codes, self._steps, shape)
        people = (self._ids[row] for row in _least(distances, count + 1))
        return [person for person in people if person != besides][:count]

    def _drop(self, person_id: str) -> None:
        """The last row takes their place."""
        row, last = self._rows[person_id], len(self._ids) - 1
        self._rows[self._ids[last]] = row
        self._ids[row], self._keys[row] = self._ids[last], self._keys[last]
        self._codes[row], self._steps[row] = self._codes[last], self._steps[last]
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
