"""Move a picture to where the head was when its depth was taken.

The depth's own infrared image shows that place exactly, once its dots are taken out.
"""

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.capture.dots import without_dots
from facelatch.capture.exposure import Exposure
from facelatch.capture.head import Head

_HEAD_MM, _MOVED_MM = (115, 135), (150, 190)  # to each side: what is compared, and what is moved
_FACE_MM = (55, 70)
_CELL_MM = 4
_SHADING_CELLS = 9
_RELIEF_MM = 80
_LEAST_LIKENESS = 0.5
_STILL_MM = 0.3
_MOST_STRAIN = 0.15
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 1e-3)


def head_motion(picture: Array, dotted: Exposure, head: Head) -> Array | None:
    """The affine map (2, 3) from pixels of `picture` to those of `dotted`. None if the two show
    too little of the same, as in the dark."""
    assert dotted.infrared is not None
    box = head.box(*_HEAD_MM)
    cell = max(1, round(_CELL_MM * head.px_per_mm))
    before, after = (_features(image[box], cell) for image in (picture, dotted.infrared))
    origin = np.array([box[1].start, box[0].start]) + (cell - 1) / 2
    middle = (np.array([head.column, head.row]) - origin) / cell
    face = Head(middle[0], middle[1], head.distance_mm, head.px_per_mm / cell).box(*_FACE_MM)
    if min(after[face].shape) < 8:
        return None

    # A search for the face gives the start, since a quick head moves further than a fit can follow.
    _, _, _, (column, row) = cv2.minMaxLoc(
        cv2.matchTemplate(before, after[face], cv2.TM_CCOEFF_NORMED)
    )
    warp: Array = np.array([[1, 0, face[1].start - column], [0, 1, face[0].start - row]], "f4")
    depth = dotted.depth[box][cell // 2 :: cell, cell // 2 :: cell][: len(after), : after.shape[1]]
    near = np.abs(depth * np.float32(dotted.unit_mm) - head.distance_mm) < _RELIEF_MM
    solid = cv2.morphologyEx(near.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    inner = cv2.erode(solid, np.ones((5, 5), np.uint8))  # the background does not move with it
    inner[face[0].stop + 5 :] = 0  # nor need the chest
    try:
        likeness, warp = cv2.findTransformECC(
            before, after, warp, cv2.MOTION_AFFINE, _STOP, inner, 3
        )
    except cv2.error:  # it did not converge
        return None
    linear = warp[:, :2].astype(float)
    if not likeness > _LEAST_LIKENESS or np.abs(linear - np.eye(2)).max() > _MOST_STRAIN:
        return None
    return np.column_stack([linear, origin - linear @ origin + cell * warp[:, 2]])


def travel_mm(motion: Array, head: Head) -> float:
    """The furthest that it moves any part of the face."""
    rows, columns = head.face
    corners = np.array(
        [(x, y, 1) for x in (columns.start, columns.stop) for y in (rows.start, rows.stop)]
    )
    return float(np.linalg.norm(corners @ motion.T - corners[:, :2], axis=1).max() / head.px_per_mm)


def moved(picture: Array, motion: Array, head: Head) -> Array:
    """Only the head's surroundings are moved, and a still head keeps its pixels as they are."""
    if travel_mm(motion, head) < _STILL_MM:
        return picture
    rows, columns = box = head.box(*_MOVED_MM)
    into_box = motion - [[0, 0, columns.start], [0, 0, rows.start]]
    result = picture.copy()
    size = result[box].shape[::-1]
    result[box] = cv2.warpAffine(
        picture, into_box, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return result


def _features(pixels: Array, cell: int) -> Array:
    """Eyes, nose and mouth, without the exposure or the shading that the projector's light adds."""
    height, width = (side // cell for side in pixels.shape)
    plain = without_dots(pixels[: height * cell, : width * cell])
    small = cv2.resize(plain.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    logarithm = cv2.log(small + np.float32(8))
    features: Array = logarithm - cv2.blur(logarithm, (_SHADING_CELLS, _SHADING_CELLS))
    return features
