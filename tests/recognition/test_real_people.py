"""The shipped model and default settings, on real captures. benchmarks/ measures more widely."""

from dataclasses import replace
from itertools import islice, permutations

import pytest

from facelatch.capture.reader import list_captures, read_capture
from facelatch.face.face import mend
from facelatch.matching.visitor import Visitor
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation.probe import record, record_visits, sign
from facelatch_trainer.evaluation.trials import gallery_of, run_trial
from facelatch_trainer.subjects import DepthOnly, in_folder


class People:
    def __init__(self, model, subjects):
        self.signed = {one.name: sign(model, one) for one in subjects}
        self.visits = [probe for one in subjects for probe in record_visits(model, one)]
        self.enrolments = [record(model, "", one.name, one.enrolment()) for one in subjects]
        self.stills = [record(model, "", one.name, islice(one.enrolment(), 1)) for one in subjects]
        self.everyone = gallery_of(model, self.signed)
        self.alone = {name: gallery_of(model, {name: data}) for name, data in self.signed.items()}
        self.without = {
            name: gallery_of(model, {k: v for k, v in self.signed.items() if k != name})
            for name in self.signed
        }


@pytest.fixture(scope="module")
def infrared(model, shared_data):
    return People(model, in_folder(shared_data / "people"))


@pytest.fixture(scope="module")
def depth_only(model, shared_data):
    return People(model, [DepthOnly(one) for one in in_folder(shared_data / "people")])


def test_members_are_admitted(infrared):
    trials = [run_trial(probe, infrared.everyone) for probe in infrared.visits]
    assert len(trials) == 44 and sum(trial.admitted for trial in trials) >= 40
    assert not any(trial.mistaken for trial in trials)


def test_shape_alone_ranks_the_right_person_first(depth_only):
    assert sum(run_trial(p, depth_only.everyone).rank == 1 for p in depth_only.visits) >= 42


@pytest.mark.parametrize("kind", ["infrared", "depth_only"])
def test_no_stranger_is_matched_in_a_gallery_of_one_or_of_ten(request, kind):
    people = request.getfixturevalue(kind)
    for probe in people.visits + people.enrolments + people.stills:
        others = (gallery for name, gallery in people.alone.items() if name != probe.owner)
        for gallery in (people.without[probe.owner], *others):
            assert run_trial(probe, gallery).outcome != "match"


def test_no_fake_is_matched(infrared, shared_data):
    fakes = list_captures(shared_data / "people" / "fakes").values()
    outcomes = [infrared.everyone.identify(read_capture(path)).outcome for path in fakes]
    assert len(outcomes) == 33 and "match" not in outcomes


def test_a_picture_over_another_head_is_refused(model, infrared):
    views = {probe.owner: probe.face.measured for probe in infrared.enrolments}
    matches = 0
    for head, victim in permutations(views, 2):
        face = mend(replace(views[head], picture=views[victim].picture), model.reference)
        matches += (
            infrared.without[head].judge(Visitor.of(face, model.describer)).outcome == "match"
        )
    assert matches <= 1


@pytest.mark.parametrize("name", ["office", "bottles", "sheet-of-paper", "wall-d435.bag"])
def test_a_scene_with_nobody_has_no_face(recognizer, shared_data, name):
    capture = shared_data / "scenes" / "no-face" / name
    assert recognizer.identify(read_capture(capture)).outcome == "no_face"


def test_a_face_too_far_is_asked_closer_and_a_scan_is_a_face(recognizer, shared_data):
    scenes = shared_data / "scenes" / "face"
    assert "closer" in recognizer.identify(read_capture(scenes / "too-far")).reason
    assert recognizer.identify(read_capture(scenes / "scan.obj")).outcome == "unknown"


def test_beside_a_raised_hand_the_face_is_found_and_never_the_hand(model, shared_data):
    frames = read_capture(shared_data / "scenes" / "face" / "beside-a-raised-hand")
    sightings = [one for one in map(Recognizer(model).sight, frames) if one]
    assert len(sightings) >= 6
    assert all(one.faces == 1 and one.nose_px[0] > 350 for one in sightings)
