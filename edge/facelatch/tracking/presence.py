"""Whether anyone is before the camera. A door sees the same empty scene for most of its life."""

import math

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import Frame
from facelatch.face.find import Finder
from facelatch.face.propose import FARTHEST_MM, thinned
from facelatch.face.sighting import Sighting, sight

# Every frame is searched for this long after a change or a sighting, and then one in this time.
SEARCH_AFTER_S, SEARCH_EVERY_S = 1.0, 0.5
# A scene has changed if most of one block has. The farthest face covers several blocks.
_BLOCK = 6
_CHANGE_MM, _CHANGE_PER_MM2 = np.float32(20), np.float32(2e-5)
_OUT_OF_RANGE_MM = np.float32(FARTHEST_MM)


class PresenceDetector:
    """Time is passed in, as monotonic seconds."""

    def __init__(self) -> None:
        self._background = np.zeros((0, 0), np.float32)
        self._active_s = self._searched_s = -math.inf

    def see(self, frame: Frame, finder: Finder, now_s: float) -> Sighting | None:
        scene = thinned(frame)
        depth_mm = scene.depth_mm
        if depth_mm.shape != self._background.shape or has_changed(self._background, depth_mm):
            self._background, self._active_s = depth_mm, now_s
        if now_s - self._active_s > SEARCH_AFTER_S and now_s - self._searched_s < SEARCH_EVERY_S:
            return None
        self._searched_s = now_s
        if sighting := sight(frame, finder.find(frame, scene=scene)):
            self._active_s = now_s
        return sighting


@compiled
def has_changed(before: Array, now: Array) -> bool:
    """No reading counts as out of range, so that the edge of the camera's range stays still."""
    moved = np.empty(now.shape[1], np.int32)
    for top in range(0, len(now) - _BLOCK + 1, _BLOCK):
        moved[:] = 0
        for row in range(top, top + _BLOCK):
            old, new = before[row], now[row]
            for x in range(len(moved)):
                a = min(old[x], _OUT_OF_RANGE_MM) if old[x] else _OUT_OF_RANGE_MM
                b = min(new[x], _OUT_OF_RANGE_MM) if new[x] else _OUT_OF_RANGE_MM
                moved[x] += abs(a - b) > _CHANGE_MM + _CHANGE_PER_MM2 * a * b
        for left in range(0, len(moved) - _BLOCK + 1, _BLOCK):
            count = 0
            for x in range(np.uint32(left), np.uint32(left + _BLOCK)):
                count += moved[x]
            if 3 * count > 2 * _BLOCK**2:
                return True
    return False
