from types import SimpleNamespace

import numpy as np
import pytest

from facelatch.channels.channel import Evidence
from facelatch.model import Model
from facelatch_trainer.evaluation import metrics
from facelatch_trainer.evaluation.strangers import Pair
from facelatch_trainer.training.autoencoder import learn_encoder
from facelatch_trainer.training.calibrate import by_basis, measure_strangers, set_floors
from facelatch_trainer.training.perceptron import fit_perceptron
from facelatch_trainer.training.tails import fit_tail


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
    shipped, rng = Model.load().calibration, np.random.default_rng(0)
    pairs = [
        Pair("a", "b", {name: Evidence(rng.normal(0, 0.01), 1) for name in shipped.strangers})
        for _ in range(500)
    ]
    lowered = set_floors(measure_strangers(shipped, pairs), pairs, may_fall=True)
    for basis, margin in (("shape", 3), ("both", 2), ("network", 2)):
        scores = [lowered.fused(by_basis(pair.evidence)[basis]) for pair in pairs]
        assert lowered.scales[basis].floor >= max(scores) + margin * np.std(scores)
        kept = set_floors(shipped, pairs, may_fall=False).scales[basis]
        assert kept.floor == shipped.scales[basis].floor


def test_a_perceptron_runs_at_the_door_on_inputs_as_they_come():
    rng = np.random.default_rng(0)
    inputs = rng.normal((500, -3), (100, 0.01), (2000, 2)).astype(np.float32)
    labels = (inputs[:, 0] > 500) != (inputs[:, 1] > -3)
    perceptron = fit_perceptron(inputs, labels, (16,), 150, 1e-4, 0)
    assert np.mean((perceptron(inputs)[:, 0] > 0) == labels) > 0.95


def test_the_autoencoder_finds_the_few_directions_that_the_data_has():
    rng = np.random.default_rng(0)
    samples = (rng.normal(0, 0.03, (500, 4)) @ rng.normal(size=(4, 60))).astype(np.float32)
    weights = learn_encoder(samples, 4, rng)
    rebuilt = np.arcsin(np.sin(samples @ weights)) @ weights.T
    assert np.linalg.norm(rebuilt - samples) < 0.02 * np.linalg.norm(samples)
