"""The projector's dots, told by the pixels. The camera's own word is often wrong, or missing."""

from collections.abc import Sequence

import cv2
import numpy as np

from facelatch.arrays import Array

_SPOT_PX, _SPACING_PX = 1.2, 11
_BLACK = 16  # in a picture darker than this, noise is all that stands out
# No face is so spotted by itself. A far one's own features are as small as dots.
_NEAR_FACE, _ANYTHING, _NEAR_MM = 5.0, 9.0, 750
_BLANK, _SLIGHT, _MORE = 0.1, 2.0, 1.25


def spottiness(pixels: Array) -> float:
    """How strong the small bright spots are in the plainer parts of a patch of 8 bits, in
    thousandths of its brightness. Dots lie on all of a face, and its own features on a part."""
    if min(pixels.shape) < _SPACING_PX:
        return 0.0
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (7, 7), _SPOT_PX)
    xx, yy, xy = (cv2.Sobel(smooth, -1, x, y) for x, y in ((2, 0), (0, 2), (1, 1)))
    # The lesser of the two curvatures: a spot falls away on every side, and an edge or line not.
    spots = np.maximum(-(xx + yy) / 2 - cv2.magnitude((xx - yy) / 2, xy), 0)
    about = cv2.blur(spots, (_SPACING_PX, _SPACING_PX))[::3, ::3].ravel()
    plainer = np.partition(about, len(about) // 4)[len(about) // 4]
    return float(1000 * plainer / (cv2.mean(pixels)[0] + _BLACK))


def plainly_dotted(spots: float, distance_mm: float | None) -> bool:
    """By one picture's `spottiness`: of a face at that distance, or with None, of anything."""
    near = distance_mm is not None and distance_mm < _NEAR_MM
    return spots > (_NEAR_FACE if near else _ANYTHING)


def is_more(spots: float, than: float) -> bool:
    """By more than a face's own changes from one exposure to the next."""
    return spots + _SLIGHT > _MORE * (than + _SLIGHT)


def has_dots(recent: Sequence[float], distance_mm: float | None) -> bool:
    """Whether the last of these exposures of one subject has. Comparing them is the surer way."""
    if recent[-1] < _BLANK:
        return False
    recent = [spots for spots in recent if spots >= _BLANK]  # a burnt-out one compares with none
    if not is_more(max(recent), min(recent)):
        return plainly_dotted(sum(recent) / len(recent), distance_mm)
    least, newest, most = (spots + _SLIGHT for spots in (min(recent), recent[-1], max(recent)))
    # A change of exposure makes dots fainter too, so one of the plainer ones may still have them.
    return newest**2 > least * most or (most < 2 * newest and plainly_dotted(recent[-1], None))


def without_dots(pixels: Array) -> Array:
    """The darkest of what lies between them. It shows where a face is, and not whose."""
    return cv2.erode(pixels, np.ones((7, 7), np.uint8))
