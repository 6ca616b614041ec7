"""A face: fused views in the reference's coordinates, mended and judged for quality."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.register import Surface
from facelatch.face.view import View

_STRAY_MM = 2.3
_STIFFNESS = 4.0
_MAX_COVERED = 0.33
_CHEEKS_AND_BROW = (np.abs(np.abs(grid.X_MM) - 36) < 12) & (np.abs(grid.Y_MM + 4) < 14) | (
    (np.abs(grid.X_MM) < 26) & (np.abs(grid.Y_MM + 62) < 9)
)
_AROUND = np.s_[16:86, 16:96]

COVERED = "the face is partly covered or out of view: show all of it"


@dataclass(frozen=True, eq=False)
class Face:
    """`view` is `measured` with what was unseen or unlike any face replaced by what the rest
    suggests. `covered` is the share of the face that was unseen or had something in front of it.
    `noise_mm` is what is left after fusing, and `frame_noise_mm` what one frame had."""

    view: View
    measured: View
    covered: float
    noise_mm: float
    frame_noise_mm: float = 0

    @property
    def problem(self) -> str | None:
        return COVERED if self.covered > _MAX_COVERED else None


def make_face(views: Sequence[View], reference: Reference) -> Face:
    face = laid_on(fuse(views, reference.depth_mm), reference.supple, reference)
    ripples_mm = [ripple_mm(view, reference.depth_mm) for view in views[-3:]]
    return replace(face, frame_noise_mm=float(np.median(ripples_mm)))


def mend(view: View, reference: Reference) -> Face:
    """Fit the reference's modes to what is there, and let the fit stand in for the rest."""
    usual = max(float(np.percentile(view.weight[grid.FACE][::5], 80)), 1e-6)
    seen = grid.blur((view.weight / (0.15 * usual)).clip(0, 1), 2) ** 2
    modes, relief = reference.coarse_modes, reference.relief_mm(view.depth_mm)
    tolerance_mm = np.float32(np.hypot(_STRAY_MM, 2 * ripple_mm(view, reference.depth_mm)))
    weights = coarse_seen = seen[::2, ::2][grid.COARSE_FACE]
    for _ in range(3):
        weighted = modes.T * weights
        stiffness = _STIFFNESS * np.eye(modes.shape[1], dtype=np.float32)
        shape = np.linalg.solve(weighted @ modes + stiffness, weighted @ relief)
        weights = coarse_seen / (1 + np.square(np.square((relief - modes @ shape) / tolerance_mm)))
    fitted_mm = reference.depth_mm + np.tensordot(shape, reference.modes_mm, 1)
    behind_mm = grid.blur((view.depth_mm - fitted_mm) * -reference.normals[2], 2)
    trust = seen / (1 + np.square(np.square(behind_mm / tolerance_mm)))
    covered = (seen < 0.3) | (behind_mm < -2 * tolerance_mm)
    depth_mm = fitted_mm + trust * (view.depth_mm - fitted_mm)
    mended, share = replace(view, depth_mm=depth_mm), float(covered[grid.FACE].mean())
    return Face(mended, view, share, ripple_mm(view, fitted_mm))


def laid_on(view: View, surface: Surface, reference: Reference) -> Face:
    """Registered to the surface, then mended: mending a tilted face would bend it."""
    return mend(redraw(view, locate(view, surface)), reference)


def ripple_mm(view: View, smooth_mm: Array) -> float:
    """Ripple a few millimetres wide about a smooth face, where skin has none. Unlike the change
    from frame to frame, it includes the noise that a camera repeats."""
    weight = view.weight[_AROUND]
    fine = grid.blur((view.depth_mm[_AROUND] - smooth_mm[_AROUND]) * (weight > 0), 1.5)
    used = _CHEEKS_AND_BROW[_AROUND] & (cv2.erode(weight, np.ones((5, 5), np.uint8)) > 0)
    ripple = np.sort(np.abs(fine - grid.blur(fine, 4))[used])
    return 1.48 * float(ripple[len(ripple) // 2]) if len(ripple) else 2.0
