"""An enrolment session: one person's frames become an enrolment, or a reason why not."""

from collections import Counter
from dataclasses import dataclass
from statistics import median, mode

from facelatch.capture.camera import mark_mm
from facelatch.capture.frame import Frame
from facelatch.face.align import locate, redraw
from facelatch.face.enrolment import MAX_COVERED, MAX_NOISE_MM, Enrolment, PoorCapture
from facelatch.face.face import MASKED, mend
from facelatch.face.find import Finder
from facelatch.face.fuse import fuse
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference
from facelatch.face.sighting import TOO_FAR, Sighting
from facelatch.face.view import View
from facelatch.tracking.one_head import TWO_PEOPLE, OneHeadTest
from facelatch.tracking.track import Track

_FRONT, _LEFT, _RIGHT, _UP, _DOWN = _POSES = (
    "look at the camera",
    "turn left a little",
    "turn right a little",
    "lift your chin a little",
    "lower your chin a little",
)
_ENOUGH_A_POSE = 6
MOST_VIEWS = 30  # that are fused into one stored view
# An enrolment's noise weighs on every later visit. Whoever cannot come closer is asked this long.
_FRAMES_TO_COME_CLOSER = 90
# A grimace makes a stray too, so this share is only left out.
_FEW_STRAYS = 0.15
# So does a pose that registers badly. Less than this share is someone else only on plain evidence.
_ONE_POSE_SHARE, _PLAINLY_TWO = 0.25, 18.0
_TURNED_DEG, _TILTED_DEG = 11, 6


@dataclass(frozen=True)
class Coaching:
    """`in_order` is the share of poses that are done, up to the first that is not."""

    hint: str
    progress: float
    in_order: float
    sighting: Sighting | None


def checked_pose(whole: View, reference: Reference) -> Pose:
    """Where the reference lies in fused views, if they are fit to enrol."""
    pose = locate(whole, reference.supple)
    face = mend(redraw(whole, pose), reference)
    if face.problem == MASKED:
        raise PoorCapture(MASKED)
    if face.covered > MAX_COVERED:
        raise PoorCapture(
            f"{face.covered:.0%} of the face is covered or unseen: "
            "uncover it, and turn the head a little each way"
        )
    if face.noise_mm > MAX_NOISE_MM:
        raise PoorCapture("the depth is too noisy: come closer, or give more frames")
    return pose


def check_camera(track: Track) -> None:
    if track.frozen:
        raise PoorCapture("the same frame repeats: the camera is frozen, or this is a copy")
    problems = [view.picture_problem for view in track.views if view.picture_problem]
    if track.had_picture and 2 * len(problems) > len(track.views):
        raise PoorCapture(mode(problems))


class EnrolmentSession:
    def __init__(self, finder: Finder, test: OneHeadTest) -> None:
        self._test, self._reference = test, test.scorer.reference
        self._track = Track(finder, None)  # all of its views are sorted at the end
        self._counts: Counter[str] = Counter()
        self._times_to_ask_closer = _FRAMES_TO_COME_CLOSER

    @property
    def done(self) -> bool:
        return all(self._counts[pose] >= _ENOUGH_A_POSE for pose in _POSES)

    def see(self, frame: Frame) -> Coaching:
        views = self._track.views
        before = len(views)
        sighting = self._track.see(frame)
        pose, within_mm = None, mark_mm(frame.nearest_mm)
        if len(views) > before:
            level_deg = median(view.pitch_deg for view in views)
            takes = [(_pose(view, level_deg), view.distance_mm <= within_mm) for view in views]
            (pose, near), self._counts = takes[-1], Counter(pose for pose, _ in takes)
            if takes.count((pose, near)) > MOST_VIEWS:  # far frames leave room for near ones
                views.pop()
            self._times_to_ask_closer = 0 if near else self._times_to_ask_closer - 1
        wanted = next((p for p in _POSES if self._counts[p] < _ENOUGH_A_POSE), pose)
        hint = "hold still" if wanted in (pose, None) else str(wanted)
        if views and self._times_to_ask_closer > 0:
            hint = TOO_FAR
        if sighting is None or sighting.problem:
            hint = (sighting and sighting.problem) or "stand before the camera"
        taken = sum(min(count, _ENOUGH_A_POSE) for count in self._counts.values())
        done = next((n for n, p in enumerate(_POSES) if self._counts[p] < _ENOUGH_A_POSE), None)
        in_order = 1 if done is None else done / len(_POSES)
        return Coaching(hint, taken / (_ENOUGH_A_POSE * len(_POSES)), in_order, sighting)

    def finish(self) -> Enrolment:
        self._check_frames()
        views, reference = self._views_of_one_person(), self._reference
        views = [view for view in views if view.kind] or views
        pose = checked_pose(fuse(views, reference.depth_mm), reference)
        fused = Enrolment.of(views, reference).views
        return Enrolment(tuple(redraw(view, pose) for view in fused))

    def _views_of_one_person(self) -> list[View]:
        """Frames that merely fail to prove themselves are left out."""
        track = self._track
        views = self._test.largest_group(track.views)
        others = [view for view in track.views if view not in views]
        frames = len(track.views) + track.strays
        few = _FEW_STRAYS * frames
        # Far turns leave several poses looking like another head, unless a picture shows otherwise.
        of_many = TWO_PEOPLE if any(view.kind for view in views) else _PLAINLY_TWO / 2
        line = of_many if len(others) >= _ONE_POSE_SHARE * frames else _PLAINLY_TWO
        fewer, more = sorted((others, views), key=len)  # more poses are the better to judge by
        if len(others) + track.strays > few and (
            track.strays > few or self._test.log_odds_of_two(more, fewer) > line
        ):
            raise PoorCapture("the frames show more than one person")
        return views

    def _check_frames(self) -> None:
        track = self._track
        if not track.views:
            problem = track.problems.most_common(1)
            raise PoorCapture(problem[0][0] if problem else "no face was found")
        check_camera(track)


def _pose(view: View, level_deg: float) -> str:
    """Pitch counts from the usual one, since the camera is at few people's eye level."""
    yaw = view.yaw_deg / _TURNED_DEG
    pitch = (view.pitch_deg - level_deg) / _TILTED_DEG
    if max(abs(yaw), abs(pitch)) < 1:
        return _FRONT
    if abs(yaw) > abs(pitch):
        return _LEFT if yaw > 0 else _RIGHT
    return _UP if pitch > 0 else _DOWN
