"""Where visits begin and end in a stream of frames. Time is passed in, as monotonic seconds."""

import math
from dataclasses import dataclass

from facelatch.capture.frame import Frame
from facelatch.face.face import COVERED
from facelatch.face.sighting import TURNED, Sighting
from facelatch.matching.verdict import Verdict
from facelatch.recognizer import Recognizer
from facelatch.tracking.visit import Visit

FACING_FRAMES = 2  # a glance in passing is shorter
VISIT_S = 8.0
GONE_S = 1.0
GONE_FRAMES = 3  # on a slow board one missed frame may outlast GONE_S
LEAVE_MARGIN_MM = 150  # or swaying at the limit would be leaving and coming back
OTHER_HEAD_MM = 300  # no head moves this far between two sightings
CLOSER_MM = 150  # whoever heeds a retry by this much has a new visit without leaving first
UNREAD_S = 3.0  # whoever stays this long unread, with no visit to coach them, is told once
CARDLESS_S = 5.0  # longer than it takes to find a card
COACH_AFTER_S, COACH_EVERY_S = 0.7, 2.5


@dataclass(frozen=True)
class Hint:
    """The face cannot be judged as it is, and the visit goes on."""

    problem: str


class VisitDetector:
    """Idle until a face turns to the camera nearby; then one visit; then waiting for it to go."""

    def __init__(self, recognizer: Recognizer, start_within_mm: float) -> None:
        self.recognizer = recognizer
        self.sighting: Sighting | None = None  # in the last frame, if near enough for a visit
        self.departures = 0  # it rises whenever a head has gone, or given way to another
        self._start_within_mm = start_within_mm
        self._visit: Visit | None = None
        self._retry: Verdict | None = None
        self._lingering: Visit | None = None  # it is over, and its visitor is still there
        self._last_match: str | None = None
        self._unread_since_s: float | None = None
        self._cardless_since_s: float | None = None  # infinite once they have had their turn
        self._again_within_mm = 0.0
        self._facing = self._missed = 0
        self._cued = False
        self._place: tuple[float, float, float] | None = None
        self._seen_s = self._began_s = self._coach_at_s = 0.0

    @property
    def busy(self) -> bool:
        return self._visit is not None

    @property
    def visit(self) -> Visit | None:
        """That of whoever stands there, even if it is over."""
        return self._visit or self._lingering

    def look_again(self) -> None:
        """Whoever stands there may have a new visit."""
        self._visit = self._lingering = self._last_match = self._unread_since_s = None
        self._facing, self._again_within_mm = 0, 0

    def ignore_present(self, now_s: float) -> None:
        """Whoever stands there has had their turn."""
        self.look_again()
        self._lingering, self._place, self._seen_s = self.recognizer.begin_visit(), None, now_s

    def see(self, frame: Frame, now_s: float, views_wanted: int = 0) -> Verdict | Hint | None:
        """A visit that is over goes on gathering views, until it has `views_wanted`."""
        self._cardless_since_s = math.inf
        if self._visit:
            return self._go_on(self._visit, frame, now_s)
        sighting = self._watch(frame, now_s, views_wanted)
        came_closer = sighting and sighting.distance_mm < self._again_within_mm
        if self._has_left(sighting, frame, now_s) or came_closer:
            self.look_again()
        if self._lingering and self._lingering.head_changed:
            self._lingering = None
        if sighting is None or sighting.distance_mm > self._start_within_mm:
            self._facing = 0
            return None
        if self._lingering:
            return self._tell_once(COVERED if sighting.problem == COVERED else None, now_s)
        self._facing = self._facing + 1 if sighting.facing else 0
        if self._facing < FACING_FRAMES:
            return self._tell_once(TURNED, now_s)
        self._visit, self._retry, self._facing = self.recognizer.begin_visit(), None, 0
        self._began_s, self._coach_at_s, self._cued = now_s, now_s + COACH_AFTER_S, False
        return self._go_on(self._visit, frame, now_s)

    def waits_in_vain(self, frame: Frame, now_s: float, views_wanted: int = 0) -> bool:
        """In place of `see`, until a card is shown. True once for a face, which is not compared."""
        sighting = self._watch(frame, now_s, views_wanted)
        if self._has_left(sighting, frame, now_s):
            self._cardless_since_s = self._lingering = None
        if not (sighting and sighting.facing and sighting.distance_mm <= self._start_within_mm):
            return False
        if self._cardless_since_s is None:
            self._cardless_since_s = now_s
        if now_s - self._cardless_since_s < CARDLESS_S:
            return False
        self._cardless_since_s = math.inf
        return True

    def _watch(self, frame: Frame, now_s: float, views_wanted: int) -> Sighting | None:
        if self._lingering:
            return self._lingering.watch(frame, views_wanted)
        return self.recognizer.watch(frame, now_s)

    def _tell_once(self, problem: str | None, now_s: float) -> Hint | None:
        if self._unread_since_s is None or (problem is None and self._unread_since_s < math.inf):
            self._unread_since_s = now_s
        if problem is None or now_s - self._unread_since_s < UNREAD_S:
            return None
        self._unread_since_s = math.inf
        return Hint(problem)

    def _go_on(self, visit: Visit, frame: Frame, now_s: float) -> Verdict | Hint | None:
        sighting = visit.see(frame)
        left = self._has_left(sighting, frame, now_s)
        ended = left or now_s - self._began_s > VISIT_S
        if visit.over or ended:
            verdict = visit.conclude()
            if verdict.outcome == "retry" and verdict.path is None and not ended:
                # Nothing was compared, so no look is spent. The poor frames must not be fused.
                self._visit, self._retry = self.recognizer.begin_visit(), verdict
                if self._cued and now_s < self._coach_at_s:
                    return None
                self._coach_at_s, self._cued = now_s + COACH_EVERY_S, True
                return Hint(verdict.reason)
            if verdict.outcome == "retry" and sighting:
                self._again_within_mm = sighting.distance_mm - CLOSER_MM
            return self._end(visit, verdict, left)
        # A cue from a look has waited for its frames already.
        cue = None if self._cued else visit.cue
        problem = cue or (sighting and sighting.problem)
        if not problem:
            self._coach_at_s = max(self._coach_at_s, now_s + COACH_AFTER_S)
        elif cue or now_s >= self._coach_at_s:
            self._coach_at_s, self._cued = now_s + COACH_EVERY_S, self._cued or bool(cue)
            return Hint(problem)
        return None

    def _end(self, visit: Visit, verdict: Verdict, left: bool) -> Verdict | None:
        self._visit, self._lingering = None, None if left else visit
        self._unread_since_s = None if left or verdict.outcome != "retry" else math.inf
        # A member who turned sharply may have been taken for the next in a queue.
        again = verdict.person_id is not None and verdict.person_id == self._last_match
        self._last_match = None if left else verdict.person_id
        if again:
            return None
        return self._retry if verdict.outcome == "no_face" else verdict

    def _has_left(self, sighting: Sighting | None, frame: Frame, now_s: float) -> bool:
        """Whether the head that we follow has gone, or the next in a queue has taken its place."""
        if sighting is None or sighting.distance_mm > self._start_within_mm + LEAVE_MARGIN_MM:
            self._missed, self.sighting = self._missed + 1, None
            gone = self._missed >= GONE_FRAMES and now_s - self._seen_s > GONE_S
            self.departures += gone
            return gone
        (x_px, y_px), z_mm, lens = sighting.nose_px, sighting.distance_mm, frame.lens
        before = self._place
        self._place = ((x_px - lens.cx) * z_mm / lens.fx, (y_px - lens.cy) * z_mm / lens.fy, z_mm)
        self._seen_s, self._missed, self.sighting = now_s, 0, sighting
        replaced = before is not None and math.dist(before, self._place) > OTHER_HEAD_MM
        self.departures += replaced
        return replaced
