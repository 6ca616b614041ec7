"""A quick test of whether two registered views are of one head, however it turned."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.reference import Reference
from facelatch.face.view import View, relief_maps
from facelatch.onnx_graph import OnnxGraph

_LEAST_OVERLAP = 0.25


@dataclass(frozen=True, eq=False)
class Glimpse:
    """What the test looks at in one view: its relief, where it was seen, and its picture."""

    maps: Array
    kind: str | None

    @classmethod
    def of(cls, view: View, reference: Reference) -> "Glimpse":
        relief, weight = relief_maps(view, reference)
        picture = np.zeros_like(relief) if view.picture is None else grid.halved(view.picture)
        return cls(np.stack([relief, weight > 0, picture]), view.kind)

    def beside(self, other: "Glimpse") -> Array:
        """The network's input: the face where both saw it, with pictures if they are of a kind."""
        (relief, seen, picture), (theirs, also_seen, other_picture) = self.maps, other.maps
        alike = self.kind == other.kind
        maps = [np.ones_like(seen), relief - theirs, picture * alike, other_picture * alike]
        pair: Array = np.stack(maps) * (seen * also_seen * grid.HALF_FACE)
        return pair


@dataclass(frozen=True, eq=False)
class SameHead:
    reference: Reference
    network: OnnxGraph

    def glimpse(self, view: View) -> Glimpse:
        return Glimpse.of(view, self.reference)

    def log_odds_of_two(self, one: Glimpse, other: Glimpse) -> float:
        """Above 0, two heads are likelier than one. Views that barely overlap say nothing."""
        pair = one.beside(other)
        if pair[0].sum() < _LEAST_OVERLAP * grid.HALF_FACE.sum():
            return 0.0
        return float(self.network.run(pair[None])[0].item())
