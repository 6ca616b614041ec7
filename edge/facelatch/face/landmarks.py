"""YuNet: eyes, nose and mouth in the picture, turned into a guess at the head's pose."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Frame, Picture
from facelatch.face.pose import Pose

_SIDE_PX, _SIDE_MM = 128, 340
_LEAST_CONFIDENCE = 0.6
# YuNet's five points on a mean face: the eyes, the nose tip and the corners of the mouth.
_POINTS_MM = np.array(
    [(-32, -33, 36), (32, -33, 36), (0, 0, 0), (-25, 36, 29), (25, 36, 29)], float
)


@dataclass(frozen=True, eq=False)
class LandmarkDetector:
    graph: bytes

    def __reduce__(self) -> tuple[type["LandmarkDetector"], tuple[bytes]]:
        return LandmarkDetector, (self.graph,)

    @cached_property
    def _network(self) -> cv2.FaceDetectorYN:
        weights, no_config = np.frombuffer(self.graph, np.uint8), np.zeros(0, np.uint8)
        size = (_SIDE_PX, _SIDE_PX)
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # it warns of nothing
        return cv2.FaceDetectorYN.create("onnx", weights, no_config, size, _LEAST_CONFIDENCE)

    def detect(self, grey: Array) -> Array | None:
        """The five points (5, 2) of the surest face in an 8-bit picture."""
        self._network.setInputSize((grey.shape[1], grey.shape[0]))
        faces = self._network.detect(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))[1]
        return None if faces is None else faces[faces[:, -1].argmax(), 4:14].reshape(5, 2)

    def propose(self, frame: Frame, near_mm: Array) -> Pose | None:
        """Only the part of the picture around one place is searched, which takes a millisecond."""
        if frame.picture is None:
            return None
        focal, centre = (frame.lens.fx, frame.lens.fy), np.array([frame.lens.cx, frame.lens.cy])
        zoom = _SIDE_MM * frame.lens.fx / near_mm[2] / _SIDE_PX
        corner = near_mm[:2] / near_mm[2] * focal + centre - zoom * _SIDE_PX / 2
        points = self.detect(_window(frame.picture, corner, zoom))
        if points is None:
            return None
        pixels = corner + zoom * points
        rays = (pixels - centre) / focal
        found, turn, _ = cv2.solvePnP(_POINTS_MM, rays, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
        return Pose(cv2.Rodrigues(turn)[0], np.append(rays[2], 1) * near_mm[2]) if found else None


def _window(picture: Picture, corner_px: Array, zoom: float) -> Array:
    """As a photograph shows it: eight bits, with the middle bright but not burnt out."""
    warp = np.array([[zoom, 0, corner_px[0]], [0, zoom, corner_px[1]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(picture.pixels, warp, (_SIDE_PX, _SIDE_PX), flags=flags)
    middle = window[_SIDE_PX // 3 : -_SIDE_PX // 3, _SIDE_PX // 3 : -_SIDE_PX // 3]
    level = (window / max(np.percentile(middle, 95), 1)).clip(0, 1)
    return np.asarray(240 * (np.sqrt(level) if picture.kind == "infrared" else level), np.uint8)
