"""What people and things before the camera come to, with the real recogniser and visit detector."""

from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import pytest

from facelatch.capture.reader import read_capture
from facelatch.config import Config
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.template_loader import TemplateLoader
from facelatch.daemon.visit_detector import Hint, VisitDetector
from facelatch.demo import SAMPLES
from live_frames import endless

FRAME_S = 0.2


def frames(name):
    return list(read_capture(SAMPLES / "visits" / name))


@pytest.fixture
def loader(members):
    with closing(GalleryClient(members, Config())) as client:
        loader = TemplateLoader(client)
        loader.refresh()
        yield loader


def watch(loader, *stretches):
    """The hints and verdicts of a scene given as (seconds, frames)."""
    detector = VisitDetector(loader.recognizer, start_within_mm=1000)
    scene = (f for seconds, shown in stretches for f in islice(shown, round(seconds / FRAME_S)))
    told = [detector.see(frame, number * FRAME_S) for number, frame in enumerate(scene)]
    hints = [each.problem for each in told if isinstance(each, Hint)]
    return hints, [each for each in told if each and not isinstance(each, Hint)]


def around_the_nose(loader, frame):
    """Each pixel's place in millimetres from the nose, and the nose's depth."""
    (x_px, y_px), lens = loader.recognizer.sight(frame).nose_px, frame.lens
    z_mm = float(frame.depth[y_px, x_px])
    rows, columns = np.indices(frame.depth.shape)
    return (columns - x_px) * z_mm / lens.fx, (rows - y_px) * z_mm / lens.fy, z_mm


def test_a_stranger_gets_no_name_however_few_are_enrolled(loader):
    """CompreFace 1220, frigate 24404 and double-take 322."""
    for leaving in [*loader.recognizer.templates, None]:
        _, [verdict] = watch(loader, (8, endless(frames("stranger"))))
        assert (verdict.outcome, verdict.person_id) == ("unknown", None)
        if leaving:
            loader.recognizer.remove(leaving)


def test_a_photo_starts_no_visit(loader):
    """howdy 822."""
    assert watch(loader, (3, endless(frames("flat-photo")))) == ([], [])


def test_a_camera_stuck_on_a_member_s_face_admits_nobody(loader):
    _, [verdict] = watch(loader, (10, cycle(frames("member-1")[:1])))
    assert verdict.outcome == "spoof"


def test_a_member_with_a_covered_mouth_is_asked_to_uncover_and_is_then_let_in(loader):
    """RealSenseID 46."""

    def masked(frame):
        x_mm, y_mm, z_mm = around_the_nose(loader, frame)
        cover = (abs(x_mm) < 65) & (y_mm > 15) & (y_mm < 85)
        return replace(frame, depth=np.where(cover, z_mm - 30, frame.depth).astype(np.uint16))

    bare = frames("member-2")
    covered = [masked(frame) for frame in bare]
    _, [verdict] = watch(loader, (10, endless(covered)))
    assert verdict.outcome == "retry"
    hints, [verdict] = watch(loader, (6.2, endless(covered)), (3, endless(bare)))
    assert "covered" in hints[0] and verdict.outcome == "match"


def test_someone_too_close_to_measure_is_asked_to_step_back(loader):
    """librealsense 9241."""
    there = frames("member-1")
    nearest_mm = around_the_nose(loader, there[0])[2] + 35
    depth = np.where(there[0].depth, there[0].depth, 2500)  # a wall behind
    nearer = replace(there[0], depth=depth * (depth > nearest_mm), unit_mm=450 / nearest_mm)
    hints, [verdict] = watch(loader, (2, endless([nearer])), (3, endless(there)))
    assert "step back" in hints[0] and verdict.outcome == "match"
