"""The parts that JAX learns, from the examples to the graphs that a door runs."""

import numpy as np
import pytest

from facelatch.face.face import laid_on, mend
from facelatch.face.fuse import fuse
from facelatch.face.grid import FACE
from facelatch.model import Model
from facelatch_trainer.subjects import Heads
from facelatch_trainer.training import descent
from facelatch_trainer.training.convnet import INPUT, Layout
from facelatch_trainer.training.perceptron import fit_perceptron
from facelatch_trainer.training.stays import draw_stay
from facelatch_trainer.training.tracking import learn_tracking


def test_a_layout_gives_the_same_under_jax_and_as_onnx():
    layout, rng = Layout((2, 8, 6), 0), np.random.default_rng(0)
    fine = layout.rectify(layout.placed(layout.convolve(INPUT, 4, side=5)))
    coarse = layout.convolve(fine, 3, stride=2)
    code = layout.gather(coarse, 5)
    outputs = [layout.spread_onto(layout.spread_onto(code, coarse), fine), code]
    weights = {k: rng.normal(0, 0.3, v.shape).astype("f4") for k, v in layout.weights.items()}
    maps = rng.normal(size=(1, 2, 8, 6)).astype(np.float32)
    built = layout.built(weights, outputs).run(maps)
    for ours, theirs in zip(built, layout.run(weights, maps, outputs), strict=True):
        assert ours.std() > 0.1 and ours == pytest.approx(np.asarray(theirs), abs=1e-3)


def test_a_perceptron_learns_from_raw_inputs_and_passes_over_open_answers():
    inputs = np.random.default_rng(0).normal(50, 10, (2000, 2)).astype(np.float32)
    truth = (inputs[:, :1] > 50) != (inputs[:, 1:] > 50)
    answers = np.where(np.arange(2000)[:, None] % 4, -1, truth)
    learned = fit_perceptron(inputs, answers, (32,), 200, 0, 0, "Learning")
    assert ((learned(inputs) > 0) == truth).mean() > 0.95


@pytest.mark.parametrize("anew", [False, True])
def test_a_short_run_makes_parts_that_fit_together(heads, monkeypatch, anew):
    monkeypatch.setattr(descent, "_BATCH", 4)
    for module in ("mender", "same_head", "finder"):
        monkeypatch.setattr(f"facelatch_trainer.training.{module}._PASSES", 0)
    model = Model.load()
    shipped = model.reference
    monkeypatch.setattr("facelatch_trainer.training.tracking.from_facekit", lambda *_: shipped)
    finder, same_head = learn_tracking(model.finder, model.same_head, Heads(heads), 2, 0, anew)
    finder.check()
    assert finder.reference is same_head.reference
    assert finder.reference.mender.graph != shipped.mender.graph
    assert (finder.verifier is model.finder.verifier) != anew
    own, other = (draw_stay(Heads(heads), shipped, 1, number).views[0] for number in (0, 2))
    skins = [mend(own, reference).skin[FACE] for reference in (finder.reference, shipped)]
    assert np.corrcoef(skins)[0, 1] > 0.8, "it goes on from what the shipped mender knows"
    assert np.isfinite(same_head.log_odds_of_two(*map(same_head.glimpse, (own, other))))


def test_the_mender_brings_views_of_new_people_nearer_to_their_bare_faces(heads):
    reference, errors_mm = Model.load().reference, []
    for number in range(0, 8, 2):
        stay = draw_stay(Heads(heads), reference, 1, number)
        for face in (
            laid_on(fuse([view], reference.depth_mm), reference.supple, reference)
            for view in stay.views[::2]
        ):
            errors_mm.append(
                [(v.depth_mm - stay.bare_mm)[FACE].std() for v in (face.measured, face.view)]
            )
    before_mm, after_mm = np.mean(errors_mm, axis=0)
    assert after_mm < 0.7 * before_mm
