from dataclasses import replace

import numpy as np
import pytest

from facelatch.errors import FacelatchError
from facelatch.face.enrolment import MAX_VIEWS, Enrolment, PoorCapture
from facelatch.face.sighting import TOO_FAR
from facelatch.recognizer import Recognizer
from samples import sample, with_picture

ONE, TWO = sample("enroll/member-1"), sample("enroll/member-2")


def test_an_enrolment_is_small_and_survives_storage(enrolments):
    enrolment = enrolments["member-1"]
    stored = enrolment.to_bytes()
    assert len(enrolment.views) == MAX_VIEWS and len(stored) <= 250_000
    for before, after in zip(enrolment.views, Enrolment.from_bytes(stored).views, strict=True):
        assert after.kind == "infrared"
        assert np.abs(after.depth_mm - before.depth_mm).max() < 0.01
        assert np.abs(after.picture - before.picture.clip(-2.26, 2.26)).max() < 0.02


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda data: data[:-1], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: data[:7] + data[6:7] + data[8:], "damaged"),  # all of it learned
        (lambda data: data[:4] + b"\x09" + data[5:], "newer Facelatch"),
    ],
)
def test_a_damaged_or_newer_enrolment_is_refused(enrolments, spoil, said):
    with pytest.raises(FacelatchError, match=said):
        Enrolment.from_bytes(spoil(enrolments["member-1"].to_bytes()))


def rough(frame):
    noise = np.random.default_rng(0).normal(0, 2.5, (160, 283)).repeat(3, 0).repeat(3, 1)[:, :848]
    return replace(frame, depth=((frame.depth + noise) * (frame.depth > 0)).astype(np.uint16))


@pytest.mark.parametrize(
    ("frames", "said"),
    [
        (sample("visits/flat-photo"), "no face"),
        (ONE[:5] + TWO[5:], "more than one person"),
        (ONE[:1] * 10, "frozen"),
        (with_picture(ONE, np.zeros_like), "too dark"),
        ([rough(ONE[0])], "too noisy"),
    ],
)
def test_a_poor_capture_is_refused_with_the_reason(recognizer, frames, said):
    with pytest.raises(PoorCapture, match=said):
        recognizer.enrol(frames)


def test_a_face_is_known_under_its_name_whatever_the_picture(recognizer):
    again = recognizer.enrol(with_picture(sample("visits/member-1"), np.copy, kind="color"))
    assert recognizer.already_enrolled(again) == "member-1"
    assert recognizer.already_enrolled(again, besides="member-1") is None
    assert recognizer.already_enrolled(recognizer.enrol(sample("visits/stranger"))) is None


def test_added_views_of_another_kind_leave_both_kinds_working(recognizer, enrolments):
    in_colour = recognizer.enrol(with_picture(ONE, np.copy, kind="color"))
    joined = enrolments["member-1"].joined(in_colour)
    assert len(joined.views) == MAX_VIEWS
    recognizer.add("member-1", recognizer.make_template(joined))
    visit = sample("visits/member-1")
    for frames in (visit, with_picture(visit, np.copy, kind="color")):
        assert recognizer.identify(frames).person_id == "member-1"


def test_learned_looks_are_stored_as_such_and_give_way_to_an_added_session(enrolments):
    first, look = enrolments["member-1"], enrolments["member-2"].views[0]
    stored = Enrolment((*first.views[:3], look), learned=1).to_bytes()
    assert (first.to_bytes()[:8], stored[:8]) == (b"FLEN\1\0\5\0", b"FLEN\2\0\4\1")
    opened = Enrolment.from_bytes(stored)
    added = opened.joined(Enrolment(first.views[3:4]))
    assert added.views == (*opened.views[:3], first.views[3]) and not added.learned


def test_a_learned_look_lets_nobody_in_whom_the_first_enrolment_does_not_know(model, enrolments):
    door, visit = Recognizer(model), sample("visits/member-2")
    views = (*enrolments["member-1"].views[:1], *enrolments["member-2"].views[:4])
    door.add("member-1", Enrolment(views))
    assert door.identify(visit).outcome == "match"
    door.add("member-1", Enrolment(views, learned=4))
    assert door.identify(visit).outcome == "unknown"
    door.add("member-1", Enrolment(enrolments["member-1"].views, learned=2))
    assert door.identify(sample("visits/member-1")).outcome == "match"


def test_someone_behind_the_mark_is_asked_closer_until_they_come_or_for_a_while(
    recognizer, monkeypatch
):
    def asked(*blind_within_mm):
        """A camera that is blind further out has its mark further out."""
        session = recognizer.begin_enrolment()
        frames = (
            replace(one, nearest_mm=mm) for one, mm in zip(ONE, blind_within_mm, strict=False)
        )
        return [session.see(frame).hint == TOO_FAR for frame in frames]

    monkeypatch.setattr("facelatch.capture.camera.MARK_MM", 400)
    assert asked(0, 0, 420, 0) == [True, True, False, False]
    monkeypatch.setattr("facelatch.tracking.session._FRAMES_TO_COME_CLOSER", 3)
    assert asked(0, 0, 0, 0) == [True, True, False, False]
