"""Follow one head from frame to frame, and collect its views in the same coordinates."""

import zlib
from collections import Counter

import numpy as np

from facelatch.capture.frame import Frame
from facelatch.face import grid
from facelatch.face.find import Head, find_heads, follow_head
from facelatch.face.fuse import fuse
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference
from facelatch.face.register import Surface, register
from facelatch.face.sighting import Sighting, sight
from facelatch.face.unlike import unlikeness
from facelatch.face.view import View, lay_on_grid

_REFRESH_AT = (1, 3, 8, 16)
_STRAYS_TO_CHANGE = 3


class Track:
    """A frame that looks like another head is a stray: it is left out of `views`, and `strays`
    keeps how unlike it was."""

    def __init__(self, reference: Reference) -> None:
        self.views: list[View] = []
        self.problems: Counter[str] = Counter()
        self.most_faces = 0
        self.strays: list[float] = []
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
        known = None
        if self._so_far and self._last:
            known = follow_head(frame, self._so_far[1], self._last)
        heads = find_heads(frame, self._reference, known)
        sighting = sight(frame, heads, self._reference)
        if sighting is None:
            return None
        self.most_faces = max(self.most_faces, sighting.faces)
        if sighting.problem:
            self.problems[sighting.problem] += 1
        elif self._is_fresh(frame):
            self.had_picture |= frame.picture is not None
            self._take(heads, registered=heads[0] is known)
        return sighting

    def start_afresh(self) -> None:
        self.views, self._so_far, self._last, self._strays_running = [], None, None, 0

    def _is_fresh(self, frame: Frame) -> bool:
        checksum = zlib.crc32(frame.depth[::5].tobytes())
        self._checksums[checksum] += 1
        return self._checksums[checksum] == 1

    def _take(self, heads: list[Head], registered: bool) -> None:
        head, pose = heads[0], heads[0].pose
        if self._so_far and not registered:
            pose = register(head.crop, self._so_far[1], pose, (4, 3, 3)).pose
        view = lay_on_grid(head.crop, pose, self._reference)
        unlike = unlikeness(view, self._so_far[0], self._reference) if self._so_far else 0
        if unlike > 1 or self._overtaken(heads):
            self.strays.append(unlike if unlike > 1 else np.inf)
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
