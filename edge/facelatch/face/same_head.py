"""A quick test of whether two registered views are of one head, however it turned."""

import math
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.face import grid
from facelatch.face.face import ripple_mm
from facelatch.face.perceptron import Perceptron
from facelatch.face.reference import Reference
from facelatch.face.view import View

# Depth is compared on every third cell, and the picture on every other, from brow to upper lip.
_THIRDS, _HALVES = np.s_[1::3, 1::3], np.s_[28:88:2, 16:96:2]
_FACE = (grid.FACE & (grid.Y_MM > -66))[_THIRDS]
_UPPER = (grid.Y_MM < 18)[_THIRDS][_FACE]
_UPPER_AND_LOWER = np.array([part / part.sum() for part in (_UPPER, ~_UPPER)], np.float32)
_CELLS = 3 * np.argwhere(_FACE) + 1
_FURTHEST_MM, _USUAL_MM = 6, 2
_DETAIL_MM = (1.5, 4, 9)
_BLOCK = 10
_LEAST_OVERLAP = 0.25


@dataclass(frozen=True, eq=False)
class Glimpse:
    """What the test looks at in one view. `detail` (2, rows, columns) is the picture's fine and
    coarse detail, which the light barely changes."""

    view: View
    relief_mm: Array
    seen: Array
    noise_mm: float
    detail: Array | None

    @classmethod
    def of(cls, view: View, reference: Reference) -> "Glimpse":
        relief_mm, seen = _relief(
            view.depth_mm, view.weight, reference.depth_mm, reference.normals[2], _CELLS
        )
        detail = None
        if view.picture is not None:
            lit = _lit(view.picture[_HALVES], view.weight[_HALVES])
            detail = _detail(lit, *(grid.blur(lit, width_mm / 2) for width_mm in _DETAIL_MM))
        return cls(view, relief_mm, seen, ripple_mm(view, reference.depth_mm), detail)


@dataclass(frozen=True, eq=False)
class SameHead:
    """`metric` (cells, k) keeps the gaps that tell people apart, and drops those that a turn, an
    expression or the camera makes."""

    reference: Reference
    metric: Array
    classifier: Perceptron

    def glimpse(self, view: View) -> Glimpse:
        return Glimpse.of(view, self.reference)

    def log_odds_of_two(self, one: Glimpse, other: Glimpse) -> float:
        """Above 0, two heads are likelier than one. Views that barely overlap say nothing."""
        if _overlap(one, other) < _LEAST_OVERLAP:
            return 0.0
        return float(self.classifier(pair_cues(one, other, self.metric)[None]).item())


def gaps_mm(one: Glimpse, other: Glimpse) -> Array:
    gaps: Array = _FURTHEST_MM * np.tanh((one.relief_mm - other.relief_mm) / _FURTHEST_MM)
    return gaps * (one.seen & other.seen)


def pair_cues(one: Glimpse, other: Glimpse, metric: Array) -> Array:
    """How far apart the shapes and the pictures are, and what could excuse it."""
    gaps, a, b = gaps_mm(one, other), one.view, other.view
    sizes = [
        *(part @ part / len(part) for part in np.array_split(gaps @ metric, 3)),
        *(_UPPER_AND_LOWER @ np.minimum(np.abs(gaps), _USUAL_MM)),
        *sorted((one.noise_mm, other.noise_mm)),
    ]
    turn_deg = math.hypot(a.yaw_deg - b.yaw_deg, a.pitch_deg - b.pitch_deg)
    excuses = [math.log(turn_deg + 3), _overlap(one, other)]
    agreement = [0.0, 0.0, 0.0]
    if one.detail is not None and other.detail is not None and a.kind == b.kind:
        agreement = [1.0, *map(_agreement, one.detail, other.detail)]
    return np.array([*(math.log(size + 1e-3) for size in sizes), *excuses, *agreement], np.float32)


def _overlap(one: Glimpse, other: Glimpse) -> float:
    return float(np.count_nonzero(one.seen & other.seen) / len(one.seen))


@compiled
def _relief(
    depth: Array, weight: Array, reference: Array, slant: Array, cells: Array
) -> tuple[Array, Array]:
    """For the 3×3 cells round each of `cells` (n, 2): how far they lie behind the reference along
    its normal, and whether most were seen."""
    relief, seen = np.empty(len(cells), np.float32), np.empty(len(cells), np.bool_)
    for n in range(len(cells)):
        total, count = np.float32(0), 0
        for y in range(np.uint32(cells[n, 0] - 1), np.uint32(cells[n, 0] + 2)):
            for x in range(np.uint32(cells[n, 1] - 1), np.uint32(cells[n, 1] + 2)):
                if weight[y, x] > 0:
                    total, count = total + (reference[y, x] - depth[y, x]) * slant[y, x], count + 1
        relief[n], seen[n] = total / max(count, 1), count > 5
    return relief, seen


@compiled
def _lit(picture: Array, weight: Array) -> Array:
    """The picture where it was seen, and where that is, as two channels."""
    lit = np.zeros((*picture.shape, 2), np.float32)
    for y, x in np.ndindex(picture.shape):
        if weight[y, x] > 0:
            lit[y, x, 0], lit[y, x, 1] = picture[y, x], 1
    return lit


@compiled
def _detail(lit: Array, fine: Array, middle: Array, broad: Array) -> Array:
    detail, least = np.empty((2, *lit.shape[:2]), np.float32), np.float32(1e-3)
    for y, x in np.ndindex(lit.shape[:2]):
        between = middle[y, x, 0] / (middle[y, x, 1] + least)
        detail[0, y, x] = (fine[y, x, 0] / (fine[y, x, 1] + least) - between) * lit[y, x, 1]
        detail[1, y, x] = (between - broad[y, x, 0] / (broad[y, x, 1] + least)) * lit[y, x, 1]
    return detail


def _agreement(one: Array, other: Array) -> float:
    """The pictures' correlation, in the better two thirds of the face's blocks."""
    correlations = sorted(_correlations(one, other).ravel().tolist())
    return fmean(correlations[len(correlations) // 3 :])


@compiled
def _correlations(one: Array, other: Array) -> Array:
    blocks = np.empty((one.shape[0] // _BLOCK, one.shape[1] // _BLOCK))
    for row, column in np.ndindex(blocks.shape):
        shared = own = theirs = 0.0
        for y in range(row * _BLOCK, (row + 1) * _BLOCK):
            for x in range(column * _BLOCK, (column + 1) * _BLOCK):
                a, b = one[y, x], other[y, x]
                shared, own, theirs = shared + a * b, own + a * a, theirs + b * b
        blocks[row, column] = shared / np.sqrt(own * theirs + 1e-12 * _BLOCK**4)
    return blocks
