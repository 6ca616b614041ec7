"""Tell a face in a medical mask or a scarf, which lies too close for the finder to notice."""

import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.perceptron import Perceptron
from facelatch.face.view import View

MASKED = "the nose and mouth are covered: take the mask off"
# The logarithm of the odds. A member who is taken for masked is not even compared, so it is high.
_SURELY = 4.0
_FINE_MM, _BROAD_MM, _DEEPEST_MM = 2, 9, 8
_NOSE_AND_MOUTH = np.s_[50:112:3, 29:84:3]


def is_masked(view: View, classifier: Perceptron) -> bool:
    return bool(classifier(mask_cues(view.depth_mm)[None]).item() > _SURELY)


def mask_cues(depth_mm: Array) -> Array:
    """The folds round nose and mouth, which cloth bridges, and how deep they are."""
    folds = (grid.blur(depth_mm, _FINE_MM) - grid.blur(depth_mm, _BROAD_MM))[_NOSE_AND_MOUTH]
    folds = folds.clip(-_DEEPEST_MM, _DEEPEST_MM)
    return np.concatenate([folds.ravel(), np.abs(np.diff(folds, 2, axis=0)).mean(axis=1)])
