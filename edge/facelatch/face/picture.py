"""Whether a frame's picture of a face can be used, and if not, what would mend it."""

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.capture.dots import spottiness
from facelatch.face.crop import Crop
from facelatch.face.pose import Pose

MISSING = "there is no picture: check the camera's picture setting"
DARK = "the picture is too dark: check the lamp"
BURNT_OUT = "the picture is burnt out: shade the door, or dim the lamp"
DOTTED = "the picture has the projector's dots on it: run `facelatch doctor`"

_DARKEST = 12
_CLIPPED, _MOST_CLIPPED = 0.97, 0.3
_PATCH_MM, _PATCH_LEVEL = 45, 100
# Dots lie on both of these patches. Heavy spectacles spot only the first, and a beard the second.
_MIDDLES_MM = ((0, -10, 30), (0, 35, 30))
# A far face's own features come near this, and fainter dots do little harm.
_MOST_SPOTS = 12


def picture_problem(crop: Crop, pose: Pose, skin: Array, level: float) -> str | None:
    """`skin` holds the brightness of places on the face, in order, and `level` is its median."""
    if crop.picture is None or not len(skin):
        return MISSING
    if level < _DARKEST:
        return DARK
    if crop.brightest >= 255 and (skin > _CLIPPED * crop.brightest).mean() > _MOST_CLIPPED:
        return BURNT_OUT
    if skin[-1] < 1.02 * skin[0]:
        return MISSING
    places_mm = (pose.nose_mm + pose.rotation @ middle_mm for middle_mm in _MIDDLES_MM)
    dotted = (_dotted(crop.picture, crop.lens, place_mm, level) for place_mm in places_mm)
    return DOTTED if crop.kind == "infrared" and all(dotted) else None


def _dotted(picture: Array, lens: Array, place_mm: Array, level: float) -> bool:
    x, y, z = place_mm
    corners = (np.array([x, y]) + [[-_PATCH_MM], [_PATCH_MM]]) / z * lens[:2] + lens[2:]
    (left, top), (right, bottom) = corners.clip(0).astype(int)
    patch = picture[top:bottom, left:right]
    scale = min(_PATCH_LEVEL / level, 1)
    return bool(patch.size) and spottiness(cv2.convertScaleAbs(patch, alpha=scale)) > _MOST_SPOTS
