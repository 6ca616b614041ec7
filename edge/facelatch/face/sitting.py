"""A sitting: frames of one person in several poses become an enrolment, or a reason why not."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from facelatch.capture.frame import Frame
from facelatch.face.align import locate, redraw
from facelatch.face.enrolment import MAX_VIEWS, Enrolment, PoorCapture
from facelatch.face.face import mend
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.track import Track
from facelatch.face.view import View

_FRONT, _LEFT, _RIGHT, _UP, _DOWN = _POSES = (
    "look at the camera",
    "turn left a little",
    "turn right a little",
    "lift your chin a little",
    "lower your chin a little",
)
_ENOUGH_A_POSE, _MOST_A_POSE = 6, 30
_MAX_NOISE_MM = 0.45
_MAX_COVERED = 0.2
# A grimace or a wide turn makes a stray too, but seldom a clear one.
_MAX_STRAYS, _MAX_CLEAR_STRAYS, _CLEAR = 0.35, 0.15, 1.25


@dataclass(frozen=True)
class Coaching:
    hint: str
    progress: float


class Sitting:
    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._track = Track(reference)
        self._counts: Counter[str] = Counter()
        self._followed = 0

    @property
    def done(self) -> bool:
        return all(self._counts[pose] >= _ENOUGH_A_POSE for pose in _POSES)

    def see(self, frame: Frame) -> Coaching:
        views = self._track.views
        before = len(views)
        sighting = self._track.see(frame)
        pose = None
        if len(views) > before:
            self._followed += 1
            pose = self._pose(views[-1])
            if self._counts[pose] < _MOST_A_POSE:
                self._counts[pose] += 1
            else:
                views.pop()
        wanted = next((p for p in _POSES if self._counts[p] < _ENOUGH_A_POSE), pose)
        hint = "hold still" if wanted in (pose, None) else str(wanted)
        if sighting is None or sighting.problem:
            hint = (sighting and sighting.problem) or "stand before the camera"
        taken = sum(min(count, _ENOUGH_A_POSE) for count in self._counts.values())
        return Coaching(hint, taken / (_ENOUGH_A_POSE * len(_POSES)))

    def finish(self) -> Enrolment:
        self._check_frames()
        views, reference = self._track.views, self._reference
        if self._track.had_picture:
            views = [view for view in views if view.kind]
        whole = fuse(views, reference.depth_mm)
        pose = locate(whole, reference.supple)
        face = mend(redraw(whole, pose), reference)
        if face.covered > _MAX_COVERED:
            raise PoorCapture(
                f"{face.covered:.0%} of the face is covered or unseen: "
                "uncover it, and turn the head a little each way"
            )
        if face.noise_mm > _MAX_NOISE_MM:
            raise PoorCapture("the depth is too noisy: come closer, or give more frames")
        fused = (fuse(group, reference.depth_mm) for group in group_by_pose(views))
        return Enrolment(tuple(redraw(view, pose) for view in fused))

    def _pose(self, view: View) -> str:
        """Pitch counts from the first view's, since the camera is at few people's eye level."""
        yaw, pitch = view.yaw_deg / 11, (view.pitch_deg - self._track.views[0].pitch_deg) / 6
        if max(abs(yaw), abs(pitch)) < 1:
            return _FRONT
        if abs(yaw) > abs(pitch):
            return _LEFT if yaw > 0 else _RIGHT
        return _UP if pitch > 0 else _DOWN

    def _check_frames(self) -> None:
        track = self._track
        if not track.views:
            problem = track.problems.most_common(1)
            raise PoorCapture(problem[0][0] if problem else "no face was found")
        if track.frozen:
            raise PoorCapture("the same frame repeats: the camera is frozen, or this is a copy")
        frames, clear = len(track.strays) + self._followed, sum(s > _CLEAR for s in track.strays)
        if len(track.strays) > _MAX_STRAYS * frames or clear > max(2, _MAX_CLEAR_STRAYS * frames):
            raise PoorCapture("the frames show more than one person")
        if track.had_picture and 2 * sum(bool(view.kind) for view in track.views) < len(
            track.views
        ):
            raise PoorCapture("the picture is missing, too dark or burnt out: check the light")


def group_by_pose(views: list[View]) -> list[list[View]]:
    if len(views) <= MAX_VIEWS:
        return [[view] for view in views]
    # Kinds of picture lie so far apart here that no view mixes them.
    poses = [(view.yaw_deg, 1.5 * view.pitch_deg, 1e4 * (view.kind == "color")) for view in views]
    labels = cut_tree(linkage(np.array(poses), "ward"), MAX_VIEWS).ravel()
    return [[views[index] for index in np.flatnonzero(labels == label)] for label in set(labels)]
