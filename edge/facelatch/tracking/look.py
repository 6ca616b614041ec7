"""A look: one visit's views, fused into an enrolment of a single view."""

from collections.abc import Sequence

from facelatch.face.align import redraw
from facelatch.face.enrolment import Enrolment, PoorCapture
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.tracking.one_head import ONE_PERSON, OneHeadTest
from facelatch.tracking.session import check_camera, checked_pose
from facelatch.tracking.track import RUN, Track

LEAST_VIEWS = 5  # a slow board sees no more in a second


def look_of(track: Track, reference: Reference) -> Enrolment:
    """It must pass an enrolment's checks of quality."""
    if len(views := track.views) < LEAST_VIEWS:
        raise PoorCapture("the face was seen too briefly")
    check_camera(track)
    whole = fuse([view for view in views if view.kind] or views, reference.depth_mm)
    return Enrolment((redraw(whole, checked_pose(whole, reference)),))


def shows_one_person(tracks: Sequence[Track], test: OneHeadTest) -> bool:
    """Each track's views must prove it. A grimace makes a few strays too."""
    if any(track.head_changed or track.strays > RUN for track in tracks):
        return False
    *others, longest = sorted((track.views for track in tracks), key=len) or [[]]
    return all(test.log_odds_of_two(longest, views) < ONE_PERSON for views in others if views)
