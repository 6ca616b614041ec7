"""A face: fused views in the reference's coordinates, mended and judged for quality."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median, mode

import numpy as np
from scipy.special import expit

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.fuse import fuse
from facelatch.face.reference import RELIEF_MM, Reference
from facelatch.face.register import Surface
from facelatch.face.view import View, relief_maps

# The mender's guess leans towards the mean face. This share of what it left of the skin is put
# back, which also bridges a narrow gap, as under a spectacle frame.
_PUT_BACK = 0.85
_COVERING_MM, _MAX_COVERED = 6, 0.33
# Hair or a hat above the brows is nothing unusual.
_BELOW_THE_BROWS = grid.HALF_FACE & (grid.halved(grid.Y_MM) > -56)
# The logarithm of the odds. A member who is taken for masked is not even compared, so it is high.
_SURELY_MASKED = 5.0

COVERED = "the face is partly covered or out of view: show all of it"
MASKED = "the nose and mouth are covered: take the mask off"


@dataclass(frozen=True, eq=False)
class Face:
    """`view` is `measured` with the depth of the bare face at rest. `skin` is how far each
    cell was trusted as skin, from 0 to 1. `covered` is the share of the face below the brows that
    was unseen or had something well in front of it. `noise_mm` is what is left after fusing. A face
    with a `problem` cannot be compared, and one that only `seems_masked` still can."""

    view: View
    measured: View
    skin: Array
    covered: float
    noise_mm: float
    seems_masked: bool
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
    """The mender says what face lies beneath the view, where skin shows and where it is at rest,
    and whether it is masked."""
    relief, weight = maps = relief_maps(view, reference)
    ((bare, *log_odds),), masked = reference.mender.run(maps[None])
    skin, at_rest = expit(log_odds) * (weight > 0)
    left = relief - bare
    smooth = grid.blur_within(left, skin * at_rest, grid.PITCH_MM)
    depth_mm = reference.with_relief(grid.doubled(bare + _PUT_BACK * smooth))

    covered = float(((weight == 0) | (left * RELIEF_MM < -_COVERING_MM))[_BELOW_THE_BROWS].mean())
    # Unlike the change from frame to frame, this includes the noise that a camera repeats.
    noise_mm = RELIEF_MM * float(np.average(np.abs(left - smooth), weights=skin * at_rest + 1e-6))
    problem = COVERED if covered > _MAX_COVERED else None
    problem = MASKED if masked.item() > _SURELY_MASKED else problem
    trusted = np.square(grid.doubled(skin).clip(0, 1))
    mended = replace(view, depth_mm=depth_mm)
    return Face(mended, view, trusted, covered, noise_mm, masked.item() > 0, problem)
