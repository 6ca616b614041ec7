"""The ELM, SRC and the thresholds, on made-up templates."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from facelatch.channels.channel import Evidence
from facelatch.doctor.likeness import examine
from facelatch.matching import search_key, src
from facelatch.matching.calibration import BASES, Strangers
from facelatch.matching.elm import Elm
from facelatch.matching.index import Index
from facelatch.matching.probe import Probe
from facelatch.matching.template import Template
from facelatch.recognizer import Recognizer


def made_up(model, template, count, apart=1.0):
    """People whose shapes lie about `apart` from each other. All have the same picture."""
    rng, people, original = np.random.default_rng(0), {}, model.unpack(template)
    length = original.shapes.shape[1]
    for n in range(count):
        views, shape = original.views.copy(), rng.normal(0, apart * (2 * length) ** -0.5, length)
        views["shape"]["vector"] = shape + rng.normal(0, 0.02, original.shapes.shape)
        people[f"{n:03}"] = Template(original.whole, views)
    return people


@pytest.fixture
def crowd(model, templates):
    return partial(made_up, model, templates["member-1"])


def test_the_updated_elm_equals_ridge_regression_from_scratch(model, crowd):
    *kept, gone = (template.shapes for template in crowd(12).values())
    elm = Elm(model.hidden)
    for shapes in (gone, *kept):
        elm.learn(shapes)
    elm.learn(gone, sign=-1)
    hidden = model.hidden(np.vstack(kept)).astype(float)
    labels = np.eye(len(kept)).repeat(len(gone), axis=0)
    weights = np.linalg.solve(hidden.T @ hidden + 2 * np.eye(hidden.shape[1]), hidden.T @ labels)
    assert elm.outputs(gone[0], kept) == pytest.approx(model.hidden(gone[0]) @ weights, abs=1e-3)


def test_src_runs_only_when_the_elm_is_unsure_and_over_few_people(model, crowd, monkeypatch):
    people, index, sizes, solve = crowd(100), Index(model.hidden), [], src.residuals
    monkeypatch.setattr(src, "residuals", lambda s, few: sizes.append(len(few)) or solve(s, few))
    index.change((), {name: search_key.make(one.shapes) for name, one in people.items()})
    index.change(["003"], {})
    sure = index.shortlist(people["099"].shapes[0], model.calibration.gate)
    assert (sure.people[0], sure.path, sizes) == ("099", "elm", [])
    unsure = index.shortlist(people["099"].shapes[0], gate=np.inf)
    assert (unsure.people[0], unsure.path, sizes) == ("099", "src", [32])
    assert "003" not in index.shortlist(people["003"].shapes[0], np.inf).people


@pytest.mark.parametrize("basis", BASES)
def test_the_threshold_grows_with_the_gallery_and_nothing_lowers_it(model, basis):
    scale = model.calibration.scales[basis]
    lines = [scale.threshold(people, 1e-3, None) for people in (0, 1, 10, 200, 10_000)]
    assert lines[:3] == pytest.approx([1, 1, 1]) and lines[2] < lines[3] < lines[4]
    assert scale.threshold(200, 1e-5, None) > lines[3]
    assert scale.threshold(1, 0.5, Strangers(mean=-5, spread=0.001)) == pytest.approx(1)


def test_a_site_whose_people_are_alike_raises_its_threshold_until_they_go(model, crowd):
    recognizer = Recognizer(model)
    recognizer.add_many((name, one.to_bytes()) for name, one in crowd(9, apart=0.3).items())
    assert recognizer.matcher.raised("shape")
    assert recognizer.matcher.cohort.channels[0].whitening is not None
    recognizer.remove(*list(recognizer.templates)[2:])
    assert not recognizer.matcher.raised("shape")
    assert recognizer.matcher.cohort.channels[0].whitening is None


@pytest.mark.parametrize("people", [3, 9])
def test_a_site_whose_people_the_network_finds_alike_raises_that_threshold(
    with_networks, enrolments, people
):
    recognizer, rng = Recognizer(with_networks), np.random.default_rng(0)
    crowd = made_up(with_networks, recognizer.make_template(enrolments["member-1"]), people)
    for template in crowd.values():
        codes = template.views["gradients"]["codes"]
        codes[:] = rng.permutation(codes, axis=1)
    recognizer.add_many((name, one.to_bytes()) for name, one in crowd.items())
    assert recognizer.matcher.raised("network") and not recognizer.matcher.raised("both")


def test_a_noisy_or_covered_visit_earns_less(model, templates):
    template = model.unpack(templates["member-1"])
    records, offsets = template.views["shape"], template.views["pose_deg"]
    clean = replace(model.shape.recall(records), noise_mm=0.1, covered=0)
    best = model.shape.compare(clean, records, offsets)
    noisy, covered = (
        model.shape.compare(worse, records, offsets)
        for worse in (replace(clean, noise_mm=0.6), replace(clean, covered=0.3))
    )
    assert max(noisy.likeness, covered.likeness) < best.likeness and noisy.worth < best.worth


def test_gradient_maps_count_for_less_in_another_light_or_on_less_skin(model, templates):
    template = model.unpack(templates["member-1"])
    records, offsets = template.views["gradients"], template.views["pose_deg"]
    usual = Probe.recalled(template, model.channels).features(model.gradients)
    from_one_side = usual.brightness + np.linspace(-0.5, 0.5, len(usual.skin))
    plain, relit, covered = (
        model.gradients.compare(features, records, offsets).worth
        for features in (
            usual,
            replace(usual, brightness=from_one_side),
            replace(usual, skin=usual.skin / 3),
        )
    )
    assert max(relit, covered) < plain / 2


@pytest.mark.parametrize("worths", [(1, 0.6, 0.7), (1, 0.05, 0.7), (0.3, 0.6, 0)])
def test_whatever_the_channels_are_worth_a_stranger_is_no_likelier_to_be_lucky(model, worths):
    calibration, rng = model.calibration, np.random.default_rng(0)
    covariance = np.full((3, 3), calibration.correlation) + (1 - calibration.correlation) * np.eye(
        3
    )
    scores = [
        calibration.fused(
            {
                name: Evidence(usual.mean + usual.spread * luck, worth)
                for (name, usual), luck, worth in zip(
                    calibration.strangers.items(), lucks, worths, strict=True
                )
            }
        )
        for lucks in rng.multivariate_normal(np.zeros(3), covariance, 4000)
    ]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.05)


def test_the_check_finds_look_alikes_and_weak_enrolments(recognizer, templates, enrolments):
    recognizer.add("twin", templates["member-1"])
    one_view = replace(enrolments["member-2"], views=enrolments["member-2"].views[:1])
    recognizer.add("member-2", recognizer.make_template(one_view))
    found = examine(recognizer, recognizer.templates)
    assert set(found.look_alikes) == {frozenset(("member-1", "twin"))}
    assert list(found.weak) == ["member-2"] and "poses" in found.weak["member-2"]
    assert np.median(found.own) > 1
