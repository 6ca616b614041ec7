"""A template: the signatures of one enrolment, packed small. It is a cache, made again at will."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import PictureKind
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import Face, mend
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.register import Surface
from facelatch.features.gradients import CENTRES, SHIFTS
from facelatch.features.signature import Describer, Signature

# Raise this when the code that makes a template changes, so that doors make theirs again.
VERSION = 4

_KINDS: tuple[PictureKind | None, ...] = (None, "infrared", "color")
# Maps are kept at half size and without their rim, since 10,000 of them are held in memory.
_RIM = 5
_SMALL = (grid.ROWS // 2 - 2 * _RIM, grid.COLUMNS // 2 - 2 * _RIM)
_PORTRAIT_STEP = np.float32(1 / 56)
_BEHIND_STEP_MM = np.float32(0.15)


@dataclass(frozen=True, eq=False)
class Template:
    """`whole` is the record of all views fused; `views` holds one record a view."""

    whole: Array
    views: Array

    @classmethod
    def from_bytes(cls, data: bytes, describer: Describer) -> "Template":
        whole, view = _records(
            describer.metric.shape[1], describer.picture_coder.whitening.shape[1]
        )
        return cls(np.frombuffer(data, whole, 1)[0], np.frombuffer(data, view, -1, whole.itemsize))

    def to_bytes(self) -> bytes:
        return self.whole.tobytes() + self.views.tobytes()

    @property
    def shape(self) -> Array:
        return self.whole["shape"]

    @property
    def has_picture(self) -> bool:
        return bool(self.views["kind"].any())

    def views_of(self, kind: PictureKind | None) -> Array:
        chosen: Array = self.views[self.views["kind"] == _KINDS.index(kind)]
        return chosen

    def surface(self, reference: Reference) -> Surface:
        depth_mm = reference.depth_mm + _enlarged(self.whole["behind"], _BEHIND_STEP_MM)
        return Surface.sample(depth_mm, reference.weights, stride=3)

    def as_signature(self, describer: Describer) -> Signature:
        """This person as if at the door, for measuring how alike the enrolled are."""
        kind, picture = _KINDS[int(self.whole["kind"])], None
        if kind:
            portrait = _enlarged(self.whole["portrait"], _PORTRAIT_STEP)
            picture = describer.picture_coder.code(portrait, SHIFTS)
        yaw, pitch = self.views["pose"].mean(axis=0)
        covered, noise_mm = float(self.whole["covered"]), float(self.whole["noise_mm"])
        seen = np.ones(len(CENTRES))
        return Signature(self.shape, picture, seen, kind, yaw, pitch, covered, noise_mm)


def enrolled_faces(enrolment: Enrolment, reference: Reference) -> tuple[Face, list[Face]]:
    """All views fused, and each alone. Views of different sittings are first brought together."""
    rough = fuse(enrolment.views, reference.depth_mm, robust=False)
    surface = Surface.sample(grid.blur(rough.depth_mm, 1.5), reference.weights * rough.seen, 2)
    views = [redraw(view, locate(view, surface)) for view in enrolment.views]
    whole = fuse(views, reference.depth_mm)
    pose = locate(whole, reference.supple)
    faces = [mend(redraw(view, pose), reference) for view in (whole, *views)]
    return faces[0], faces[1:]


def make_template(enrolment: Enrolment, describer: Describer) -> Template:
    face, each = enrolled_faces(enrolment, describer.reference)
    records = _records(describer.metric.shape[1], describer.picture_coder.whitening.shape[1])
    whole, views = np.zeros(1, records[0])[0], np.zeros(len(each), records[1])
    whole["shape"] = describer.describe(face, SHIFTS[:1]).shape
    whole["covered"], whole["noise_mm"] = face.covered, face.noise_mm
    whole["kind"] = _KINDS.index(face.view.kind)
    whole["behind"] = _shrunk(face.view.depth_mm - describer.reference.depth_mm, _BEHIND_STEP_MM)
    if face.view.picture is not None:
        whole["portrait"] = _shrunk(face.view.picture, _PORTRAIT_STEP)
    for record, view_face in zip(views, each, strict=True):
        signature = describer.describe(view_face, SHIFTS[:1])
        record["shape"], record["pose"] = signature.shape, (signature.yaw_deg, signature.pitch_deg)
        record["kind"] = _KINDS.index(signature.kind)
        if signature.picture is not None:
            record["picture"] = np.rint(signature.picture[:, 0] * 127)
    return Template(whole, views)


def _shrunk(image: Array, step: np.float32) -> Array:
    small = cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA)[_RIM:-_RIM, _RIM:-_RIM]
    return np.asarray(np.rint(small / step).clip(-127, 127), np.int8)


def _enlarged(small: Array, step: np.float32) -> Array:
    rimmed: Array = np.pad(small, _RIM, "edge") * step
    return cv2.resize(rimmed, grid.SIZE[::-1], interpolation=cv2.INTER_CUBIC)


@cache
def _records(shape_length: int, code_length: int) -> tuple[np.dtype[np.void], np.dtype[np.void]]:
    both = [("shape", "<f4", (shape_length,)), ("kind", "<u4")]
    maps = [("behind", "i1", _SMALL), ("portrait", "i1", _SMALL)]
    whole = [("covered", "<f4"), ("noise_mm", "<f4"), *maps]
    view = [("pose", "<f4", (2,)), ("picture", "i1", (len(CENTRES), code_length))]
    return np.dtype(both + whole), np.dtype(both + view)
