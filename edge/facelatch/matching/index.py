"""The enrolled people in memory, and the question of whom a shape is most like."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from facelatch.arrays import Array
from facelatch.matching import src
from facelatch.matching.elm import Elm, HiddenLayer, lead
from facelatch.matching.template import Template
from facelatch.matching.verdict import MatchPath

_BATCH = 256
RIVALS = 5


@dataclass(frozen=True)
class Shortlist:
    """First the choice of the ELM or of SRC, then the rivals that it must beat."""

    people: list[str]
    path: MatchPath
    elm_lead: float


class Index:
    def __init__(self, hidden: HiddenLayer) -> None:
        self.templates: dict[str, Template] = {}
        self._elm = Elm(hidden)
        self._ids: list[str] = []
        self._shapes = np.zeros((0, len(hidden.weights)), np.float32)
        self._summed = np.zeros((0, len(hidden.biases)), np.float32)

    def add(self, people: Iterable[tuple[str, Template]]) -> None:
        """Anyone already there is replaced."""
        fresh = dict(people)
        self._drop(fresh)
        batch = list(fresh.values())
        for start in range(0, len(batch), _BATCH):
            self._elm.learn(np.vstack([t.shapes for t in batch[start : start + _BATCH]]))
        summed = (self._elm.hidden(template.shapes).sum(axis=0) for template in batch)
        row, rows = (np.float32, self._summed.shape[1]), len(self._ids) + len(batch)
        self._summed = np.fromiter(chain(self._summed, summed), row, rows)
        self._shapes = np.vstack(
            [self._shapes, *(template.shapes.mean(axis=0) for template in batch)]
        )
        self._ids += fresh
        self.templates.update(fresh)
        self._elm.prepare()

    def remove(self, people: Iterable[str]) -> None:
        self._drop(people)
        self._elm.prepare()

    def shortlist(self, shape: Array, gate: float, besides: str | None = None) -> Shortlist:
        """The ELM's answer if it leads by more than `gate`; else SRC's among the ELM's best."""
        outputs = self._elm.outputs(shape, self._summed)
        rows = [r for r in _least(-outputs, src.MAX_PEOPLE + 1) if self._ids[r] != besides]
        best = [self._ids[row] for row in rows[: src.MAX_PEOPLE]]
        elm_lead = lead(outputs[rows])
        path: MatchPath = "elm"
        if elm_lead <= gate and best:
            left = src.residuals(shape, [self.templates[one].shapes for one in best])
            best, path = [best[int(left.argmin())]], "src"
        people = dict.fromkeys(best[:1] + self.nearest(shape, RIVALS, besides))
        return Shortlist(list(people), path, elm_lead)

    def nearest(self, shape: Array, count: int, besides: str | None = None) -> list[str]:
        shapes = self._shapes
        distances = np.einsum("ij,ij->i", shapes, shapes) - 2 * (shapes @ shape)
        people = (self._ids[row] for row in _least(distances, count + 1))
        return [person for person in people if person != besides][:count]

    def _drop(self, people: Iterable[str]) -> None:
        for person_id in self.templates.keys() & set(people):
            self._elm.learn(self.templates.pop(person_id).shapes, sign=-1)
            row, last = self._ids.index(person_id), len(self._ids) - 1
            self._ids[row] = self._ids[last]
            self._ids.pop()
            self._shapes[row], self._summed[row] = self._shapes[last], self._summed[last]
            self._shapes[last] = self._summed[last] = 0
            self._shapes, self._summed = self._shapes[:last], self._summed[:last]


def _least(values: Array, count: int) -> Array:
    rows = np.argpartition(values, count)[:count] if len(values) > count else np.arange(len(values))
    ordered: Array = rows[np.argsort(values[rows])]
    return ordered
