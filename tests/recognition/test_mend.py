"""What mending does to a known face with something on it."""

from dataclasses import replace

import numpy as np
import pytest

from facelatch.face import grid
from facelatch.face.face import COVERED, mend
from facelatch.face.view import View

RIMS = np.abs(np.hypot(np.abs(grid.X_MM) - 33, 1.3 * (grid.Y_MM + 29)) - 24) < 2
ON_THE_CHEEKS = RIMS & (grid.Y_MM > -16)


@pytest.fixture
def bare(model):
    reference, even = model.reference, np.ones(grid.SIZE, np.float32)
    depth_mm = reference.depth_mm + reference.modes_mm[2] - reference.modes_mm[5]
    return View(depth_mm, even, 0 * even, "infrared", 0, 0, 500)


def test_a_bare_face_keeps_what_sets_it_apart(model, bare):
    face = mend(bare, model.reference)
    apart_mm = (bare.depth_mm - model.reference.depth_mm)[grid.FACE].std()
    assert (face.view.depth_mm - bare.depth_mm)[grid.FACE].std() < apart_mm / 3
    assert face.problem is None and face.covered == 0 and face.skin[grid.FACE].mean() > 0.7


def test_rims_are_no_skin_and_leave_the_depth(model, bare):
    face = mend(
        replace(bare, depth_mm=np.where(RIMS, bare.depth_mm - 7, bare.depth_mm)), model.reference
    )
    assert face.skin[ON_THE_CHEEKS].mean() < 0.2
    assert np.abs(face.view.depth_mm - bare.depth_mm)[ON_THE_CHEEKS].mean() < 1.5


def test_a_face_that_is_half_unseen_is_not_compared(model, bare):
    half = replace(bare, weight=bare.weight * (grid.X_MM < 5))
    assert mend(half, model.reference).problem == COVERED
