"""The shipped model and default settings, on real captures. benchmarks/ measures more widely."""

from dataclasses import replace
from functools import partial
from itertools import combinations, islice, pairwise, permutations

import numpy as np
import pytest

from facelatch.capture.reader import list_captures, read_capture
from facelatch.face import picture
from facelatch.face.enrolment import PoorCapture
from facelatch.face.face import mend
from facelatch.matching.probe import Probe
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation import variations
from facelatch_trainer.evaluation.recording import enrol, record, record_visits, template_of
from facelatch_trainer.evaluation.trials import gallery_of, run_trial
from facelatch_trainer.subjects import DepthOnly, in_folder
from releases import RELEASES, unpack
from samples import depth_only as without_pictures

LEAST_ADMITTED = {"glasses": 10, "cap": 10, "beard": 10, "daylight": 10, "stereo": 10, "ceiling": 9}


def frames_in(enrolment):
    return sum(view.weight.sum() for view in enrolment.views)


class Gallery:
    def __init__(self, model, templates):
        self.everyone = gallery_of(model, templates)
        self.alone = {name: gallery_of(model, {name: data}) for name, data in templates.items()}

    def admits(self, recordings):
        trials = [run_trial(one, self.everyone, whole=False) for one in recordings]
        assert not any(trial.mistaken for trial in trials)
        return sum(trial.admitted for trial in trials)

    def lets_in_a_stranger(self, recordings):
        """Among everyone else, or with any one of them enrolled alone."""
        return any(
            run_trial(one, gallery, besides=one.owner).mistaken
            for one in recordings
            for gallery in (self.everyone, *self.alone.values())
        )


class People(Gallery):
    def __init__(self, model, subjects):
        super().__init__(model, {one.name: enrol(model, one) for one in subjects})
        self.visits = [visit for one in subjects for visit in record_visits(model, one)]
        self.stills = [record(model, "", one.name, islice(one.enrolment(), 1)) for one in subjects]


@pytest.fixture(scope="module")
def subjects(shared_data):
    return in_folder(shared_data / "people")


@pytest.fixture(scope="module")
def networks(with_networks, subjects):
    return People(with_networks, subjects)


@pytest.fixture(scope="module")
def infrared(model, subjects):
    return People(model, subjects)


@pytest.fixture(scope="module")
def depth_only(model, subjects):
    return People(model, [DepthOnly(one) for one in subjects])


@pytest.fixture(scope="module")
def everyday(with_networks, shared_data):
    def recorded(day):
        captures = list_captures(shared_data / "everyday" / day).items()
        return [record(with_networks, "", name[:3], read_capture(path)) for name, path in captures]

    return {day: recorded(day) for day in LEAST_ADMITTED}


@pytest.mark.parametrize(
    ("kind", "least"), [("networks", 43), ("infrared", 40), ("depth_only", 35)]
)
def test_members_are_admitted_and_no_stranger_is(request, kind, least):
    people = request.getfixturevalue(kind)
    assert len(people.visits) == 44 and people.admits(people.visits) >= least
    assert not people.lets_in_a_stranger(people.visits + people.stills)


@pytest.mark.parametrize(("day", "least"), LEAST_ADMITTED.items())
def test_on_another_day_members_are_admitted_and_no_stranger_is(networks, everyday, day, least):
    assert len(everyday[day]) == 11 and networks.admits(everyday[day]) >= least
    assert not networks.lets_in_a_stranger(everyday[day])


@pytest.mark.parametrize(("day", "least"), [("backlit", 9), ("daylight", 7), ("ceiling", 7)])
def test_in_poor_light_members_are_admitted_without_the_networks(
    model, infrared, shared_data, day, least
):
    captures = list_captures(shared_data / "everyday" / day).items()
    visits = [record(model, "", name[:3], read_capture(path)) for name, path in captures]
    assert infrared.admits(visits) >= least and not infrared.lets_in_a_stranger(visits)


def test_people_enrol_in_glasses_and_the_same_pair_makes_no_two_alike(
    with_networks, networks, everyday, shared_data
):
    captures = list_captures(shared_data / "everyday" / "enroll-in-glasses").items()
    templates = {name: template_of(with_networks, read_capture(path)) for name, path in captures}
    assert all(isinstance(one, bytes) for one in templates.values())
    gallery = Gallery(with_networks, templates)
    assert gallery.admits(everyday["glasses"]) == 11 and gallery.admits(networks.visits) >= 38
    assert not gallery.lets_in_a_stranger(everyday["glasses"])


@pytest.mark.parametrize("number", [10, 13, 14])
def test_heavy_glasses_are_taken_for_neither_dots_nor_another_head(
    with_networks, networks, subjects, number
):
    heavy = variations.glasses(np.random.default_rng([2, number]))
    wearing = partial(variations.varied, change=heavy, finder=with_networks.finder)
    said = [
        networks.everyone.identify(wearing(next(iter(one.visits().values())))) for one in subjects
    ]
    assert all(one.outcome != "spoof" and one.reason != picture.DOTTED for one in said)


def test_everyone_enrols_in_heavy_glasses(model, subjects):
    heavy = variations.glasses(np.random.default_rng(0))
    for one in subjects:
        assert (
            Recognizer(model).enrol(variations.varied(one.enrolment(), heavy, model.finder)).views
        )


@pytest.mark.parametrize("camera", [list, without_pictures])
def test_someone_who_begins_turned_enrols_and_two_people_never_do(
    recognizer, subjects, shared_data, camera
):
    for path in list_captures(shared_data / "everyday" / "enroll-turned-first").values():
        assert len(recognizer.enrol(camera(read_capture(path))).views) == 5
    for one, other in pairwise(list(one.enrolment()) for one in subjects[:2] + subjects[2::2]):
        try:
            enrolment = recognizer.enrol(camera(one[:10] + other[10:]))
        except PoorCapture as refusal:
            assert "more than one person" in str(refusal)
        else:  # depth alone may be unsure, and leaves the other's frames out
            alone = recognizer.enrol(camera(one[:10]))
            assert camera is without_pictures and frames_in(enrolment) <= 1.05 * frames_in(alone)


@pytest.mark.parametrize("camera", [list, without_pictures])
def test_whoever_takes_a_visitor_s_place_at_the_last_moment_adds_no_view(model, subjects, camera):
    visits = [list(camera(next(iter(one.visits().values())))) for one in subjects[3:8]]
    for first, second in combinations(visits, 2):
        track = model.track()
        for frame in (*first[:3], *second[:2]):
            track.see(frame)
        track.settle()
        assert 0 < len(track.views) <= 3


@pytest.mark.parametrize("camera", [list, without_pictures])
@pytest.mark.parametrize("networks_too", [False, True])
def test_someone_who_turns_far_is_one_person(request, shared_data, camera, networks_too):
    recognizer = Recognizer(request.getfixturevalue("with_networks" if networks_too else "model"))
    [path] = list_captures(shared_data / "everyday" / "enroll-turned-far").values()
    assert len(recognizer.enrol(camera(read_capture(path))).views) == 5


@pytest.mark.parametrize(
    ("day", "cause", "compared"),
    [("mask", "covered", 2), ("dots", "dots", 0), ("glare", "burnt out", 0)],
)
def test_a_member_who_cannot_be_read_is_told_why_and_seldom_spends_a_try(
    networks, shared_data, day, cause, compared
):
    """A mask that is in doubt may be a flat nose under glasses, so that face is still compared."""
    captures = list_captures(shared_data / "everyday" / day).values()
    verdicts = [networks.everyone.identify(read_capture(path)) for path in captures]
    assert all(one.outcome == "retry" and cause in one.reason for one in verdicts)
    assert sum(one.path is not None for one in verdicts) <= compared


@pytest.mark.parametrize("kind", ["model", "with_networks"])
def test_members_before_another_simulator_s_d435_are_admitted_in_any_light(
    request, shared_data, kind
):
    recognizer, folder = Recognizer(request.getfixturevalue(kind)), shared_data / "d435"
    for name, path in list_captures(folder / "enroll").items():
        recognizer.add(name, recognizer.enrol(read_capture(path)))
    visits = list_captures(folder / "visits")
    said = [recognizer.identify(read_capture(path)).person_id for path in visits.values()]
    assert said == [name[:2] for name in visits] and len(said) == 9


def test_no_fake_is_matched(networks, shared_data):
    fakes = list_captures(shared_data / "people" / "fakes").values()
    outcomes = [networks.everyone.identify(read_capture(path)).outcome for path in fakes]
    assert len(outcomes) == 33 and "match" not in outcomes


def test_a_picture_over_another_head_passes_for_neither(model, networks):
    views = {visit.owner: visit.face.measured for visit in networks.visits}
    for head, victim in permutations(views, 2):
        probe = Probe.of(mend(replace(views[head], picture=views[victim].picture), model.reference))
        for besides in (None, head):
            assert networks.everyone.judge(probe, besides).outcome != "match"


@pytest.mark.parametrize("camera", [list, without_pictures])
def test_a_round_face_under_a_fringe_is_found_in_every_frame(recognizer, shared_data, camera):
    frames = camera(read_capture(shared_data / "scenes" / "face" / "round-with-fringe"))
    assert [recognizer.sight(frame).problem for frame in frames] == [None] * 3


def test_yunet_finds_a_face_that_the_proposer_misplaces(with_networks, subjects):
    finder, frame = with_networks.finder, next(iter(subjects[0].enrolment()))
    locator = finder.proposer.locator
    astray = replace(locator, layers=(*locator.layers[:-1], locator.layers[-1] * 0))
    astray.layers[-1][-1] = 6, 6, 0, 0, 3, 0
    misled = replace(finder, proposer=replace(finder.proposer, locator=astray))
    assert not replace(misled, landmarks=None).find(frame).faces
    assert misled.find(frame).faces[0].pose.apart_mm(finder.find(frame).faces[0].pose) < 3


@pytest.mark.parametrize("name", ["office", "bottles", "sheet-of-paper", "wall-d435.bag"])
def test_a_scene_with_nobody_has_no_face(with_networks, shared_data, name):
    capture = shared_data / "scenes" / "no-face" / name
    assert Recognizer(with_networks).identify(read_capture(capture)).outcome == "no_face"


def test_a_face_too_far_is_asked_closer_and_a_scan_is_a_face(recognizer, shared_data):
    scenes = shared_data / "scenes" / "face"
    assert "closer" in recognizer.identify(read_capture(scenes / "too-far")).reason
    assert recognizer.identify(read_capture(scenes / "scan.obj")).reason == picture.MISSING


def test_beside_a_raised_hand_the_face_is_found_and_never_the_hand(model, shared_data):
    frames = read_capture(shared_data / "scenes" / "face" / "beside-a-raised-hand")
    sightings = [one for one in map(Recognizer(model).sight, frames) if one]
    assert len(sightings) >= 6
    assert all(one.faces == 1 and one.nose_px[0] > 350 for one in sightings)


@pytest.mark.parametrize("release", RELEASES)
def test_an_earlier_model_finds_real_strangers_no_liker_than_it_expects(
    tmp_path, subjects, release
):
    model = Model.load(unpack(RELEASES[release], tmp_path / "release", "models") / "models")
    door, usual = Recognizer(model), model.calibration.strangers["distance"]
    made = [door.enrol(subject.enrolment()) for subject in subjects[:6]]
    people = [(door.as_probe(one), model.unpack(door.make_template(one))) for one in made]
    likenesses = [
        door.scorer.compare(probe, template).likenesses["distance"]
        for (probe, _), (_, template) in permutations(people, 2)
    ]
    assert np.mean(list(map(usual.deviations, likenesses))) < 0.4
