"""An enrolment: a few views of one person that depend on no model, and how they are stored."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from facelatch.capture.frame import PictureKind
from facelatch.errors import FacelatchError
from facelatch.face import grid
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.view import View

MAX_VIEWS = 5
# A face that is noisier or more covered is not enrolled. Above 60% of either, its owner is advised.
MAX_NOISE_MM, MAX_COVERED = 0.6, 0.2
GOOD_NOISE_MM, GOOD_COVERED = 0.6 * MAX_NOISE_MM, 0.6 * MAX_COVERED

# Version 2 counts the learned views, in a byte that is 0 in version 1. An enrolment that has none
# is still written as version 1, so that its digest stays the same.
_MAGIC, _VERSION = b"FLEN", 2
_HEADER = struct.Struct("<4sHBB")
KINDS: tuple[PictureKind | None, ...] = (None, "infrared", "color")
_DEPTH_STEP_MM = 0.01
_PICTURE_STEP = 1 / 56
_WEIGHT_STEP = 0.05
# After the header, this record once a view: 46,605 bytes, on a grid of 128 × 112 cells of 1.5 mm.
_RECORD = np.dtype(
    [
        ("kind", "u1"),
        ("yaw_pitch_distance", "<f4", 3),
        ("depth", "<i2", (128, 112)),
        ("picture", "i1", (128, 112)),
        ("weight", "u1", (64, 56)),
    ]
)


class PoorCapture(FacelatchError):
    """The frames would make an enrolment that fails its owner, or admits others."""


@dataclass(frozen=True, eq=False)
class Enrolment:
    """The last `learned` of its views are looks from later visits. The rest are its anchor."""

    views: tuple[View, ...]
    learned: int = 0

    @classmethod
    def of(cls, views: Sequence[View], reference: Reference) -> "Enrolment":
        """From many views in the same coordinates, fused pose by pose."""
        return cls(tuple(fuse(group, reference.depth_mm) for group in _group_by_pose(views)))

    @property
    def anchor_views(self) -> tuple[View, ...]:
        return self.views[: len(self.views) - self.learned]

    @property
    def learned_views(self) -> tuple[View, ...]:
        return self.views[len(self.anchor_views) :]

    @property
    def picture_kinds(self) -> set[str]:
        return {view.kind for view in self.views if view.kind}

    def joined(self, newer: "Enrolment") -> "Enrolment":
        """Both sessions' views, with no learned look. Where there are too many, the most alike in
        pose give way, the older first; each session keeps some, and each kind of picture its
        last."""
        old, new = list(self.anchor_views), list(newer.views)
        while len(old) + len(new) > MAX_VIEWS:
            everything = old + new
            spare = old if len(old) > 2 or len(new) <= 3 else new
            spare.remove(min(spare, key=lambda view: _worth(view, everything)))
        return Enrolment((*old, *new))

    def to_bytes(self) -> bytes:
        records = np.zeros(len(self.views), _RECORD)
        for record, view in zip(records, self.views, strict=True):
            record["kind"] = KINDS.index(view.kind)
            record["yaw_pitch_distance"] = view.yaw_deg, view.pitch_deg, view.distance_mm
            record["depth"] = np.rint(view.depth_mm / _DEPTH_STEP_MM).clip(-32_000, 32_000)
            if view.picture is not None:
                record["picture"] = np.rint(view.picture / _PICTURE_STEP).clip(-127, 127)
            least = cv2.erode(view.weight, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
            record["weight"] = np.ceil(np.sqrt(least) / _WEIGHT_STEP - 1e-3).clip(0, 255)
        version = _VERSION if self.learned else 1
        return _HEADER.pack(_MAGIC, version, len(records), self.learned) + records.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Enrolment":
        magic, version, count, learned = _HEADER.unpack(data[: _HEADER.size].ljust(_HEADER.size))
        if magic == _MAGIC and version > _VERSION:
            raise FacelatchError(f"an enrolment has format {version}: it needs a newer Facelatch")
        whole = len(data) == _HEADER.size + count * _RECORD.itemsize
        if magic != _MAGIC or not whole or not learned < count <= MAX_VIEWS:
            raise FacelatchError("an enrolment is damaged")
        records = np.frombuffer(data, _RECORD, offset=_HEADER.size)
        if (
            records["kind"].max() >= len(KINDS)
            or not np.isfinite(records["yaw_pitch_distance"]).all()
        ):
            raise FacelatchError("an enrolment is damaged")
        return cls(tuple(map(_view, records)), learned)


def _view(record: np.void) -> View:
    kind = KINDS[record["kind"]]
    weight = (record["weight"] * np.float32(_WEIGHT_STEP)) ** 2
    yaw_deg, pitch_deg, distance_mm = map(float, record["yaw_pitch_distance"])
    return View(
        record["depth"] * np.float32(_DEPTH_STEP_MM),
        cv2.resize(weight, grid.SIZE[::-1], interpolation=cv2.INTER_NEAREST),
        record["picture"] * np.float32(_PICTURE_STEP) if kind else None,
        kind,
        yaw_deg,
        pitch_deg,
        distance_mm,
    )


def _worth(view: View, views: list[View]) -> float:
    """How far the view is from its nearest stand-in, in degrees."""
    others = [other for other in views if other is not view and view.kind in (None, other.kind)]
    gaps = (np.hypot(o.yaw_deg - view.yaw_deg, o.pitch_deg - view.pitch_deg) for o in others)
    return float(min(gaps, default=np.inf))


def _group_by_pose(views: Sequence[View]) -> list[list[View]]:
    if len(views) <= MAX_VIEWS:
        return [[view] for view in views]
    # Kinds of picture lie so far apart here that no view mixes them.
    poses = [(view.yaw_deg, 1.5 * view.pitch_deg, 1e4 * (view.kind == "color")) for view in views]
    labels = cut_tree(linkage(np.array(poses), "ward"), MAX_VIEWS).ravel()
    return [list(compress(views, labels == label)) for label in set(labels)]
