"""Learn to tell skin from what lies on it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.face import ModeFitter
from facelatch.face.fuse import fuse
from facelatch.face.perceptron import Perceptron
from facelatch.face.reference import Reference
from facelatch_trainer.training.perceptron import fit_perceptron
from facelatch_trainer.training.stays import FRAMES_A_POSE, Stay
from facelatch_trainer.work import each, step

_AREA = cv2.dilate(grid.COARSE_FACE.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
_SHARE_OF_CELLS = 0.12
# A camera smears a thin frame over the skin beside it, so that counts as worn too.
_SMEAR_MM, _WORN_SHARE = 2, 0.17


def learn_skin(stays: Sequence[Stay], reference: Reference, seed: int) -> Perceptron:
    numbered = list(enumerate(stays))
    parts = each(partial(_examples, reference, seed), numbered, "Labelling skin")
    cues, labels = map(np.concatenate, zip(*parts, strict=True))
    with step("Learning to tell skin"):
        return fit_perceptron(cues, labels, (32, 16), 18, 1e-3, seed)


def _examples(reference: Reference, seed: int, numbered: tuple[int, Stay]) -> tuple[Array, Array]:
    """From all of a stay fused, as an enrolment is, and from some poses alone, as a visit is."""
    number, stay = numbered
    rng, cues, labels = np.random.default_rng([seed, number]), [], []
    # The truth goes through the fusing and the registration as the picture would.
    views = [
        replace(v, picture=w, kind="infrared") for v, w in zip(stay.views, stay.worn, strict=True)
    ]
    for group in (views, *(views[n * FRAMES_A_POSE : (n + 1) * FRAMES_A_POSE] for n in range(3))):
        fused = fuse(group, reference.depth_mm)
        view = redraw(fused, locate(fused, reference.supple))
        assert view.picture is not None
        chosen = _AREA & view.seen[::2, ::2] & (rng.random(_AREA.shape) < _SHARE_OF_CELLS)
        cues.append(ModeFitter(view, reference).skin_cues()[chosen])
        labels.append(grid.blur(view.picture, _SMEAR_MM)[::2, ::2][chosen] > _WORN_SHARE)
    return np.vstack(cues), np.concatenate(labels)
