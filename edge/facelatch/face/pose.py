"""Where a head is, and which way it faces."""

import math
from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array


@dataclass(frozen=True, eq=False)
class Pose:
    """Takes face coordinates to the camera's: `rotation @ point + nose_mm`."""

    rotation: Array
    nose_mm: Array

    @classmethod
    def looking_along(cls, inward: Array, nose_mm: Array) -> "Pose":
        """An upright head whose z axis is `inward`."""
        z = inward / np.linalg.norm(inward)
        x = np.array([z[2], 0, -z[0]]) / np.hypot(z[0], z[2])
        y = np.array([z[1] * x[2], z[2] * x[0] - z[0] * x[2], -z[1] * x[0]])
        return cls(np.column_stack([x, y, z]), nose_mm)

    @property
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
        return float(np.degrees(np.arctan2(-x, -z)))

    @property
    def pitch_deg(self) -> float:
        """Positive with the chin up."""
        x, y, z = self.camera_mm
        return float(np.degrees(np.arctan2(y, np.hypot(x, z))))

    @property
    def turn_deg(self) -> float:
        """The whole angle between the face's front and the camera."""
        return float(np.degrees(np.arccos(np.clip(-self.camera_mm[2] / self.distance_mm, -1, 1))))

    @property
    def lean_deg(self) -> float:
        """The angle between the head's upright and the image's."""
        return float(np.degrees(np.arccos(np.clip(self.rotation[1, 1], -1, 1))))

    def apart_mm(self, other: "Pose") -> float:
        return math.dist(self.nose_mm, other.nose_mm)

    def apart_deg(self, other: "Pose") -> float:
        cosine = (np.vdot(self.rotation, other.rotation) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))
