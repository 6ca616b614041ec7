from types import SimpleNamespace

import numpy as np
import pytest

from facelatch.matching.compare import Likeness
from facelatch.model import Model
from facelatch_trainer.evaluation import metrics
from facelatch_trainer.evaluation.strangers import Pair
from facelatch_trainer.training.autoencoder import learn_encoder
from facelatch_trainer.training.calibrate import fit_tail, set_floors


def test_bounds_count_people_however_often_each_is_tried():
    def never(tries):
        trials = [SimpleNamespace(owner=person) for person in range(11)] * tries
        return metrics.rate(trials, lambda _: False)

    assert never(1).high == never(100).high == pytest.approx(1 - 0.025 ** (1 / 11))


def test_the_threshold_lets_in_no_more_than_the_share_asked():
    strangers = np.arange(250.0)
    assert (strangers > metrics.threshold_at(strangers, 0.01)).sum() == 2


def test_the_tail_is_bounded_and_foretells_fresh_scores():
    rng = np.random.default_rng(0)
    scores, fresh = rng.beta(8, 12, (2000, 100)), rng.beta(8, 12, 2_000_000)
    tail = fit_tail(scores.ravel(), scores.max(axis=1), people=100)
    assert 0.3e-4 < np.mean(fresh > tail.score_at(1e-4)) < 2e-4
    assert tail.score_at(1e-300) < 1.5


def test_floors_keep_their_margin_above_the_worst_stranger():
    scores = np.random.default_rng(0).normal(0, 0.01, 500)
    pairs = [Pair("a", "b", Likeness(score, score)) for score in scores]
    shipped = Model.load().calibration
    lowered = set_floors(shipped, pairs, may_fall=True)
    assert lowered.shape.floor >= scores.max() + 3 * scores.std() - 1e-9
    assert lowered.both.floor >= scores.max() + 2 * scores.std() - 1e-9
    assert set_floors(shipped, pairs, may_fall=False).both.floor == shipped.both.floor


def test_the_autoencoder_finds_the_few_directions_that_the_data_has():
    rng = np.random.default_rng(0)
    samples = (rng.normal(0, 0.03, (500, 4)) @ rng.normal(size=(4, 60))).astype(np.float32)
    weights = learn_encoder(samples, 4, rng)
    rebuilt = np.arcsin(np.sin(samples @ weights)) @ weights.T
    assert np.linalg.norm(rebuilt - samples) < 0.02 * np.linalg.norm(samples)
