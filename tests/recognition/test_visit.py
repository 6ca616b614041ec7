"""From frames to a verdict, on the simulated samples."""

from dataclasses import replace
from functools import partial
from itertools import islice

import cv2
import numpy as np
import pytest

from facelatch.channels.network import NetworkChannel
from facelatch.daemon.visit_detector import Hint, VisitDetector
from facelatch.face import picture
from facelatch.face.fuse import fuse
from facelatch.matching.calibration import LOOKS_AT
from facelatch.matching.verdict import Verdict
from facelatch.recognizer import Recognizer
from facelatch.tracking.visit import Visit, prevailing
from live_frames import endless
from samples import depth_only, moved_aside, sample, with_picture

MEMBER, OTHER, STRANGER = (
    sample(f"visits/{name}") for name in ("member-1", "member-2", "stranger")
)
AS_ENROLLED = sample("enroll/member-1")


@pytest.mark.parametrize("name", ["member-1", "member-2", "member-3"])
def test_a_member_is_matched_and_is_unknown_once_removed(recognizer, name):
    assert recognizer.identify(sample(f"visits/{name}")).person_id == name
    recognizer.remove(name)
    verdict = recognizer.identify(sample(f"visits/{name}"))
    assert (verdict.outcome, verdict.person_id) == ("unknown", None)


@pytest.mark.parametrize("columns", [-290, 310])
def test_a_face_is_found_anywhere_in_the_frame(recognizer, columns):
    assert recognizer.identify(moved_aside(f, columns) for f in MEMBER).person_id == "member-1"


def test_the_depth_unit_and_the_exposure_do_not_matter(recognizer):
    finer = [replace(frame, depth=frame.depth * 8, unit_mm=0.125) for frame in MEMBER]
    brighter = with_picture(finer, lambda pixels: pixels.astype(np.uint16) * 40)
    usual = recognizer.identify(MEMBER)
    assert recognizer.identify(brighter).score == pytest.approx(usual.score, abs=0.01)


def test_a_depth_only_enrolment_is_matched_on_shape(model):
    recognizer = Recognizer(model)
    recognizer.add(
        "one", recognizer.make_template(recognizer.enrol(depth_only(sample("enroll/member-1"))))
    )
    assert recognizer.identify(MEMBER).reason == "the shape agrees"
    assert recognizer.identify(STRANGER).outcome == "unknown"


def dotted(pixels):
    dots = np.zeros(pixels.shape, np.float32)
    dots[::8, ::8] = 14
    return (pixels * (1 + cv2.GaussianBlur(dots, (0, 0), 1.3))).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (depth_only, picture.MISSING),
        (partial(with_picture, change=lambda pixels: pixels // 20), picture.DARK),
        (partial(with_picture, change=lambda p: cv2.multiply(p, 4)), picture.BURNT_OUT),
        (partial(with_picture, change=dotted), picture.DOTTED),
    ],
    ids=["missing", "dark", "burnt out", "dotted"],
)
def test_an_unusable_picture_is_a_retry_with_its_cause_that_tells_nobody_anything(
    recognizer, frames, cause
):
    """With no path it is no failed visit, so it must have been no chance either."""
    for visitor in (MEMBER, STRANGER):
        verdict = recognizer.identify(frames(visitor))
        assert (verdict.outcome, verdict.reason) == ("retry", cause)
        assert (verdict.path, verdict.score, verdict.candidates) == (None, None, ())


def test_a_picture_of_another_kind_is_compared_too(recognizer):
    def in_colour(visit):
        return with_picture(visit, lambda p: np.uint8(255 * (p / 255) ** 0.45), kind="color")

    verdict = recognizer.identify(in_colour(MEMBER))
    assert (verdict.outcome, verdict.reason) == ("match", "shape and picture agree")
    assert recognizer.identify(in_colour(STRANGER)).outcome == "unknown"


def test_without_a_picture_a_stranger_spends_a_try_if_a_candidate_could_pass_so(recognizer):
    recognizer.remove("member-2", "member-3")
    recognizer.add("no picture", recognizer.enrol(depth_only(sample("enroll/member-3"))))
    assert recognizer.identify(depth_only(STRANGER)).path is not None


def test_a_visit_goes_on_past_unusable_pictures(recognizer):
    detector = VisitDetector(recognizer, start_within_mm=1000)
    stream = endless(MEMBER)
    frames = with_picture(islice(stream, 40), np.zeros_like) + list(islice(stream, 40))
    told = list(filter(None, (detector.see(frame, n / 30) for n, frame in enumerate(frames))))
    assert told[0] == Hint(picture.DARK) and [one.person_id for one in told[1:]] == ["member-1"]


def test_the_network_compares_infrared_with_colour(with_networks, enrolments):
    recognizer = Recognizer(with_networks)
    recognizer.add("member-1", enrolments["member-1"])
    member, stranger = (
        recognizer.identify(with_picture(one, lambda p: np.uint8(255 * (p / 255) ** 0.6), "color"))
        for one in (MEMBER, STRANGER)
    )
    assert (member.outcome, stranger.outcome) == ("match", "unknown")


def test_a_verdict_says_how_well_the_visitor_was_seen(recognizer):
    seen = recognizer.identify(MEMBER).conditions
    assert (seen.distance_mm, seen.turn_deg) == pytest.approx((520, 13), rel=0.3)
    assert 0.2 < seen.brightness < 0.7 and 0.1 < seen.noise_mm < 0.6 and seen.frames == LOOKS_AT[0]
    assert recognizer.identify(sample("visits/flat-photo")).conditions is None


def test_whoever_has_walked_up_is_seen_as_near_and_by_the_near_frames(model):
    track = model.track()
    track.see(MEMBER[0])
    near = replace(track.views[0], distance_mm=430)
    far = replace(near, distance_mm=860, depth_mm=near.depth_mm + 1, weight=near.weight / 8)
    view = fuse([far] * 6 + [near] * 2, model.reference.depth_mm)
    assert view.distance_mm < 450
    assert np.median((view.depth_mm - near.depth_mm)[near.seen]) < 0.1


def test_the_right_shape_under_noise_for_a_picture_is_no_match(recognizer):
    rng = np.random.default_rng(0)
    snow = with_picture(MEMBER, lambda pixels: rng.integers(30, 200, pixels.shape, np.uint8))
    assert recognizer.identify(snow).outcome != "match"


def test_two_people_who_are_equally_alike_are_neither_matched(recognizer, templates):
    recognizer.add("twin", templates["member-1"])
    verdict = recognizer.identify(MEMBER)
    assert verdict.outcome == "unknown" and "equally alike" in verdict.reason


def test_a_frozen_frame_is_a_spoof_and_a_doubled_one_is_not(recognizer):
    assert recognizer.identify(MEMBER[:1] * 6).outcome == "spoof"
    assert recognizer.identify(MEMBER[:1] + MEMBER).outcome == "match"


def test_frames_of_two_heads_are_never_fused(model):
    track = model.track()
    for frame in (MEMBER[0], MEMBER[1], OTHER[0], MEMBER[2], STRANGER[0], MEMBER[3]):
        track.see(frame)
    assert (len(track.views), track.strays) == (4, 2)


def test_of_two_faces_the_nearer_is_judged_and_both_are_counted(recognizer):
    def together(near, far):
        behind = moved_aside(far, 240)
        depth = np.where(near.depth, near.depth, behind.depth + 60 * (behind.depth > 0))
        pixels = np.where(near.depth, near.picture.pixels, behind.picture.pixels)
        return replace(
            near, depth=depth.astype(np.uint16), picture=replace(near.picture, pixels=pixels)
        )

    verdict = recognizer.identify(map(together, STRANGER, MEMBER))
    assert (verdict.outcome, verdict.faces) == ("unknown", 2)
    assert recognizer.identify(map(together, MEMBER, STRANGER)).person_id == "member-1"


def test_a_mask_over_nose_and_mouth_is_asked_to_retry(recognizer):
    def masked(frame):
        column, row = recognizer.sight(frame).nose_px
        z = float(frame.depth[row, column])
        y, x = (np.indices(frame.depth.shape) - [[[row]], [[column]]]) * z / frame.lens.fx
        cloth = z - 3 + x**2 / 130 + y**2 / 500
        over = (abs(x) < 65) & (y > -12) & (y < 85) & (frame.depth > cloth)
        return replace(frame, depth=np.where(over, cloth, frame.depth).astype(np.uint16))

    verdict = recognizer.identify(map(masked, MEMBER))
    assert verdict.outcome == "retry" and "covered" in verdict.reason


@pytest.mark.parametrize(("outcome", "frames"), [("unknown", 30), ("retry", 60), ("match", 3)])
def test_a_visit_has_few_looks_and_the_last_is_for_whoever_was_cued(model, outcome, frames):
    looks, verdict = [], Verdict(outcome, "come closer", path="src")
    visit = Visit(model.track(), model.reference, lambda probe: looks.append(probe) or verdict)
    assert visit.play(islice(endless(STRANGER), 100)).conditions.frames == frames
    assert len(looks) == LOOKS_AT.index(frames) + 1
    assert visit.cue == ("come closer" if outcome == "retry" else None)


def test_a_try_is_not_taken_back_by_covering_up():
    refused, retry = Verdict("unknown", "", path="elm"), Verdict("retry", "")
    assert prevailing(refused, retry) is refused
    assert prevailing(retry, refused) is refused


def test_the_next_in_a_queue_who_steps_into_the_same_place_gets_a_visit(recognizer):
    detector = VisitDetector(recognizer, start_within_mm=1000)
    queue = [frame for one in (MEMBER, STRANGER, OTHER) for frame in islice(endless(one), 45)]
    verdicts = filter(None, (detector.see(frame, n / 30) for n, frame in enumerate(queue)))
    assert [one.person_id or one.outcome for one in verdicts] == ["member-1", "unknown", "member-2"]


def test_with_the_networks_members_pass_and_the_stranger_stays_out(with_networks, enrolments):
    recognizer = Recognizer(with_networks)
    for name, enrolment in enrolments.items():
        recognizer.add(name, recognizer.make_template(enrolment))
        assert recognizer.identify(sample(f"visits/{name}")).person_id == name
        assert recognizer.identify(STRANGER).outcome == "unknown"


def test_the_network_is_asked_only_when_the_quick_channels_are_unsure(
    with_networks, enrolments, monkeypatch
):
    sure, unsure = Recognizer(with_networks), Recognizer(with_networks, stranger_chance=1e-9)
    for recognizer in (sure, unsure):
        recognizer.add("member-1", recognizer.make_template(enrolments["member-1"]))
    asked, embed = [], NetworkChannel.embed
    monkeypatch.setattr(NetworkChannel, "embed", lambda *given: asked.append(1) or embed(*given))
    assert sure.identify(AS_ENROLLED[:6]).outcome == "match" and not asked
    unsure.identify(with_picture(AS_ENROLLED[:3], lambda pixels: np.roll(pixels, 8, axis=0)))
    assert asked == [1]
