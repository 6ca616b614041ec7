"""A template: one enrolment's features, packed small. It is a cache, made again at will."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.channels.channel import Channel
from facelatch.face import grid
from facelatch.face.enrolled import enrolled_faces
from facelatch.face.enrolment import KINDS, Enrolment
from facelatch.face.reference import Reference
from facelatch.face.register import Surface
from facelatch.matching import search_key
from facelatch.matching.quality import SEEN, how_seen

# Raise this when the code that makes a template changes, or the shipped parts that earlier models
# borrow, so that doors make theirs again.
VERSION = 13
NO_VIEW = len(KINDS)

# The surface is kept at half size and without its rim, since a visit waits for it to be read.
_RIM = 5
_SMALL = tuple(side - 2 * _RIM for side in grid.HALF_SIZE)
_BEHIND_STEP_MM = np.float32(0.15)
_WHOLE = np.dtype([("covered", "<f4"), ("noise_mm", "<f4"), ("behind", "i1", _SMALL)])


@dataclass(frozen=True, eq=False)
class Template:
    """`whole` is the record of all views fused. `views` holds one record a view: how it was
    seen, whether it was learned, and a part for each channel."""

    whole: Array
    views: Array

    @classmethod
    def of(
        cls, enrolment: Enrolment, reference: Reference, channels: Sequence[Channel]
    ) -> "Template":
        face, each = enrolled_faces(enrolment, reference)
        behind = grid.halved(face.view.depth_mm - reference.depth_mm)
        behind = np.rint(behind[_RIM:-_RIM, _RIM:-_RIM] / _BEHIND_STEP_MM).clip(-127, 127)
        views = np.zeros(len(each), view_record(channels))
        views["learned"][len(enrolment.anchor_views) :] = True
        for record, one in zip(views, each, strict=True):
            record["seen"] = how_seen(one)
            for channel in channels:
                if one.view.kind or not channel.needs_picture:
                    record[channel.name] = channel.pack(one)
        return cls(np.array((face.covered, face.noise_mm, behind), _WHOLE), views)

    @classmethod
    def from_bytes(cls, data: bytes, record: np.dtype[np.void]) -> "Template":
        """`record` is the `view_record` of the channels that it was made by."""
        start = len(search_key.of_template(data))
        whole = np.frombuffer(data, _WHOLE, 1, start)[0]
        return cls(whole, np.frombuffer(data, record, -1, start + _WHOLE.itemsize))

    def to_bytes(self) -> bytes:
        embedded = "network" in (self.views.dtype.names or ())
        key = search_key.make(self.shapes, self.views["network"]["vector"] if embedded else None)
        return key + self.whole.tobytes() + self.views.tobytes()

    @property
    def shapes(self) -> Array:
        """(views, length)"""
        return self.views["shape"]["vector"]

    @property
    def has_picture(self) -> bool:
        return bool(self.views["seen"]["kind"].any())

    @property
    def anchor(self) -> "Template | None":
        """Without its learned looks, if it has both those and other views."""
        first = self.views[~self.views["learned"]]
        return Template(self.whole, first) if 0 < len(first) < len(self.views) else None

    def surface(self, reference: Reference) -> Surface:
        rimmed: Array = np.pad(self.whole["behind"], _RIM, "edge") * _BEHIND_STEP_MM
        return Surface.sample(
            reference.depth_mm + grid.doubled(rimmed), reference.weights, stride=3
        )


def view_record(channels: Sequence[Channel]) -> np.dtype[np.void]:
    parts = [(channel.name, channel.record) for channel in channels]
    return np.dtype([("seen", SEEN), ("learned", "?"), *parts], align=True)


def usable_views(seen: Array, channel: Channel, kind: int) -> Array:
    """Which of these views (..., views) the channel can compare with a probe that has this kind of
    picture. Another kind is taken only from someone who has none of the probe's."""
    kinds = seen["kind"]
    usable: Array = kinds < NO_VIEW
    if channel.needs_picture:
        same = kinds == kind
        usable &= (kinds > 0) & (kind > 0) & (same | ~same.any(axis=-1, keepdims=True))
    return usable
