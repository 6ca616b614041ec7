"""A quick test of whether two registered views can be of the same head."""

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.face import ripple_mm
from facelatch.face.reference import Reference
from facelatch.face.view import View

_HALF = np.s_[20:90:2, 12:100:2]
_STEADY = (grid.UPPER_FACE & (grid.Y_MM > -62) & (np.abs(grid.X_MM) < 52))[_HALF]
# The mean gap that expression and noise stay below, for four levels of a frame's ripple.
_RIPPLES_MM, _GAPS_MM = (0.3, 0.58, 0.8, 1.5), (0.8, 0.98, 1.7, 2.9)


def unlikeness(view: View, other: View, reference: Reference) -> float:
    """Above 1, the two differ more than noise and expression explain."""
    both = (view.seen & other.seen)[_HALF]
    used = _STEADY & both
    if used.sum() < 100:
        return np.inf

    def smooth(maps: list[Array], sigma_mm: float) -> Array:
        weight = both.astype(np.float32)
        blurred = grid.blur(cv2.merge([weight, *(m * weight for m in maps)]), sigma_mm / 2)[used]
        return np.asarray(blurred[:, 1:] / blurred[:, :1])

    gaps_mm = (view.depth_mm[_HALF] - other.depth_mm[_HALF]) * reference.normals[2][_HALF]
    allowed_mm = np.interp(ripple_mm(view, reference.depth_mm), _RIPPLES_MM, _GAPS_MM)
    apart = float(np.abs(smooth([gaps_mm.clip(-8, 8)], 5)).mean() / allowed_mm)
    if view.picture is None or other.picture is None or view.kind != other.kind:
        return apart
    pictures = [view.picture[_HALF], other.picture[_HALF]]
    detail = smooth(pictures, 1.6) - smooth(pictures, 4)
    (own, shared), (_, theirs) = detail.T @ detail
    correlation = shared / np.sqrt(own * theirs + 1e-18)
    return apart * float(np.interp(correlation, (0.4, 0.95), (1.6, 0.7)))
