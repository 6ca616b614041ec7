"""The faces to learn from, made by the door's own finding, registering and fusing."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Frame
from facelatch.face import grid
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import laid_on, make_face
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.register import Surface
from facelatch.face.sitting import group_by_pose
from facelatch.face.track import Track
from facelatch.face.view import View
from facelatch.features.template import enrolled_faces
from facelatch_trainer.subjects import Subject

_MAX_VIEWS = 150


@dataclass(frozen=True, eq=False)
class Faces:
    """One person's maps (k, rows, columns) in half precision, which is fine enough for the depth
    only because the reference's is taken off. The first is of the whole enrolment."""

    behind_mm: Array
    pictures: Array | None

    def depths_mm(self, reference: Reference) -> Array:
        depths: Array = reference.depth_mm + self.behind_mm
        return depths


def gather_faces(reference: Reference, subject: Subject) -> Faces | None:
    """The enrolment whole and pose by pose, and each visit. None if they give under two faces."""
    takes = (subject.enrolment() or (), *subject.visits().values())
    followed = [views for frames in takes if (views := _follow(frames, reference))]
    if not followed:
        return None
    poses = (fuse(group, reference.depth_mm) for group in group_by_pose(followed[0]))
    whole, each = enrolled_faces(Enrolment(tuple(poses)), reference)
    own = Surface.sample(grid.blur(whole.view.depth_mm, 1.5), reference.weights, stride=3)
    faces = [whole, *each[1:]]
    # The door describes a visitor both ways, and a metric that has met a poor registration
    # holds up better on real cameras.
    for index, visit in enumerate(followed[1:]):
        face = make_face(visit, reference)
        faces.append(face if index % 2 else laid_on(face.measured, own, reference))
    views = [face.view for face in faces if not face.problem]
    if len(views) < 2:
        return None
    pictures = [view.picture for view in views if view.picture is not None]
    return Faces(
        np.array([view.depth_mm - reference.depth_mm for view in views], np.float16),
        np.array(pictures, np.float16) if len(pictures) == len(views) else None,
    )


def _follow(frames: Iterable[Frame], reference: Reference) -> list[View]:
    track = Track(reference)
    for frame in frames:
        track.see(frame)
        if len(track.views) == _MAX_VIEWS:
            break
    return track.views
