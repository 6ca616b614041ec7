"""A face: fused views in the reference's coordinates, mended and judged for quality."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median, mode

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.register import Surface
from facelatch.face.skin import skin_cues, worn
from facelatch.face.view import View

_STRAY_MM = 2.3
# A camera's error is shared by many cells, so the prior on the modes counts for as many.
_STIFFNESS = 25.0
_MAX_COVERED = 0.33
_BRIDGED_MM = 4
# Hair or a hat above the brows is nothing unusual.
_BELOW_THE_BROWS = grid.FACE & (grid.Y_MM > -56)
_AROUND = np.s_[16:86, 16:96]
_CHEEKS = (np.abs(np.abs(grid.X_MM) - 36) < 12) & (np.abs(grid.Y_MM + 4) < 14)
_BROW = (np.abs(grid.X_MM) < 26) & (np.abs(grid.Y_MM + 62) < 9)
_CHEEKS_AND_BROW = np.flatnonzero((_CHEEKS | _BROW)[_AROUND])
_WELL_INSIDE = np.ones((5, 5), np.uint8)
_NOISE_IF_UNSEEN_MM = 2.0

COVERED = "the face is partly covered or out of view: show all of it"


@dataclass(frozen=True, eq=False)
class Face:
    """`view` is `measured` with all but skin replaced by what the rest suggests. `skin` is how
    far each cell was trusted as skin, from 0 to 1. `covered` is the share of the face below the
    brows that was unseen or had something well in front of it. `noise_mm` is what is left after
    fusing. A face with a `problem` cannot be compared."""

    view: View
    measured: View
    skin: Array
    covered: float
    noise_mm: float
    problem: str | None


def make_face(views: Sequence[View], reference: Reference) -> Face:
    """If most of the frames' pictures were unusable, the rest are little better."""
    fused = fuse(views, reference.depth_mm)
    problems = [view.picture_problem for view in views if view.picture_problem]
    if 3 * len(problems) > 2 * len(views):
        fused = replace(fused, picture=None, kind=None, picture_problem=mode(problems))
    levels = [view.brightness for view in views if view.brightness is not None]
    fused = replace(fused, brightness=median(levels) if levels else None)
    return laid_on(fused, reference.supple, reference)


def laid_on(view: View, surface: Surface, reference: Reference) -> Face:
    """Registered to the surface, then mended: mending a tilted face would bend it."""
    return mend(redraw(view, locate(view, surface)), reference)


def mend(view: View, reference: Reference) -> Face:
    """Fit the reference's modes to the skin, and let the fit stand in for the rest."""
    fitter = ModeFitter(view, reference)
    bare = 1 - worn(fitter.skin_cues(), reference.skin_classifier) * view.seen
    skin = fitter.seen * bare**2
    fitted_mm = fitter.fit(skin)
    off_mm = view.depth_mm - fitted_mm
    behind_mm = grid.blur(off_mm * -reference.normals[2], 2)
    skin *= fitter.trust(behind_mm)
    # A narrow gap, as under a spectacle frame, is bridged from the skin on both sides.
    bridge_mm = grid.blur(skin * off_mm, _BRIDGED_MM) / (grid.blur(skin, _BRIDGED_MM) + 0.1)
    mended = replace(view, depth_mm=fitted_mm + skin * off_mm + (1 - skin) * bridge_mm)
    covered = (fitter.seen < 0.3) | (behind_mm < -2 * fitter.tolerance_mm)
    share = float(covered[_BELOW_THE_BROWS].mean())
    noise_mm = ripple_mm(replace(view, weight=view.weight * (bare > 0.5)), fitted_mm)
    return Face(mended, view, skin, share, noise_mm, COVERED if share > _MAX_COVERED else None)


class ModeFitter:
    """Fits the reference's modes to one view."""

    def __init__(self, view: View, reference: Reference) -> None:
        self._view, self._reference = view, reference
        weights = np.sort(view.weight[grid.FACE][::5])
        usual = max(float(weights[len(weights) * 4 // 5]), 1e-6)
        self.seen = grid.blur((view.weight / (0.15 * usual)).clip(0, 1), 2) ** 2
        self._noise_mm = ripple_mm(view, reference.depth_mm)
        self.tolerance_mm = np.float32(np.hypot(_STRAY_MM, 2 * self._noise_mm))
        self._relief_mm = reference.relief_mm(view.depth_mm)

    def fit(self, trusted: Array) -> Array:
        """The depth of the face that best fits the cells, as far as each is trusted."""
        return self._drawn(self._solve(trusted[::2, ::2][grid.COARSE_FACE]))

    def trust(self, off_mm: Array) -> Array:
        """What lies far from a fit loses its say."""
        shares: Array = 1 / (1 + np.square(np.square(off_mm / self.tolerance_mm)))
        return shares

    def skin_cues(self) -> Array:
        seen = self.seen[::2, ::2][grid.COARSE_FACE]
        off_mm = self._relief_mm - self._solve(seen) @ self._reference.coarse_modes
        fitted_mm = self._drawn(self._solve(seen * self.trust(off_mm)))
        return skin_cues(self._view, fitted_mm, self._noise_mm, self._reference)

    def _solve(self, weights: Array) -> Array:
        modes = self._reference.coarse_modes
        weighted, prior = modes * np.sqrt(weights), _STIFFNESS * np.eye(len(modes), dtype="f4")
        return np.linalg.solve(weighted @ weighted.T + prior, modes @ (weights * self._relief_mm))

    def _drawn(self, shape: Array) -> Array:
        behind_mm: Array = shape @ self._reference.modes_mm.reshape(len(shape), -1)
        return behind_mm.reshape(grid.SIZE) + self._reference.depth_mm


def ripple_mm(view: View, smooth_mm: Array) -> float:
    """Ripple a few millimetres wide about a smooth face, where skin has none. Unlike the change
    from frame to frame, it includes the noise that a camera repeats."""
    weight = view.weight[_AROUND]
    fine = grid.blur((view.depth_mm[_AROUND] - smooth_mm[_AROUND]) * (weight > 0), 1.5)
    used = _CHEEKS_AND_BROW[cv2.erode(weight, _WELL_INSIDE).take(_CHEEKS_AND_BROW) > 0]
    ripple = np.sort(cv2.absdiff(fine, grid.blur(fine, 4)).take(used))
    # The median's size as a standard deviation.
    return 1.48 * float(ripple[len(ripple) // 2]) if len(ripple) else _NOISE_IF_UNSEEN_MM
