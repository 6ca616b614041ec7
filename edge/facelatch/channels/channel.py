"""What a channel is. Templates, the scorer and the calibration know a channel by this alone."""

from typing import Any, ClassVar, Protocol

import numpy as np

from facelatch.arrays import Array
from facelatch.face.face import Face

_MAX_CORRELATION = 0.98
# Numbers from -1 to 1 are stored in a signed byte each.
CODE_STEP = np.float32(1 / 127)


class Channel(Protocol):
    """A `quick` channel is always asked, of the probe as it is fitted to each candidate. The
    others are asked once, and only when the quick ones leave doubt."""

    name: ClassVar[str]
    needs_picture: ClassVar[bool]
    quick: ClassVar[bool]

    @property
    def record(self) -> np.dtype[np.void]:
        """What a template keeps of each view."""

    def extract(self, face: Face) -> Any:
        """The face's features."""

    def pack(self, face: Face) -> tuple[Any, ...]:
        """The face's features as a `record`."""

    def recall(self, records: Array) -> Any:
        """Features again, as the mean of these records."""

    def compare(self, features: Any, records: Array, blends: Array) -> dict[str, Array]:
        """Each of the channel's likenesses (people) to records (people, views). `blends` are the
        weights that carry each person's views to the probe's pose."""


def blended(blends: Array, parts: Array) -> Array:
    """(people, views) and (people, views, ...) to (people, ...)."""
    flat = parts.reshape(*blends.shape, -1).astype(np.float32, copy=False)
    mixed: Array = (blends[:, None] @ flat).reshape(len(parts), *parts.shape[2:])
    return mixed


def fisher_z(correlation: Array) -> Array:
    stretched: Array = np.arctanh(np.clip(correlation, -_MAX_CORRELATION, _MAX_CORRELATION))
    return stretched
