"""The ELM, SRC, the score and the threshold, on made-up templates."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from facelatch.doctor.likeness import examine
from facelatch.face.face import make_face
from facelatch.matching import search_key, src
from facelatch.matching.calibration import Comparison, Likeness
from facelatch.matching.elm import Elm
from facelatch.matching.index import Index
from facelatch.matching.probe import Probe
from facelatch.matching.quality import QUALITIES
from facelatch.matching.template import Template
from facelatch.recognizer import Recognizer
from samples import sample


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


def probe_of(model, name):
    track = model.track()
    for frame in sample(f"visits/{name}"):
        track.see(frame)
    return Probe.of(make_face(track.views, model.reference))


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


def test_the_elm_and_src_choose_among_few_and_never_someone_who_left(model, crowd, monkeypatch):
    people, index, sizes, solve = crowd(100), Index(model.hidden), [], src.residuals
    monkeypatch.setattr(src, "residuals", lambda s, few: sizes.append(len(few)) or solve(s, few))
    index.change((), {name: search_key.make(one.shapes) for name, one in people.items()})
    index.change(["003"], {})
    choice, lead = index.by_elm(people["099"].shapes[0])
    assert choice == ["099"] and lead > model.calibration.gate
    assert index.by_src(people["099"].shapes[0], None)[0] == "099" and sizes == [24]
    gone = people["003"].shapes[0]
    assert "003" not in index.by_elm(gone)[0] + index.by_src(gone, None)


def test_src_finds_by_their_picture_someone_whose_shape_is_lost_in_noise(model, crowd):
    people, index, rng = crowd(2000), Index(model.hidden), np.random.default_rng(1)
    pictures = dict(zip(people, rng.normal(0, 128**-0.5, (len(people), 1, 128)), strict=True))
    index.change((), {n: search_key.make(one.shapes, pictures[n]) for n, one in people.items()})
    noise = rng.normal(0, 1 / 16, 128).astype(np.float32)
    seen = (0.8 * pictures["007"][0] + rng.normal(0, 0.05, 128)).astype(np.float32)
    assert "007" not in index.nearest(noise, 100)
    assert index.by_src(noise, seen)[0] == "007"


def test_the_elm_s_choice_alone_is_verified_and_src_takes_over_when_it_fails(
    recognizer, monkeypatch
):
    probe = probe_of(recognizer.model, "member-1")
    sure = recognizer.judge(probe)
    assert (sure.person_id, sure.path, len(sure.candidates)) == ("member-1", "elm", 1)
    for misled in ((["member-2"], 1.0), (["member-1"], 0.0)):
        monkeypatch.setattr(recognizer.index, "by_elm", lambda *_, answer=misled: answer)
        verdict = recognizer.judge(probe)
        assert (verdict.person_id, verdict.path) == ("member-1", "src")
    monkeypatch.setattr(recognizer.index, "by_src", lambda *_: ["member-2"])
    assert recognizer.judge(probe).person_id is None


@pytest.mark.parametrize("people", [["member-1", "member-2"], ["member-2", "member-1"]])
def test_a_member_scores_as_alone_whether_src_chose_them_or_their_rival(
    recognizer, monkeypatch, people
):
    probe = probe_of(recognizer.model, "member-1")
    [alone] = recognizer.claims(probe, ["member-1"])
    monkeypatch.setattr(recognizer.index, "by_src", lambda *_: people)
    best, rival = recognizer.contenders(probe)
    assert best.score == pytest.approx(alone.score, abs=1e-4) and rival.score < 0.5


def test_the_threshold_follows_the_chance_without_end_and_never_falls_below_the_floor(model):
    threshold = model.calibration.threshold
    assert threshold(0, 1e-3) == threshold(10, 1e-3) == threshold(1, 0.1) == 1
    steps = np.diff([threshold(100_000, chance) for chance in (1e-5, 1e-7, 1e-9, 1e-11)])
    assert steps.min() > 0.1 and steps == pytest.approx(steps[0])
    assert threshold(1000, 1e-5) == pytest.approx(threshold(100_000, 1e-3))


def test_a_gallery_that_is_too_large_is_named_with_the_share_to_expect_and_the_cure(model):
    assert model.calibration.capacity_notice(200, 1e-3) is None
    notice = model.calibration.capacity_notice(100_000, 1e-7)
    assert "100,000" in notice and "%" in notice and "card and face" in notice


def test_a_cohort_may_raise_the_bar_freely_and_lower_it_only_a_little(model):
    usual = model.calibration.strangers["gradients"]
    alone, among_the_like, among_the_unlike = (
        usual.deviations(Likeness(usual.mean, usual.mean + shift, others))
        for shift, others in ((0, 0), (1, 24), (-1, 24))
    )
    assert alone == 0 and among_the_like < -5 and 0 < among_the_unlike < 2


def test_a_site_where_all_look_alike_earns_nothing_by_the_picture_until_they_go(
    model, crowd, templates
):
    recognizer, probe = Recognizer(model), probe_of(model, "member-1")
    recognizer.add_many((name, one.to_bytes()) for name, one in crowd(9).items())
    recognizer.add("member-1", templates["member-1"])
    assert recognizer.claims(probe, ["member-1"])[0].evidence.picture < 2
    recognizer.remove(*crowd(9))
    assert recognizer.claims(probe, ["member-1"])[0].evidence.picture > 5


def qualities(**changes):
    usual = dict(zip(QUALITIES, (1, -0.8, -0.8, 1.5, 0.8, 0.8, 0.8, 0.1), strict=True))
    return np.array(list((usual | changes).values()))


@pytest.mark.parametrize("noise", [1, 4, 16, 64])
def test_noise_makes_no_stranger_s_shape_agree(model, noise):
    rng, variation, calibration = np.random.default_rng(0), model.shape.variation, model.calibration
    people = rng.standard_normal((2, 100, len(variation.signal))) * variation.signal**0.5
    enrolled = people[0] + rng.normal(0, variation.noise**0.5, people[0].shape)
    probes = people[1] + rng.normal(0, (noise * variation.noise) ** 0.5, people[1].shape)
    ratios = [variation.log_ratio(p, enrolled, variation.unusualness(enrolled)) for p in probes]
    deviations = [calibration.strangers["shape"].deviations(Likeness(r)) for r in np.ravel(ratios)]
    assert np.mean(np.array(deviations) >= calibration.least_shape) < 1 / 200


@pytest.mark.parametrize("bias", [0, 1, 2, 4, 8])
def test_what_a_camera_or_an_origin_gives_to_every_face_seldom_makes_a_stranger_s_shape_agree(
    model, bias
):
    """The bias is in people's standard deviations, and nobody else is enrolled to show it."""
    rng, variation, calibration = np.random.default_rng(0), model.shape.variation, model.calibration
    people = rng.standard_normal((200, len(variation.signal)))
    white = (people + bias * rng.standard_normal(people.shape[1])) * variation.signal**0.5
    white += rng.normal(0, variation.noise**0.5, people.shape)
    shapes = white @ np.linalg.inv(variation.whitening) + variation.middle
    records, agreeing = np.zeros((150, 1), model.shape.record), []
    records["vector"][:, 0] = shapes[50:]
    for probe in shapes[:50]:
        found = model.shape.compare(probe, records, np.ones((150, 1), np.float32))
        for values in zip(*found.values(), strict=True):
            one = Comparison(dict(zip(found, map(Likeness, values), strict=True)), qualities())
            agreeing.append(calibration.agrees(calibration.weigh(one)))
    assert np.mean(agreeing) < 1 / 100


def test_a_shape_that_is_drawn_towards_the_mean_face_keeps_its_direction(model):
    variation = model.shape.variation
    own, other = np.random.default_rng(0).normal(0, 0.1, (2, 1, len(variation.middle)))
    drawn_in, enrolled = own / 2 + variation.middle, np.vstack([own, other]) + variation.middle
    to_own, to_other = variation.squared_chords(drawn_in, enrolled)
    assert to_own < 1e-6 and to_other > 1


def test_less_is_expected_of_a_noisy_shape_and_of_gradients_in_another_light(model):
    shape, gradients = (model.calibration.members[name] for name in ("shape", "gradients"))
    assert shape.expected(qualities(noise=0, frames=0)) < shape.expected(qualities())
    assert gradients.expected(qualities(light=0.6)) < gradients.expected(qualities())


@pytest.mark.parametrize("changes", [{}, {"light": 0.8}, {"noise": 0.5, "skin": 0.3}])
def test_whatever_a_visit_s_quality_a_stranger_is_no_likelier_to_be_lucky(model, changes):
    calibration, rng = model.calibration, np.random.default_rng(0)
    names = list(calibration.correlations)
    covariance = [[calibration.correlations[a][b] for b in names] for a in names]
    scores = []
    for lucks in rng.multivariate_normal(np.zeros(len(names)), covariance, 4000):
        likenesses = {
            name: Likeness(usual.mean + np.hypot(usual.spread, usual.drift) * luck)
            for name, usual, luck in zip(
                names, map(calibration.strangers.get, names), lucks, strict=True
            )
        }
        scores.append(calibration.weigh(Comparison(likenesses, qualities(**changes))).fused)
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.05)


def test_the_check_finds_look_alikes_and_weak_enrolments(recognizer, templates, enrolments):
    sound = examine(recognizer, recognizer.templates)
    assert not sound.weak and not sound.look_alikes
    recognizer.add("twin", templates["member-1"])
    one_view = replace(enrolments["member-2"], views=enrolments["member-2"].views[:1])
    recognizer.add("member-2", one_view)
    found = examine(recognizer, recognizer.templates)
    assert np.median(found.own) > 1
    assert set(found.look_alikes) == {frozenset(("member-1", "twin"))}
    assert list(found.weak) == ["member-2"] and "poses" in found.weak["member-2"]


@pytest.mark.parametrize("people", [1, 100_000])
def test_visits_that_share_a_chance_add_up_to_that_of_one(model, people):
    calibration, tail = model.calibration, model.calibration.tail

    def chance(visits):
        above = calibration.threshold(people, 1e-3, visits) - tail.start
        return visits * people * tail.rate * np.exp(-above / tail.scale)

    assert chance(30) == pytest.approx(chance(1)) and chance(1) < 1.001e-3


def test_the_check_takes_an_anchor_of_one_view_with_learned_looks(recognizer, enrolments):
    recognizer.add("member-1", replace(enrolments["member-1"], learned=4))
    assert len(examine(recognizer, ["member-1"]).own) == 5
