"""What every method starts from: one face, found, registered and fused by the door's stages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Frame
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.enrolment import Enrolment, PoorCapture
from facelatch.face.face import Face, make_face
from facelatch.face.find import Head
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.view import View, lay_on_grid
from facelatch.model import Model
from facelatch.recognizer import Recognizer

_LIGHTING_MM = 12


@dataclass(frozen=True)
class Window:
    """A part of the door's grid at another pitch. `top_mm` is counted from the nose tip."""

    rows: int
    columns: int
    pitch_mm: float
    top_mm: float

    def cut(self, image: Array) -> Array:
        step = self.pitch_mm / grid.PITCH_MM
        left = grid.NOSE_COLUMN - step * (self.columns - 1) / 2
        top = grid.NOSE_ROW + self.top_mm / grid.PITCH_MM
        return cv2.warpAffine(
            image.astype(np.float32),
            np.array([[step, 0, left], [0, step, top]]),
            (self.columns, self.rows),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )


RANGE_IMAGE = Window(120, 96, 1.25, -84)


@dataclass(frozen=True, eq=False)
class Portrait:
    """`view` has its holes filled, and is otherwise as measured. `photograph` is one frame's
    picture, turned to the front without the person's shape. The door makes its own
    `at_door` and `enrolment` of the same frames."""

    view: View
    photograph: Array | None
    at_door: Face
    enrolment: Enrolment | None


def make_portrait(frames: Sequence[Frame], model: Model, enrol: bool) -> Portrait | None:
    track, reference = model.track(), model.reference
    seen = [(sighting, frame) for frame in frames if (sighting := track.see(frame))]
    seen.sort(key=lambda pair: np.hypot(pair[0].yaw_deg, pair[0].pitch_deg))
    heads = model.finder.find(seen[0][1]).faces if seen else []
    if not heads:
        return None
    # The door asks a turned head to try again. A database gives no second try.
    views = track.views or [lay_on_grid(heads[0].crop, heads[0].pose, reference)]
    fused = fuse(views, reference.depth_mm)
    view = redraw(fused, locate(fused, reference.supple))
    photograph = None if view.picture is None else _photograph(heads[0], reference)
    enrolment = _enrolment(frames, model) if enrol else None
    return Portrait(view, photograph, make_face(views, reference), enrolment)


def equalised(log_picture: Array) -> Array:
    """Evenly lit, and then each pixel's rank among the face's, from 0 to 1."""
    lit = evenly_lit(log_picture)
    skin = np.sort(lit[grid.FACE])
    return np.asarray(np.searchsorted(skin, lit) / len(skin), np.float32)


def evenly_lit(log_picture: Array) -> Array:
    """Light multiplies and changes slowly, so it is the smooth part of the logarithm."""
    return np.asarray(log_picture - grid.blur(log_picture, _LIGHTING_MM))


def _photograph(head: Head, reference: Reference) -> Array | None:
    """The picture draped over the reference face. Depth gives only the pose, as landmarks do."""
    if head.crop.picture is None:
        return None
    points = np.dstack([grid.X_MM, grid.Y_MM, reference.depth_mm])
    points = points @ head.pose.rotation.T + head.pose.nose_mm
    pixels = points[..., :2] / points[..., 2:] * head.crop.lens[:2] + head.crop.lens[2:]
    columns, rows = cv2.split(pixels.astype(np.float32))
    draped = cv2.remap(
        head.crop.picture, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    return np.asarray(np.log(draped / (np.median(draped[grid.FACE]) + 1e-6) + 0.05), np.float32)


def _enrolment(frames: Sequence[Frame], model: Model) -> Enrolment | None:
    with suppress(PoorCapture):
        return Recognizer(model).enrol(frames)
    return None
