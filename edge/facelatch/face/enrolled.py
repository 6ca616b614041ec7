"""An enrolment's views as faces on one model's reference."""

from facelatch.face.align import locate, redraw
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import Face, mend
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference


def enrolled_faces(enrolment: Enrolment, reference: Reference) -> tuple[Face, list[Face]]:
    """All views fused, and each alone. Views of different sessions are first brought together."""
    rough = fuse(enrolment.views, reference.depth_mm)
    surface = reference.surface_of(rough.depth_mm, rough.seen)
    views = [redraw(view, locate(view, surface)) for view in enrolment.views]
    whole = fuse(views, reference.depth_mm)
    pose = locate(whole, reference.supple)
    faces = [mend(redraw(view, pose), reference) for view in (whole, *views)]
    return faces[0], faces[1:]
