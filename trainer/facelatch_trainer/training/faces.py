"""The faces to learn from, made by the door's own finding, registering and fusing."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Frame
from facelatch.face import grid
from facelatch.face.enrolled import enrolled_faces
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import laid_on, make_face
from facelatch.face.find import Finder
from facelatch.face.reference import Reference
from facelatch.face.register import Surface
from facelatch.face.view import View
from facelatch.tracking.track import Track
from facelatch_trainer.subjects import Subject

_MAX_VIEWS = 150


@dataclass(frozen=True, eq=False)
class Faces:
    """One person's maps (k, rows, columns) in half precision, which is fine enough for the depth
    only because the reference's is taken off. `skin` runs from 0 to 255. The first is of the
    whole enrolment."""

    behind_mm: Array
    skin: Array
    pictures: Array | None

    def depths_mm(self, reference: Reference) -> Array:
        depths: Array = reference.depth_mm + self.behind_mm
        return depths


def gather_faces(finder: Finder, reference: Reference, subject: Subject) -> Faces | None:
    """The enrolment whole and pose by pose, and each visit. None if they give under two faces."""
    takes = (subject.enrolment() or (), *subject.visits().values())
    followed = [views for frames in takes if (views := _follow(frames, finder))]
    if not followed:
        return None
    whole, each = enrolled_faces(Enrolment.of(followed[0], reference), reference)
    own = Surface.sample(grid.blur(whole.view.depth_mm, 1.5), reference.weights, stride=3)
    faces = [whole, *each[1:]]
    # The door describes a probe both ways, and a metric that has met a poor registration
    # holds up better on real cameras.
    for index, visit in enumerate(followed[1:]):
        face = make_face(visit, reference)
        faces.append(face if index % 3 == 1 else laid_on(face.measured, own, reference))
    faces = [face for face in faces if not face.problem]
    views = [face.view for face in faces]
    if len(views) < 2:
        return None
    pictures = [view.picture for view in views if view.picture is not None]
    return Faces(
        np.array([view.depth_mm - reference.depth_mm for view in views], np.float16),
        np.rint([255 * face.skin.clip(0, 1) for face in faces]).astype(np.uint8),
        np.array(pictures, np.float16) if len(pictures) == len(views) else None,
    )


def _follow(frames: Iterable[Frame], finder: Finder) -> list[View]:
    track = Track(finder, None)
    for frame in frames:
        track.see(frame)
        if len(track.views) == _MAX_VIEWS:
            break
    return track.views
