from dataclasses import replace

import numpy as np
import pytest

from facelatch.errors import FacelatchError
from facelatch.face.enrolment import MAX_VIEWS, Enrolment, PoorCapture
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
