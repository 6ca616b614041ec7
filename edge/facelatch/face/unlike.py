"""A quick test of whether two registered views can be of the same head."""

import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.face import ripple_mm
from facelatch.face.reference import Reference
from facelatch.face.view import View

_HALF = np.s_[::2, ::2]
_STEADY = (grid.UPPER_FACE & (grid.Y_MM > -62) & (np.abs(grid.X_MM) < 52))[_HALF]
_EXPRESSION_MM = 0.7


def unlikeness(view: View, other: View, reference: Reference) -> float:
    """Above 1, the two differ more than noise and expression explain."""
    both = (view.seen & other.seen)[_HALF]
    used, weight = _STEADY & both, both.astype(np.float32)
    if used.sum() < 100:
        return np.inf

    def smooth(image: Array, sigma_mm: float) -> Array:
        blurred = grid.blur(image[_HALF] * weight, sigma_mm / 2)[used]
        return np.asarray(blurred / grid.blur(weight, sigma_mm / 2)[used])

    gaps_mm = ((view.depth_mm - other.depth_mm) * reference.normals[2]).clip(-8, 8)
    allowed_mm = np.hypot(_EXPRESSION_MM, 1.5 * ripple_mm(view, reference) ** 1.3)
    apart = float(np.abs(smooth(gaps_mm, 5)).mean() / allowed_mm)
    if view.picture is None or other.picture is None or view.kind != other.kind:
        return apart
    one, two = (smooth(p, 1.6) - smooth(p, 4) for p in (view.picture, other.picture))
    correlation = one @ two / (np.linalg.norm(one) * np.linalg.norm(two) + 1e-9)
    return apart * float(np.interp(correlation, (0.4, 0.95), (1.6, 0.7)))
