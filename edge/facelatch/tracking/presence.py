"""Whether anyone is before the camera. A door sees the same empty scene for most of its life."""

import math

import cv2
import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import Frame
from facelatch.face.find import Finder
from facelatch.face.propose import FARTHEST_MM, STEP_MM, STEP_PER_MM2, thinned
from facelatch.face.sighting import Sighting, sight

# A whole frame is searched once in this time. For as long after a sighting every frame is, and
# after a change the part that is near it.
SEARCH_EVERY_S = 0.5
# A block has changed if most of its pixels have. The farthest face covers several blocks.
_BLOCK = 6
_NEARBY = np.ones((5, 5), np.uint8)
_OUT_OF_RANGE_MM = np.float32(FARTHEST_MM)


class PresenceDetector:
    """Time is passed in, as monotonic seconds."""

    def __init__(self) -> None:
        self._background = np.zeros((0, 0), np.float32)
        self._changed_s = np.zeros((0, 0))  # by block
        self._sighted_s = self._searched_s = -math.inf

    def see(self, frame: Frame, finder: Finder, now_s: float) -> Sighting | None:
        scene, within = thinned(frame), None
        moving = self._moving_blocks(scene.depth_mm, now_s)
        if now_s - self._sighted_s <= SEARCH_EVERY_S or now_s - self._searched_s >= SEARCH_EVERY_S:
            self._searched_s = now_s
        elif moving.any():
            near = cv2.dilate(moving.view(np.uint8), _NEARBY)
            within = _as_pixels(near.view(bool), scene.depth_mm)
        else:
            return None
        if sighting := sight(frame, finder.find(frame, scene=scene, within=within)):
            self._sighted_s = now_s
        return sighting

    def _moving_blocks(self, depth_mm: Array, now_s: float) -> Array:
        """Each block keeps its own background, or a fan would hide whoever creeps in elsewhere."""
        if depth_mm.shape != self._background.shape:
            self._background = depth_mm.copy()
            self._changed_s = np.full(np.array(depth_mm.shape) // _BLOCK, now_s, float)
        elif (changed := changed_blocks(self._background, depth_mm)).any():
            np.copyto(self._background, depth_mm, where=_as_pixels(changed, depth_mm))
            self._changed_s[changed] = now_s
        return self._changed_s >= now_s - SEARCH_EVERY_S


def _as_pixels(blocks: Array, image: Array) -> Array:
    """The few pixels beyond the last whole block go with that one."""
    rows, columns = (np.arange(size) // _BLOCK for size in image.shape)
    return blocks.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")


@compiled
def changed_blocks(before: Array, now: Array) -> Array:
    """No reading counts as out of range, so that the edge of the camera's range stays still."""
    changed = np.empty((now.shape[0] // _BLOCK, now.shape[1] // _BLOCK), np.bool_)
    moved = np.empty(now.shape[1], np.int32)
    for down in range(len(changed)):
        moved[:] = 0
        for row in range(down * _BLOCK, (down + 1) * _BLOCK):
            old, new = before[row], now[row]
            for x in range(len(moved)):
                a = min(old[x], _OUT_OF_RANGE_MM) if old[x] else _OUT_OF_RANGE_MM
                b = min(new[x], _OUT_OF_RANGE_MM) if new[x] else _OUT_OF_RANGE_MM
                moved[x] += abs(a - b) > STEP_MM + STEP_PER_MM2 * a * b
        for across in range(changed.shape[1]):
            count = 0
            for x in range(np.uint32(across * _BLOCK), np.uint32((across + 1) * _BLOCK)):
                count += moved[x]
            changed[down, across] = 3 * count > 2 * _BLOCK**2
    return changed
