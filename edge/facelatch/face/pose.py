"""Where a head is, and which way it faces."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facelatch.arrays import Array


@dataclass(frozen=True, eq=False)
class Pose:
    """Takes face coordinates to the camera's: `rotation @ point + nose_mm`."""

    rotation: Array
    nose_mm: Array

    @cached_property
    def camera_mm(self) -> Array:
        """The camera's place in face coordinates."""
        place: Array = -self.nose_mm @ self.rotation
        return place

    @property
    def distance_mm(self) -> float:
        return math.hypot(*self.nose_mm)

    @property
    def yaw_deg(self) -> float:
        """0 when facing the camera, wherever in the image; positive when turned to their left."""
        x, _, z = self.camera_mm
        return math.degrees(math.atan2(-x, -z))

    @property
    def pitch_deg(self) -> float:
        """Positive with the chin up."""
        x, y, z = self.camera_mm
        return math.degrees(math.atan2(y, math.hypot(x, z)))

    @property
    def turn_deg(self) -> float:
        """The whole angle between the face's front and the camera."""
        return _angle_deg(-self.camera_mm[2] / self.distance_mm)

    @property
    def lean_deg(self) -> float:
        """The angle between the head's upright and the image's."""
        return _angle_deg(self.rotation[1, 1])

    def apart_mm(self, other: "Pose") -> float:
        return math.dist(self.nose_mm, other.nose_mm)

    def apart_deg(self, other: "Pose") -> float:
        return _angle_deg((np.vdot(self.rotation, other.rotation) - 1) / 2)


def upright_axes(inward: Array) -> Array:
    """The rotation of an upright head whose z axis is `inward`."""
    x, y, z = (inward / math.hypot(*inward)).tolist()
    level = math.hypot(x, z) or math.nan
    return np.array(
        [(z / level, -y * x / level, x), (0, level, y), (-x / level, -y * z / level, z)]
    )


def _angle_deg(cosine: float) -> float:
    return math.degrees(math.acos(min(max(cosine, -1), 1)))
