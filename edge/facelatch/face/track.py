"""Follow one head from frame to frame, and collect its views in the same coordinates."""

import zlib
from collections import Counter

import numpy as np

from facelatch.capture.frame import Frame
from facelatch.face import grid
from facelatch.face.find import Head, find_heads
from facelatch.face.fuse import fuse
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference
from facelatch.face.register import Surface, register
from facelatch.face.sighting import Sighting, sight
from facelatch.face.unlike import unlikeness
from facelatch.face.view import View, lay_on_grid

_REFRESH_AT = (1, 2, 4, 8, 16)
_STRAYS_TO_CHANGE = 3


class Track:
    """A frame that looks like another head is a stray, and is left out of `views`."""

    def __init__(self, reference: Reference) -> None:
        self.views: list[View] = []
        self.problems: Counter[str] = Counter()
        self.most_faces = 0
        self.strays = 0
        self.had_picture = False
        self._reference = reference
        self._last: Pose | None = None
        self._so_far: tuple[View, Surface] | None = None
        self._strays_running = 0
        self._checksums: Counter[int] = Counter()

    @property
    def head_changed(self) -> bool:
        return self._strays_running >= _STRAYS_TO_CHANGE

    @property
    def frozen(self) -> bool:
        """A live camera never repeats its noise, though a driver may hand over a frame twice."""
        frames, distinct = self._checksums.total(), len(self._checksums)
        return frames > 1 and (distinct == 1 or frames > 2 * distinct)

    def see(self, frame: Frame) -> Sighting | None:
        heads = find_heads(frame, self._reference, self._last)
        sighting = sight(frame, heads)
        if sighting is None:
            return None
        self.most_faces = max(self.most_faces, sighting.faces)
        if sighting.problem:
            self.problems[sighting.problem] += 1
        elif self._is_fresh(frame):
            self.had_picture |= frame.picture is not None
            self._follow(heads)
        return sighting

    def start_afresh(self) -> None:
        self.views, self._so_far, self._last, self._strays_running = [], None, None, 0

    def _is_fresh(self, frame: Frame) -> bool:
        checksum = zlib.crc32(np.ascontiguousarray(frame.depth).data)
        self._checksums[checksum] += 1
        return self._checksums[checksum] == 1

    def _follow(self, heads: list[Head]) -> None:
        head, pose = heads[0], heads[0].pose
        if self._so_far:
            pose = register(head.crop, self._so_far[1], pose, (4, 3, 3)).pose
        view = lay_on_grid(head.crop, pose, self._reference)
        unlike = self._so_far and unlikeness(view, self._so_far[0], self._reference) > 1
        if unlike or self._overtaken(heads):
            self.strays += 1
            self._strays_running += 1
            return
        self._last, self._strays_running = pose, 0
        self.views.append(view)
        if len(self.views) in _REFRESH_AT:
            fused = fuse(self.views, self._reference.depth_mm, robust=False)
            weights = self._reference.weights * fused.seen
            self._so_far = fused, Surface.sample(grid.blur(fused.depth_mm, 1.5), weights, stride=2)

    def _overtaken(self, heads: list[Head]) -> bool:
        """The head that was being followed is still there, but another is now nearer."""
        if self._last is None:
            return False
        apart = [np.linalg.norm(head.pose.nose_mm - self._last.nose_mm) for head in heads]
        return bool(np.argmin(apart))
