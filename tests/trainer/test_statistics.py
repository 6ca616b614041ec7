from types import SimpleNamespace

import numpy as np
import pytest

from facelatch.matching.calibration import OF_SHAPE, Comparison, Likeness, Members
from facelatch.matching.quality import QUALITIES
from facelatch.model import Model
from facelatch_trainer.evaluation import metrics
from facelatch_trainer.training.autoencoder import learn_encoder
from facelatch_trainer.training.calibrate import cover_real_strangers, fit_tail, set_floors
from facelatch_trainer.training.fusion import measure_strangers
from facelatch_trainer.training.metric import measure_variation
from facelatch_trainer.training.shares import learn_shares


def test_bounds_count_people_however_often_each_is_tried():
    def never(tries):
        trials = [SimpleNamespace(owner=person) for person in range(11)] * tries
        return metrics.rate(trials, lambda _: False)

    assert never(1).high == never(100).high == pytest.approx(1 - 0.025 ** (1 / 11))


def test_the_threshold_lets_in_no_more_than_the_share_asked():
    strangers = np.arange(250.0)
    assert (strangers > metrics.threshold_at(strangers, 0.01)).sum() == 2


@pytest.mark.parametrize("law", ["normal", "logistic"])
def test_the_tail_does_not_understate_fresh_scores(law):
    draw = getattr(np.random.default_rng(0), law)
    tail = fit_tail(draw(size=(4000, 100)).max(axis=1), people=100)
    assert 0.2e-4 < np.mean(draw(size=4_000_000) > tail.score_at(1e-4)) < 1.4e-4


def made_up_strangers(calibration, width):
    rng = np.random.default_rng(0)
    return [
        Comparison(
            {
                name: Likeness(rng.normal(usual.mean, usual.spread * width), usual.mean, 10)
                for name, usual in calibration.strangers.items()
            },
            np.zeros(len(QUALITIES)),
        )
        for _ in range(500)
    ]


def test_real_strangers_can_raise_the_tail_and_never_lower_it():
    shipped = Model.load().calibration
    assert cover_real_strangers(shipped, made_up_strangers(shipped, 0.5)) == shipped
    alike = made_up_strangers(shipped, 3)
    scores = sorted(shipped.weigh(one).score for one in alike)
    assert cover_real_strangers(shipped, alike).tail.start > scores[-2] > shipped.tail.start


def test_floors_keep_their_margin_above_the_worst_stranger():
    shipped = Model.load().calibration
    strangers = made_up_strangers(shipped, 1 / 3)
    measured = set_floors(measure_strangers(shipped, strangers), strangers, may_fall=True)
    for scale in measured.scales.values():
        scores = [measured.weigh(one.only({*OF_SHAPE, *scale.shares})).fused for one in strangers]
        assert scale.floor >= max(scores) + (2 if scale.pictures else 2.9) * np.std(scores)
    assert set_floors(shipped, strangers, may_fall=False) == shipped


def test_a_long_tail_of_real_strangers_directions_does_not_raise_the_line_for_every_shape():
    shipped = Model.load().calibration
    strangers = made_up_strangers(shipped, 1 / 3)
    usual = shipped.strangers["direction"]
    strangers[0].likenesses["direction"] = Likeness(usual.mean + 3 * usual.spread, usual.mean, 10)
    measured = measure_strangers(shipped, strangers)
    assert measured.strangers["direction"].handicap > 3
    assert 2 < set_floors(measured, strangers, may_fall=True).least_shape < shipped.least_shape


def test_strangers_who_happen_to_be_unalike_do_not_bring_a_floor_down():
    shipped = Model.load().calibration
    floors = set_floors(shipped, made_up_strangers(shipped, 0.1), may_fall=True).scales.values()
    assert min(scale.floor for scale in floors) == 6


@pytest.mark.parametrize("telling", ["shape", "gradients", "network"])
def test_the_likeness_that_tells_members_from_strangers_gets_the_largest_share(telling):
    shipped = Model.load().calibration
    alike = {name: Members(slopes=[0] * len(QUALITIES)) for name in shipped.members}
    calibration = shipped.model_copy(update={"members": alike})
    strangers, usual = made_up_strangers(calibration, 1), calibration.strangers[telling]
    high = {telling: Likeness(usual.mean + 6 * usual.spread, usual.mean, 10)}
    members = [Comparison({**one.likenesses, **high}, one.qualities) for one in strangers]
    shares = learn_shares(calibration, strangers, strangers, [members, []]).scales["all"].shares
    assert max(shares, key=shares.get) == telling


def test_whitening_evens_out_how_visits_stray_on_people_whom_it_has_not_met():
    rng = np.random.default_rng(0)
    mixing, people = np.eye(8) + rng.random((8, 8)), rng.normal(3, 9, (2000, 8))
    enrolled, visits = people + rng.normal(size=(2, 2000, 8)) @ mixing
    variation = measure_variation(enrolled[:1000], visits[:1000])
    strays = variation.whitened(visits[1000:]) - variation.whitened(enrolled[1000:])
    assert np.cov(strays.T) == pytest.approx(np.eye(8), abs=0.25)


def test_the_autoencoder_finds_the_few_directions_that_the_data_has():
    rng = np.random.default_rng(0)
    samples = (rng.normal(0, 0.03, (500, 4)) @ rng.normal(size=(4, 60))).astype(np.float32)
    weights = learn_encoder(samples, 4, rng)
    rebuilt = np.arcsin(np.sin(samples @ weights)) @ weights.T
    assert np.linalg.norm(rebuilt - samples) < 0.02 * np.linalg.norm(samples)
