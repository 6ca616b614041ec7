"""A quick test of whether two registered views are of one head, however it turned."""

from dataclasses import dataclass

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.face import ripple_mm
from facelatch.face.perceptron import Perceptron
from facelatch.face.reference import Reference
from facelatch.face.view import View

# Depth is compared on every third cell, and the picture on every other, from brow to upper lip.
_THIRDS, _HALVES = np.s_[1::3, 1::3], np.s_[28:88:2, 16:96:2]
_FACE = (grid.FACE & (grid.Y_MM > -66))[_THIRDS]
_UPPER = (grid.Y_MM < 18)[_THIRDS][_FACE]
_FURTHEST_MM, _USUAL_MM = 6, 2
_DETAIL_MM = (1.5, 4, 9)
_BLOCKS = (4, 3)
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
        seen = view.seen.astype(np.float32)
        behind_mm = (view.depth_mm - reference.depth_mm) * -reference.normals[2] * seen
        behind_mm, share = (cv2.blur(one, (3, 3))[_THIRDS][_FACE] for one in (behind_mm, seen))
        detail = None
        if view.picture is not None:
            lit = cv2.merge([view.picture * seen, seen])[_HALVES]
            blurred = (grid.blur(lit, width_mm / 2) for width_mm in _DETAIL_MM)
            fine, middle, broad = (one[..., 0] / (one[..., 1] + 1e-3) for one in blurred)
            detail = np.stack([fine - middle, middle - broad]) * lit[..., 1]
        noise_mm = ripple_mm(view, reference.depth_mm)
        return cls(view, behind_mm / share.clip(0.1), share > 0.6, noise_mm, detail)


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
        if np.mean(one.seen & other.seen) < _LEAST_OVERLAP:
            return 0.0
        return float(self.classifier(pair_cues(one, other, self.metric)[None]).item())


def gaps_mm(one: Glimpse, other: Glimpse) -> Array:
    gaps: Array = _FURTHEST_MM * np.tanh((one.relief_mm - other.relief_mm) / _FURTHEST_MM)
    return gaps * (one.seen & other.seen)


def pair_cues(one: Glimpse, other: Glimpse, metric: Array) -> Array:
    """How far apart the shapes and the pictures are, and what could excuse it."""
    gaps, both = gaps_mm(one, other), one.seen & other.seen
    sizes = [
        *(np.square(part).mean() for part in np.array_split(gaps @ metric, 3)),
        *(np.minimum(np.abs(gaps[part]), _USUAL_MM).mean() for part in (_UPPER, ~_UPPER)),
        *sorted((one.noise_mm, other.noise_mm)),
    ]
    a, b = one.view, other.view
    turn_deg = np.hypot(a.yaw_deg - b.yaw_deg, a.pitch_deg - b.pitch_deg)
    excuses = [np.log(turn_deg + 3), both.mean()]
    return np.array([*np.log(np.add(sizes, 1e-3)), *excuses, *_agreement(one, other)], np.float32)


def _agreement(one: Glimpse, other: Glimpse) -> list[float]:
    """The pictures' correlation at each scale, in the better half of the face's blocks."""
    if one.detail is None or other.detail is None or one.view.kind != other.view.kind:
        return [0, 0, 0]
    agreement = [1.0]
    for a, b in zip(one.detail, other.detail, strict=True):
        products = cv2.merge([a * b, a * a, b * b])
        shared, own, theirs = cv2.resize(products, _BLOCKS, interpolation=cv2.INTER_AREA).T
        correlations = np.sort((shared / np.sqrt(own * theirs + 1e-12)).ravel())
        agreement.append(float(correlations[len(correlations) // 3 :].mean()))
    return agreement
