"""What a channel is. Templates, fusion and calibration know a channel by this alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from facelatch.arrays import Array
from facelatch.face.face import Face

USUAL_SKIN_SHARE = 0.8
_MAX_CORRELATION = 0.98
_NEAR_POSE_DEG = 20
_POSE_RIDGE_DEG2 = 30


@dataclass(frozen=True)
class Evidence:
    """`likeness` is in the channel's own units, which the calibration sets against strangers'.
    `worth` is the channel's weight in this comparison, where a clean shape has about 1. It follows
    from how well the faces were seen, never from how alike they are."""

    likeness: float
    worth: float


class Channel(Protocol):
    """A `quick` channel is always asked, and again once the probe is fitted to a candidate. The
    others are asked once, and only when the quick ones are unsure."""

    name: ClassVar[str]
    needs_picture: ClassVar[bool]
    quick: ClassVar[bool]

    @property
    def record(self) -> np.dtype[np.void]:
        """What a template keeps of each view."""

    def extract(self, face: Face) -> Any:
        """The face's features."""

    def pack(self, features: Any) -> tuple[Any, ...]:
        """Features as a `record`."""

    def recall(self, records: Array) -> Any:
        """Features again, as the mean of these records."""

    def compare(self, features: Any, records: Array, offsets_deg: Array) -> Evidence:
        """Against one person's views, whose yaw and pitch differ from the probe's by (views, 2)."""

    def adapted(self, people: Sequence[Array]) -> "Channel":
        """The channel with whatever it can learn from the records of a site's people."""


def fisher_z(correlation: Array) -> Array:
    stretched: Array = np.arctanh(np.clip(correlation, -_MAX_CORRELATION, _MAX_CORRELATION))
    return stretched


def pose_nearness(offsets_deg: Array) -> Array:
    nearness: Array = 1 / (1 + (offsets_deg**2).sum(axis=1) / _NEAR_POSE_DEG**2)
    return nearness


def pose_blend(offsets_deg: Array) -> Array:
    """Weights that carry the views to the probe's pose, by a local linear fit. The lamp sits
    at the camera, so shading and the camera's own errors both turn with the head."""
    nearness = pose_nearness(offsets_deg)
    terms = np.column_stack([np.ones(len(offsets_deg)), offsets_deg])
    weighted = terms.T * (nearness / nearness.sum())
    ridge = np.diag([0, _POSE_RIDGE_DEG2, _POSE_RIDGE_DEG2])
    return np.asarray(np.linalg.solve(weighted @ terms + ridge, weighted)[0], np.float32)
