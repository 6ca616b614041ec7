"""Whom a door takes for the person that it has just admitted, and the scan after a code."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from facelatch.daemon import guided
from facelatch.daemon.look_taker import LookTaker
from facelatch.daemon.visit_detector import VisitDetector
from facelatch.face.enrolment import Enrolment, PoorCapture
from facelatch.matching.verdict import Verdict
from facelatch.recognizer import Recognizer
from live_frames import endless
from sample_looks import frames, model

FRAME_S = 0.2
CARD = "card", 0


@cache
def recognizer():
    """It knows member-2."""
    made = Recognizer(model())
    made.add("member-2", made.enrol(frames("member-2", "enroll")))
    return made


def side_by_side(left, right):
    def halves(one, other):
        middle = one.shape[1] // 2
        return np.hstack([one[:, 110 : middle + 110], other[:, middle - 110 : -110]])

    for a, b in zip(frames(left), frames(right), strict=True):
        picture = replace(a.picture, pixels=halves(a.picture.pixels, b.picture.pixels))
        yield replace(a, depth=halves(a.depth, b.depth), picture=picture)


def scene(who):
    if who is None:
        first = frames("member-1")[0]
        return itertools.repeat(replace(first, depth=np.full_like(first.depth, 2500)))
    return endless(list(side_by_side(*who)) if isinstance(who, tuple) else frames(who))


def play(*steps, holder="member-1", wanted=True):
    """Each step is who stands there, and for how long. Returns the looks and the verdicts."""
    taker, now_s, looks, verdicts = LookTaker(VisitDetector(recognizer(), 1000)), 0.0, [], []
    for who, seconds in (*steps, (None, 7)):
        if who == "card":
            taker.mark("offer", holder, now_s)
            if wanted:
                taker.want("offer")
        for frame in itertools.islice(scene(who), round(seconds / FRAME_S)) if seconds else ():
            now_s += FRAME_S
            looks += taker.due(now_s)
            verdicts.append(taker.see(frame, now_s))
    return looks, [each.person_id for each in verdicts if isinstance(each, Verdict)]


def shows(look, name):
    check = Recognizer(model())
    check.add(name, check.enrol(frames(name, "enroll")))
    return check.same_person(Enrolment.from_bytes(look.enrolment), name)


def test_a_look_is_of_whoever_showed_the_card_and_the_next_member_is_still_admitted():
    [look], verdicts = play(("member-1", 1), CARD, ("member-1", 1), (None, 5), ("member-2", 1))
    assert shows(look, "member-1") and not shows(look, "member-3")
    assert verdicts == [None, "member-2"]


def test_views_are_gathered_after_a_quick_match_and_none_leave_unasked():
    steps = ("member-2", 0.8), CARD, ("member-2", 1)
    [look], _ = play(*steps, holder="member-2")
    assert shows(look, "member-2")
    assert play(*steps, holder="member-2", wanted=False)[0] == []


@pytest.mark.parametrize(
    "steps",
    [
        [(("member-1", "stranger"), 1.2), CARD],
        [("member-1", 1.4), CARD, (None, 2), ("stranger", 1.2)],
        [("member-1", 1.4), CARD, ("stranger", 1.6)],
        [("member-1", 1.2), (None, 1.4), ("stranger", 1.2), CARD],
        [("member-2", 1.4), CARD],
    ],
    ids=["companion", "tailgater", "at their heels", "holder went first", "someone enrolled"],
)
def test_with_anyone_else_about_no_face_is_taken(steps):
    [look], _ = play(*steps)
    assert (look.enrolment, look.company) == (None, True)


@pytest.mark.parametrize(
    "steps",
    [[CARD, (None, 0.6), ("stranger", 1.6)], [("flat-photo", 1.4), CARD], [CARD]],
    ids=["only a follower is seen", "a picture", "nobody"],
)
def test_without_the_holder_in_view_no_face_is_taken(steps):
    [look], _ = play(*steps)
    assert look.enrolment is None


def scanned(stream):
    told, timed = [], zip(stream, itertools.count(0, FRAME_S))
    return guided.scan_unattended(recognizer(), timed, told.append), told


def test_a_scan_is_guided_pose_by_pose():
    held = (
        each
        for frame in frames("member-1", "enroll")
        for each in itertools.islice(endless([frame]), 4)
    )
    at_the_keypad = itertools.islice(endless(frames("member-1", "enroll")[-1:]), 7)
    enrolment, told = scanned(itertools.chain(at_the_keypad, held))
    steps = [each.fraction for each in told]
    assert steps == sorted(steps) and len({*steps}) >= 4 and len(enrolment.views) == 5


@pytest.mark.parametrize(
    ("who", "why"),
    [(("member-1", "stranger"), "someone else"), ("stranger", "nobody turned"), (None, "nobody")],
)
def test_a_scan_takes_no_bystander_and_gives_the_camera_back(who, why):
    with pytest.raises(PoorCapture, match=why):
        scanned(itertools.chain(itertools.islice(scene(who), 12), scene(None)))
