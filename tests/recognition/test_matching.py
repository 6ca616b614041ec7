"""The ELM, SRC and the thresholds, on made-up signatures."""

from dataclasses import replace

import numpy as np
import pytest

from facelatch.doctor.likeness import examine
from facelatch.features.template import Template
from facelatch.matching import src
from facelatch.matching.calibration import CHANNELS, Strangers
from facelatch.matching.compare import compare
from facelatch.matching.elm import Elm
from facelatch.matching.index import Index
from facelatch.recognizer import Recognizer


@pytest.fixture
def crowd(model, signed):
    """People whose shapes lie about `apart` from each other. All have the same picture."""

    def crowd(count, apart=1.0):
        rng, people = np.random.default_rng(0), {}
        original = Template.from_bytes(signed["member-1"], model.describer)
        length = len(original.shape)
        for n in range(count):
            whole, views = original.whole.copy(), original.views.copy()
            whole["shape"] = rng.normal(0, apart * (2 * length) ** -0.5, length)
            views["shape"] = whole["shape"] + rng.normal(0, 0.02, views["shape"].shape)
            people[f"{n:03}"] = Template(whole, views)
        return people

    return crowd


def test_the_updated_elm_equals_ridge_regression_from_scratch(model, crowd):
    *kept, gone = (template.views["shape"] for template in crowd(12).values())
    elm = Elm(model.hidden)
    for shapes in (gone, *kept):
        elm.learn(shapes)
    elm.learn(gone, sign=-1)
    hidden = model.hidden(np.vstack(kept)).astype(float)
    labels = np.eye(len(kept)).repeat(len(gone), axis=0)
    weights = np.linalg.solve(hidden.T @ hidden + 2 * np.eye(hidden.shape[1]), hidden.T @ labels)
    summed = np.stack([model.hidden(shapes).sum(axis=0) for shapes in kept])
    assert elm.outputs(gone[0], summed) == pytest.approx(model.hidden(gone[0]) @ weights, abs=1e-3)


def test_src_runs_only_when_the_elm_is_unsure_and_over_few_people(model, crowd, monkeypatch):
    people, index, sizes, solve = crowd(100), Index(model.hidden), [], src.residuals
    monkeypatch.setattr(src, "residuals", lambda s, few: sizes.append(len(few)) or solve(s, few))
    index.add(people.items())
    index.remove("003")
    sure = index.shortlist(people["099"].shape, model.calibration.gate)
    assert (sure.people[0], sure.path, sizes) == ("099", "elm", [])
    unsure = index.shortlist(people["099"].shape, gate=np.inf)
    assert (unsure.people[0], unsure.path, sizes) == ("099", "src", [32])
    assert "003" not in index.shortlist(people["003"].shape, np.inf).people


@pytest.mark.parametrize("channel", CHANNELS)
def test_the_threshold_grows_with_the_gallery_and_nothing_lowers_it(model, channel):
    scale = model.calibration.scale(channel)
    lines = [scale.threshold(people, 1e-3, None) for people in (0, 1, 10, 200, 10_000)]
    assert lines[:3] == pytest.approx([1, 1, 1]) and lines[2] < lines[3] < lines[4]
    assert scale.threshold(200, 1e-5, None) > lines[3]
    assert scale.threshold(1, 0.5, Strangers(mean=-5, spread=0.001)) == pytest.approx(1)


def test_a_site_whose_people_are_alike_raises_its_threshold_until_they_go(model, crowd):
    recognizer = Recognizer(model)
    recognizer.add_many((name, one.to_bytes()) for name, one in crowd(9, apart=0.3).items())
    assert recognizer.acceptor.raised("shape")
    recognizer.remove("000")
    recognizer.remove("001")
    assert not recognizer.acceptor.raised("shape") and recognizer.acceptor.site.whitening is None


def test_a_noisy_or_covered_visit_earns_less(model, signed):
    template = Template.from_bytes(signed["member-1"], model.describer)
    clean = replace(template.as_signature(model.describer), noise_mm=0.1, covered=0)
    for worse in (replace(clean, noise_mm=0.6), replace(clean, covered=0.3)):
        assert compare(worse, template).shape < compare(clean, template).shape


def test_the_check_finds_look_alikes_and_weak_enrolments(recognizer, signed, enrolments):
    recognizer.add("twin", signed["member-1"])
    one_view = replace(enrolments["member-2"], views=enrolments["member-2"].views[:1])
    recognizer.add("member-2", recognizer.sign(one_view))
    found = examine(recognizer, recognizer.index.templates)
    assert set(found.look_alikes) == {frozenset(("member-1", "twin"))}
    assert list(found.weak) == ["member-2"] and "poses" in found.weak["member-2"]
    assert min(found.own) > 1
