"""How well a face was seen. It says what each channel is worth, and adds nothing to a score."""

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.enrolment import KINDS
from facelatch.face.face import Face

# The light is told by the steps between zones, which are small enough to show shaded eyes.
_LIT, _ZONES = np.s_[28:100, 24:88], (8, 9)
_STEPS = (2, _ZONES[1] - 1, _ZONES[0] - 1)
_FRONT = np.s_[40:90:5, 30:82:5]
# What is known of any view. `frames` counts those seen squarely from 0.6 m.
SEEN = np.dtype(
    [
        ("kind", "<u4"),
        ("pose_deg", "<f4", (2,)),
        *((name, "<f4") for name in ("noise_mm", "frames", "skin")),
        ("light", "<f4", _STEPS),
    ]
)
QUALITIES = (
    "constant",
    "noise",
    "enrolled noise",
    "frames",
    "skin",
    "enrolled skin",
    "turn",
    "light",
)


def how_seen(face: Face) -> Array:
    """One `SEEN` record."""
    view = face.view
    light: Array = np.zeros(_STEPS)
    if view.picture is not None:
        zones = cv2.resize(view.picture[_LIT], _ZONES, interpolation=cv2.INTER_AREA)
        light = np.array([zones[1:, 1:] - zones[:-1, 1:], zones[1:, 1:] - zones[1:, :-1]])
    measures = (face.noise_mm, view.weight[_FRONT].mean(), face.skin[grid.FACE].mean())
    pose_deg = (view.yaw_deg, view.pitch_deg)
    return np.array((KINDS.index(view.kind), pose_deg, *measures, light), SEEN)


def qualities(probe: Array, views: Array) -> Array:
    """The `QUALITIES` of a comparison between one `SEEN` record and an enrolment's."""
    turn_deg = np.linalg.norm(views["pose_deg"] - probe["pose_deg"], axis=1).min()
    relit = (views["light"] - probe["light"]).std(axis=(1, 2, 3)).min() * bool(probe["kind"])
    scales = np.log(np.array([probe["noise_mm"], views["noise_mm"].mean(), probe["frames"]]) + 0.1)
    return np.array([1, *scales, probe["skin"], views["skin"].mean(), turn_deg / 10, relit])
