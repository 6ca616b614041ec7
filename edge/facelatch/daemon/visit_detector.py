"""Where visits begin and end in a stream of frames. Time is passed in, as monotonic seconds."""

import math
from dataclasses import dataclass

from facelatch.capture.frame import Frame
from facelatch.face.sighting import Sighting
from facelatch.matching.verdict import Verdict
from facelatch.matching.visit import Visit
from facelatch.recognizer import Recognizer

FACING_FRAMES = 2  # a glance in passing is shorter
VISIT_S = 8.0
GONE_S = 1.0
GONE_FRAMES = 3  # on a slow board one missed frame may outlast GONE_S
LEAVE_MARGIN_MM = 150  # or swaying at the limit would be leaving and coming back
OTHER_HEAD_MM = 300  # no head moves this far between two sightings
CLOSER_MM = 150  # whoever heeds a retry by this much has a new visit without leaving first
COACH_AFTER_S, COACH_EVERY_S = 0.7, 2.5


@dataclass(frozen=True)
class Hint:
    """The face cannot be judged as it is, and the visit goes on."""

    problem: str


class VisitDetector:
    """Idle until a face turns to the camera nearby; then one visit; then waiting for it to go."""

    def __init__(self, recognizer: Recognizer, start_within_mm: float) -> None:
        self.recognizer = recognizer
        self._start_within_mm = start_within_mm
        self._visit: Visit | None = None
        self._retry: Verdict | None = None
        self._lingering = False
        self._again_within_mm = 0.0
        self._facing = self._missed = 0
        self._place: tuple[float, float, float] | None = None
        self._seen_s = self._began_s = self._coach_at_s = 0.0

    @property
    def busy(self) -> bool:
        return self._visit is not None

    def look_again(self) -> None:
        """Whoever stands there may have a new visit."""
        self._visit, self._lingering, self._facing, self._again_within_mm = None, False, 0, 0

    def ignore_present(self, now_s: float) -> None:
        """Whoever stands there has had their turn."""
        self.look_again()
        self._lingering, self._place, self._seen_s = True, None, now_s

    def see(self, frame: Frame, now_s: float) -> Verdict | Hint | None:
        if self._visit:
            return self._go_on(self._visit, frame, now_s)
        sighting = self.recognizer.sight(frame)
        came_closer = sighting and sighting.distance_mm < self._again_within_mm
        if self._has_left(sighting, frame, now_s) or came_closer:
            self.look_again()
        asking = sighting and sighting.facing and sighting.distance_mm <= self._start_within_mm
        self._facing = self._facing + 1 if asking and not self._lingering else 0
        if self._facing < FACING_FRAMES:
            return None
        self._visit, self._retry, self._facing = self.recognizer.begin_visit(), None, 0
        self._began_s, self._coach_at_s = now_s, now_s + COACH_AFTER_S
        return self._go_on(self._visit, frame, now_s)

    def _go_on(self, visit: Visit, frame: Frame, now_s: float) -> Verdict | Hint | None:
        sighting = visit.see(frame)
        left = self._has_left(sighting, frame, now_s)
        ended = left or now_s - self._began_s > VISIT_S
        if visit.over or ended:
            verdict = visit.conclude()
            if verdict.outcome == "retry" and verdict.path is None and not ended:
                # Nothing was compared, so no look is spent. The poor frames must not be fused.
                self._visit, self._retry = self.recognizer.begin_visit(), verdict
                self._coach_at_s = now_s + COACH_EVERY_S
                return Hint(verdict.reason)
            self._visit, self._lingering = None, not left
            if verdict.outcome == "retry" and sighting:
                self._again_within_mm = sighting.distance_mm - CLOSER_MM
            return self._retry if verdict.outcome == "no_face" else verdict
        if not (sighting and sighting.problem):
            self._coach_at_s = max(self._coach_at_s, now_s + COACH_AFTER_S)
        elif now_s >= self._coach_at_s:
            self._coach_at_s = now_s + COACH_EVERY_S
            return Hint(sighting.problem)
        return None

    def _has_left(self, sighting: Sighting | None, frame: Frame, now_s: float) -> bool:
        """Whether the head that we follow has gone, or the next in a queue has taken its place."""
        if sighting is None or sighting.distance_mm > self._start_within_mm + LEAVE_MARGIN_MM:
            self._missed += 1
            return self._missed >= GONE_FRAMES and now_s - self._seen_s > GONE_S
        (x_px, y_px), z_mm, lens = sighting.nose_px, sighting.distance_mm, frame.lens
        before = self._place
        self._place = ((x_px - lens.cx) * z_mm / lens.fx, (y_px - lens.cy) * z_mm / lens.fy, z_mm)
        self._seen_s, self._missed = now_s, 0
        return before is not None and math.dist(before, self._place) > OTHER_HEAD_MM
