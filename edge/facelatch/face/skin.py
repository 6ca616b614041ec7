"""Tell skin from what lies on it: hair, a hat, a beard, spectacles or a hand."""

import cv2
import numpy as np
from scipy.special import expit

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.perceptron import Perceptron
from facelatch.face.reference import Reference
from facelatch.face.view import View

# The work is done on every other cell, so widths are halved before they are blurred by.
_HALF = np.s_[::2, ::2]
_WIDTHS_MM = (2, 5, 12)
_FURTHEST_MM = 12
_NEIGHBOUR_ROWS = 5
_ROUND_THE_EYES = (grid.FACE & (np.abs(grid.Y_MM + 28) < 24))[_HALF]
_PLACE = [np.abs(grid.X_MM[_HALF]), grid.Y_MM[_HALF]]


def worn(cues: Array, classifier: Perceptron) -> Array:
    """The chance that each cell shows something other than skin. It goes by depth alone."""
    chance = expit(classifier(cues.reshape(-1, cues.shape[2]))).reshape(cues.shape[:2])
    to_grid = np.array([[2, 0, 0], [0, 2, 0]], np.float32)
    return cv2.warpAffine(chance, to_grid, grid.SIZE[::-1], borderMode=cv2.BORDER_REPLICATE)


def skin_cues(view: View, fitted_mm: Array, noise_mm: float, reference: Reference) -> Array:
    """For every other cell (rows, columns, cues): how far the surface stands out from the face that
    fits it best and from the mean face, there and nearby, and how rough and how whole it is."""
    seen = view.seen[_HALF].astype(np.float32)
    depth_mm, along_normal = view.depth_mm[_HALF], reference.normals[2][_HALF] * seen
    off_fit, off_mean = (
        ((depth_mm - face_mm[_HALF]) * along_normal).clip(-_FURTHEST_MM, _FURTHEST_MM)
        for face_mm in (fitted_mm, reference.depth_mm)
    )
    fine, middle, broad = (
        cv2.split(grid.blur(cv2.merge([off_fit, off_mean, seen]), width_mm / 2))
        for width_mm in _WIDTHS_MM
    )
    roughness = grid.blur(np.abs(off_fit - middle[0]) * seen, _WIDTHS_MM[1] / 2)
    above, below = (np.roll(middle[0], k * _NEIGHBOUR_ROWS, axis=0) for k in (1, -1))
    # Spectacles are plainer as a whole than in any one cell.
    ridges = (fine[0] - middle[0]).clip(0)
    along_rows, along_columns = (cv2.blur(ridges, size) for size in ((9, 1), (1, 7)))
    overall = [np.full_like(seen, value) for value in (ridges[_ROUND_THE_EYES].mean(), noise_mm)]
    nearby = (above, below, middle[0][:, ::-1], along_rows, along_columns, ridges[:, ::-1])
    return cv2.merge([off_fit, *fine, *middle, *broad, roughness, *nearby, *overall, *_PLACE])
