"""Follow one head from frame to frame, and collect its views in the same coordinates."""

import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facelatch.capture.frame import Frame
from facelatch.face.find import Finder, Head, follow_head
from facelatch.face.fuse import fuse
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference
from facelatch.face.register import Surface, register
from facelatch.face.same_head import Glimpse
from facelatch.face.sighting import Sighting, sight, sight_of
from facelatch.face.view import View, lay_on_grid
from facelatch.matching.calibration import LOOKS_AT
from facelatch.tracking.one_head import ONE_PERSON, SURELY_ONE, TWO_PEOPLE, OneHeadTest

# A view that the quick test doubts waits for the next ones: a run of so many is tested as one.
RUN = LOOKS_AT[0]
_REFRESH_AT = (1, RUN, 8, 16, 40)


@dataclass(frozen=True, eq=False)
class _SoFar:
    """Worked out when the next frame asks, since most visits end before it comes."""

    views: tuple[View, ...]
    reference: Reference

    @cached_property
    def surface(self) -> Surface:
        return self.reference.surface_of(self._fused.depth_mm, self._fused.seen)

    @cached_property
    def glimpse(self) -> Glimpse:
        return Glimpse.of(self._fused, self.reference)

    @cached_property
    def _fused(self) -> View:
        return fuse(self.views, self.reference.depth_mm)


class Track:
    """A frame that shows another head is a stray: it is counted, and left out of `views`. With no
    `test`, only a head that is seen beside this one is known for another."""

    def __init__(self, finder: Finder, test: OneHeadTest | None) -> None:
        self.views: list[View] = []
        self.problems: Counter[str] = Counter()
        self.most_faces = 0
        self.strays = 0
        self.had_picture = False
        self.head_changed = False
        self._finder, self._test, self._reference = finder, test, finder.reference
        self._last: Pose | None = None
        self._so_far: _SoFar | None = None
        self._doubted: list[tuple[View, float]] = []
        self._overtaken_running = 0
        self._searched = False
        self._checksums: Counter[int] = Counter()

    @property
    def frozen(self) -> bool:
        """A live camera never repeats its noise, though a driver may hand over a frame twice."""
        frames, distinct = self._checksums.total(), len(self._checksums)
        return frames > 1 and (distinct == 1 or frames > 2 * distinct)

    def see(self, frame: Frame) -> Sighting | None:
        sighting, heads, registered = self._find(frame)
        if sighting is None:
            return None
        self.most_faces = max(self.most_faces, sighting.faces)
        if sighting.problem:
            self.problems[sighting.problem] += 1
        elif self._is_fresh(frame):
            self.had_picture |= frame.picture is not None
            self._keep(self._views_of_this_head(heads, registered))
        return sighting

    def watch(self, frame: Frame, views_wanted: int = 0) -> Sighting | None:
        """Keeps no more views than are wanted, or the test needs. It notices another head."""
        sighting, heads, registered = self._find(frame)
        if sighting and sighting.facing and not sighting.problem:
            views = self._views_of_this_head(heads, registered)
            if len(self.views) < max(RUN, views_wanted):
                self._keep(views)
        return sighting

    def settle(self) -> None:
        """Stop waiting for the views that would decide on the doubted ones."""
        if self._test and self._doubted:
            self._keep(self._test_the_run(self._test))

    def start_afresh(self) -> None:
        self.views, self._so_far, self._last = [], None, None
        self._doubted, self._overtaken_running, self.head_changed = [], 0, False

    def _find(self, frame: Frame) -> tuple[Sighting | None, list[Head], bool]:
        """The faces, and whether the nearest is already registered to the face so far."""
        known = None
        if self._so_far and self._last:
            known = follow_head(frame, self._so_far.surface, self._last)
        # While one head is followed and no other has been seen, every other frame is searched.
        self._searched = not (known and self._searched and self.most_faces == 1)
        if known and not self._searched:
            return sight_of(frame, known.pose, 1), [known], True
        found = self._finder.find(frame, known)
        return sight(frame, found), found.faces, bool(known) and found.faces[0] is known

    def _is_fresh(self, frame: Frame) -> bool:
        checksum = zlib.crc32(frame.depth[::7, ::7].tobytes())
        self._checksums[checksum] += 1
        return self._checksums[checksum] == 1

    def _views_of_this_head(self, heads: list[Head], registered: bool) -> list[View]:
        """The frame's view, none, or with it those that it clears of doubt."""
        if self._overtaken(heads):
            self.strays += 1
            self._overtaken_running += 1
            self.head_changed |= self._overtaken_running >= RUN
            return []
        head, pose = heads[0], heads[0].pose
        if self._so_far and not registered:
            pose = register(head.crop, self._so_far.surface, pose).pose
        self._last, self._overtaken_running = pose, 0
        view = lay_on_grid(head.crop, pose, self._reference)
        if self._test is None or self._so_far is None:
            return [view]
        quick = self._test.quick
        log_odds = quick.log_odds_of_two(quick.glimpse(view), self._so_far.glimpse)
        if log_odds < SURELY_ONE:
            return [*self._likely_own(), view]
        self._doubted.append((view, log_odds))
        return self._test_the_run(self._test) if len(self._doubted) == RUN else []

    def _test_the_run(self, test: OneHeadTest) -> list[View]:
        views, self._doubted = [view for view, _ in self._doubted], []
        log_odds = test.log_odds_of_two(self.views, views)
        if log_odds < ONE_PERSON:
            return views
        self.strays += len(views)
        self.head_changed |= log_odds > TWO_PEOPLE
        return []

    def _likely_own(self) -> list[View]:
        """Of the doubted views, now that they lie between two sure ones."""
        views = [view for view, log_odds in self._doubted if log_odds < ONE_PERSON]
        self.strays += len(self._doubted) - len(views)
        self._doubted = []
        return views

    def _overtaken(self, heads: list[Head]) -> bool:
        """The head that was being followed is still there, but another is now nearer."""
        last = self._last
        return last is not None and bool(np.argmin([head.pose.apart_mm(last) for head in heads]))

    def _keep(self, views: list[View]) -> None:
        before = len(self.views)
        self.views += views
        if any(before < count <= len(self.views) for count in _REFRESH_AT):
            self._so_far = _SoFar(tuple(self.views), self._reference)
