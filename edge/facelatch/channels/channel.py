"""What a channel is. Templates, fusion and calibration know a channel by this alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from facelatch.arrays import Array, compiled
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


@compiled
def pose_nearness(offsets_deg: Array) -> Array:
    nearness: Array = 1 / (
        1 + (offsets_deg[:, 0] ** 2 + offsets_deg[:, 1] ** 2) / _NEAR_POSE_DEG**2
    )
    return nearness


@compiled
def pose_blend(offsets_deg: Array) -> Array:
    """Weights that carry the views to the probe's pose, by a local linear fit. The lamp sits
    at the camera, so shading and the camera's own errors both turn with the head."""
    shares = pose_nearness(offsets_deg)
    shares /= shares.sum()
    mean_yaw, mean_pitch = (shares * offsets_deg[:, 0]).sum(), (shares * offsets_deg[:, 1]).sum()
    yaw, pitch = offsets_deg[:, 0] - mean_yaw, offsets_deg[:, 1] - mean_pitch
    a, c = (shares * yaw**2).sum() + _POSE_RIDGE_DEG2, (shares * pitch**2).sum() + _POSE_RIDGE_DEG2
    b = (shares * yaw * pitch).sum()
    tilt = (c * mean_yaw - b * mean_pitch) * yaw + (a * mean_pitch - b * mean_yaw) * pitch
    blend: Array = shares * (1 - tilt / (a * c - b * b))
    return blend.astype(np.float32)
