"""What one frame says about the person before the camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from facelatch.capture.frame import Frame
from facelatch.face.crop import Crop
from facelatch.face.face import COVERED
from facelatch.face.find import Found
from facelatch.face.pose import Pose

TOO_FAR = "too far: come closer"
TOO_CLOSE = "too close: step back"
TURNED = "turned away: look at the camera"

_NEAREST_MM, _FARTHEST_MM = 230, 1150
_FACING_DEG, _USABLE_DEG = 35, 45
# No supported camera is blind beyond this.
_BLIND_MM = 560
_FACE_AREA_MM2, _HEAD_AREA_MM2 = (4_000, 60_000), 12_000


@dataclass(frozen=True)
class Sighting:
    """The nearest face. `problem` says why its frame is of no use, and what would help."""

    distance_mm: float
    yaw_deg: float
    pitch_deg: float
    facing: bool
    faces: int
    problem: str | None
    nose_px: tuple[int, int]


def sight(frame: Frame, found: Found) -> Sighting | None:
    """A head that cannot be read counts too, so that its owner is told."""
    if found.faces:
        return sight_of(frame, found.faces[0].pose, len(found.faces))
    unreadable = sight_of(frame, found.unreadable[0], 1, COVERED) if found.unreadable else None
    return _too_close_to_read(frame, found.scene) or unreadable


def sight_of(frame: Frame, pose: Pose, faces: int, problem: str | None = None) -> Sighting:
    lens = frame.lens
    x, y, z = pose.nose_mm
    if z > _FARTHEST_MM:
        problem = TOO_FAR
    elif z < max(_NEAREST_MM, frame.nearest_mm):
        problem = TOO_CLOSE
    elif pose.turn_deg > _USABLE_DEG:
        problem = TURNED
    nose_px = (round(x / z * lens.fx + lens.cx), round(y / z * lens.fy + lens.cy))
    facing = pose.turn_deg <= _FACING_DEG
    return Sighting(pose.distance_mm, pose.yaw_deg, pose.pitch_deg, facing, faces, problem, nose_px)


def _too_close_to_read(frame: Frame, scene: Crop) -> Sighting | None:
    """Inside the camera's range a face is a hole, with the nearest readings around it: all the
    way, or, once the hole has grown to the head's outline, at the neck."""
    step, depth_mm = 2 * frame.lens.fx / scene.lens[0], scene.depth_mm[::2, ::2].copy()
    near_mm = depth_mm[(depth_mm > 0) & (depth_mm < _BLIND_MM)]
    if len(near_mm) < 30:
        return None
    nearest_mm = float(np.sort(near_mm)[len(near_mm) // 20])
    square = np.ones((3, 3), np.uint8)
    blank = cv2.morphologyEx((depth_mm == 0).astype(np.uint8), cv2.MORPH_OPEN, square)
    _, labels, stats, centres = cv2.connectedComponentsWithStats(blank)
    areas_mm2 = stats[:, cv2.CC_STAT_AREA] * (step * nearest_mm / frame.lens.fx) ** 2
    face_sized = (areas_mm2 > _FACE_AREA_MM2[0]) & (areas_mm2 < _FACE_AREA_MM2[1])
    boxes = stats[:, cv2.CC_STAT_WIDTH] * stats[:, cv2.CC_STAT_HEIGHT]
    for label in np.flatnonzero(face_sized & (stats[:, cv2.CC_STAT_AREA] > 0.55 * boxes)):
        rim = (cv2.dilate((labels == label).astype(np.uint8), square) > 0) & (depth_mm > 0)
        close = depth_mm[rim] < nearest_mm + 40
        width, height = stats[label, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]
        headlike = width < height < 2 * width and areas_mm2[label] > _HEAD_AREA_MM2
        if label and close.sum() > (0.15 if headlike else 0.6) * len(close):
            column, row = centres[label] * step
            return Sighting(nearest_mm, 0, 0, True, 1, TOO_CLOSE, (round(column), round(row)))
    return None
