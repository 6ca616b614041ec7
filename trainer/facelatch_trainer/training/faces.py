"""The faces to learn from, made by the door's own registering and mending."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.enrolled import enrolled_faces
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import laid_on
from facelatch.face.reference import Reference
from facelatch.face.register import Surface
from facelatch_trainer.training.takes import Takes


@dataclass(frozen=True, eq=False)
class Faces:
    """One person's maps (k, rows, columns) in half precision, which is fine enough for the depth
    only because the reference's is taken off. `skin` runs from 0 to 255. The first is of the
    whole enrolment, and the last of a visit."""

    behind_mm: Array
    skin: Array
    pictures: Array | None

    def depths_mm(self, reference: Reference) -> Array:
        depths: Array = reference.depth_mm + self.behind_mm
        return depths


def faces_of(takes: Takes, reference: Reference) -> Faces | None:
    """The enrolment whole and pose by pose, and each visit. None if they give under two faces."""
    visits = [looks[-1] for looks in takes.visits]
    enrolment = takes.enrolment or (Enrolment((visits.pop(0),)) if visits else None)
    if enrolment is None:
        return None
    whole, each = enrolled_faces(enrolment, reference)
    own = Surface.sample(grid.blur(whole.view.depth_mm, grid.PITCH_MM), reference.weights, stride=3)
    faces = [whole, *each[1:]]
    # The door describes a probe both ways, and a metric that has met a poor registration
    # holds up better on real cameras.
    for index, view in enumerate(visits):
        face = laid_on(view, reference.supple, reference)
        faces.append(face if index % 3 == 2 else laid_on(face.measured, own, reference))
    faces = [face for face in faces if not face.problem]
    views = [face.view for face in faces]
    if len(views) < 2:
        return None
    pictures = [view.picture for view in views if view.picture is not None]
    return Faces(
        np.array([view.depth_mm - reference.depth_mm for view in views], np.float16),
        np.rint([255 * face.skin.clip(0, 1) for face in faces]).astype(np.uint8),
        np.array(pictures, np.float16)[[0, -1, -2]] if len(pictures) == len(views) else None,
    )
