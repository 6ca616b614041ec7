"""The real driver on the simulated D435, in lock step, with a still before it."""

from dataclasses import replace
from typing import get_args

import cv2
import numpy as np
import pytest

pytest.importorskip("pyrealsense2", exc_type=ImportError)

from facelatch.bench.d435 import STEREO_OPTIONS, Fault, LockStepCamera, SimulatedD435
from facelatch.bench.still import Still
from facelatch.capture.camera import LiveSettings, PictureUnavailable
from facelatch.capture.frame import Picture
from facelatch.capture.head import nearest_head
from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES

FRAME = next(read_capture(SAMPLES / "visits" / "member-1"))
HEAD = nearest_head(FRAME.depth, FRAME.unit_mm, FRAME.lens)
NOBODY = replace(FRAME, depth=FRAME.depth * 0)
ALTERNATING = [fault for fault in get_args(Fault) if fault != "no-alternation"]


@pytest.fixture
def scene():
    return Still(FRAME)


@pytest.fixture
def plug_in(scene):
    cameras = []

    def plug_in(*faults, settings=None, record_to=None, without=(), **device):
        stereo = {name: span for name, span in STEREO_OPTIONS.items() if name not in without}
        simulated = SimulatedD435(scene, FRAME.lens, faults=faults, stereo=stereo, **device)
        settings = LiveSettings(**settings or {})
        cameras.append(LockStepCamera(settings, simulated, record_to=record_to))
        return cameras[-1]

    yield plug_in
    for camera in cameras:
        camera.close()


def read(camera, count):
    return [camera.read() for _ in range(count)]


def is_plain(frame):
    """Whether the face is the still's own, whatever its brightness."""
    pixels = [each.picture.pixels[HEAD.face].ravel() for each in (frame, FRAME)]
    return np.corrcoef(pixels)[0, 1] > 0.98


def is_good(frame):
    face = frame.picture.pixels[HEAD.face]
    exposed = 45 <= np.median(face) <= 150 and (face >= 250).mean() < 0.05
    return exposed and is_plain(frame) and (frame.depth[HEAD.face] > 0).mean() > 0.95


@pytest.mark.parametrize("faults", [(), *zip(ALTERNATING), ALTERNATING], ids=str)
def test_depth_has_dots_and_the_picture_none_whatever_the_fault(plug_in, faults):
    camera = plug_in(*faults, seed=3)
    frames = read(camera, 25)
    assert all(frame.picture.kind == "infrared" and is_good(frame) for frame in frames)
    assert {frame.notice for frame in frames} == {None}
    assert camera.device.number < 120
    if len(faults) <= 1:
        assert bool(camera.projector.repairs) == ("lapsing-alternation" in faults)


def test_the_mode_is_the_chosen_one_or_the_best_on_offer(plug_in):
    camera = plug_in()
    assert (camera.read().unit_mm, camera.fps) == (0.25, 60)
    poor = plug_in(rates=[30], without={"depth_units", "gain", "laser_power", "visual_preset"})
    frame = read(poor, 5)[-1]
    assert (frame.unit_mm, poor.fps) == (1, 30) and is_good(frame)


@pytest.mark.parametrize(("light", "blur_px"), [(0.2, 0.3), (1, 1), (5, 0.6)])
def test_the_real_pattern_is_told_from_a_face(plug_in, scene, shared_data, light, blur_px):
    pattern = cv2.imread(str(shared_data / "d435" / "dot-pattern.png"), cv2.IMREAD_GRAYSCALE)
    scene.pattern = cv2.GaussianBlur(pattern[295:775, 110:958] / np.float32(255), (0, 0), blur_px)
    scene.light = light
    assert all(map(is_good, read(plug_in("no-metadata", "irregular-alternation"), 12)[4:]))
    assert plug_in("no-alternation").read().picture.kind == "color"


@pytest.mark.parametrize(("change", "delay"), [(1 / 30, 2), (30, 2), (4, 1), (1 / 4, 4), (4, 4)])
def test_exposure_settles_within_five_frames_and_stays(plug_in, scene, change, delay):
    scene.light = 3 / change**0.5
    camera = plug_in("stalled-exposure", delay=delay)
    read(camera, 8)
    scene.light *= change
    start = camera.device.number
    while not is_good(camera.read()):
        assert camera.device.number < start + 30
    assert camera.device.number - start <= (12 if delay <= 2 else 24)
    read(camera, 6)
    assert all(map(is_good, read(camera, 6)))
    assert len({setting.exposure_us for setting in list(camera.device.history)[-10:]}) == 1


@pytest.mark.parametrize(("light", "window"), [(0.3, 0), (1, 20_000), (15, 0), (30, 3000)])
@pytest.mark.parametrize("there_at_start", [False, True])
def test_a_face_is_found_and_exposed_against_any_ground(
    plug_in, scene, light, window, there_at_start
):
    scene.light, scene.window = light, window
    scene.frame = FRAME if there_at_start else NOBODY
    camera = plug_in()
    if not there_at_start:
        read(camera, 12)
    scene.frame = FRAME
    assert all(map(is_good, read(camera, 12)[6:]))


def test_an_empty_view_is_left_in_peace_even_with_no_dots_to_see(plug_in, scene):
    scene.frame, scene.window = NOBODY, 5000
    camera = plug_in()
    frames = read(camera, 60)
    assert {(frame.picture.kind, frame.notice) for frame in frames} == {("infrared", None)}
    assert len({setting.exposure_us for setting in list(camera.device.history)[-60:]}) == 1
    assert camera.device.number >= 2 * len(frames) - 1


def test_a_spotted_wall_is_not_taken_for_a_projector_that_stays_on(plug_in, scene):
    camera = plug_in()
    read(camera, 5)
    spots = Picture((40 + 200 * scene.pattern.clip(0, 1)).astype(np.uint8), "infrared")
    scene.frame, scene.light = replace(FRAME, depth=FRAME.depth * 0 + 3000, picture=spots), 20
    assert {frame.notice for frame in read(camera, 40)} == {None}
    scene.frame, scene.light = FRAME, 1
    assert is_good(read(camera, 8)[-1])


def test_with_no_lamp_the_face_keeps_its_depth(plug_in, scene):
    scene.light = 0.001
    camera = plug_in()
    frame = read(camera, 20)[-1]
    dotted = scene(replace(camera.device.history[-1], projector=True), 0).infrared[HEAD.face]
    assert (frame.depth[HEAD.face] > 0).mean() > 0.95 and (dotted >= 250).mean() < 0.45


def test_the_laser_is_strong_by_day_and_weaker_by_a_dim_lamp(plug_in, scene):
    camera, powers = plug_in(), []
    for scene.light in (10, 0.05):
        read(camera, 15)
        powers.append(camera.device.history[-1].laser_mw)
    assert powers[0] == 360 and powers[1] <= 120


@pytest.mark.parametrize("step_mm", [(3, 1), (-10, 0), (14, -14)])
def test_a_moving_head_s_picture_lies_on_its_depth(plug_in, scene, step_mm):
    camera = plug_in()
    read(camera, 5)
    step_px, still = np.multiply(step_mm, HEAD.px_per_mm), scene.at

    def jumping(time_s):
        """To and fro, so that only the exposures without dots are out of place."""
        away = not camera.device.history[-1].projector
        scene.speed_px_s = tuple(step_px * away)
        return still(1)

    scene.at = jumping
    picture, true = (each.picture.pixels[HEAD.face] for each in (read(camera, 3)[-1], FRAME))
    off_px = cv2.phaseCorrelate(picture.astype(float), true.astype(float))[0]
    assert np.hypot(*off_px) / HEAD.px_per_mm < 1
    assert np.corrcoef(picture.ravel(), true.ravel())[0, 1] > 0.97


@pytest.mark.parametrize("without", [(), {"emitter_on_off"}])
def test_a_camera_that_will_not_alternate_says_so_and_gives_colour(plug_in, scene, without):
    scene.window = 3000
    frame = read(plug_in("no-alternation", without=without), 6)[-1]
    assert frame.picture.kind == "color" and "does not alternate" in frame.notice
    assert 60 <= np.median(frame.picture.pixels[HEAD.face]) <= 170


def test_infrared_comes_back_once_the_camera_alternates_after_all(plug_in):
    camera = plug_in("no-alternation")
    assert camera.read().picture.kind == "color"
    camera.device.faults.clear()
    frame = read(camera, 25)[-1]
    assert (frame.picture.kind, frame.notice) == ("infrared", None) and is_good(frame)


@pytest.mark.parametrize("settings", [{"picture": "infrared"}, {"enrolled_in_infrared": True}, {}])
def test_a_door_that_needs_infrared_switches_the_projector_itself(plug_in, settings):
    camera = plug_in(settings=settings)
    if not settings:
        read(camera, 5)
    camera.device.faults |= {"no-alternation"}
    camera.projector.hold_on()
    frames = read(camera, 15)
    assert all(frame.picture.kind == "infrared" and is_good(frame) for frame in frames)
    assert "more slowly" in frames[-1].notice


def test_a_projector_that_obeys_nothing_is_named_and_not_the_cable(plug_in):
    deaf = {"without": {"emitter_on_off", "emitter_enabled"}}
    with pytest.raises(PictureUnavailable, match="does not alternate its projector"):
        plug_in(settings={"picture": "infrared"}, **deaf).read()
    assert plug_in(settings={"enrolled_in_infrared": True}, **deaf).read().picture.kind == "color"


def test_a_reader_that_is_often_busy_still_gets_good_frames(plug_in, scene):
    camera = plug_in("lapsing-alternation", "dropped-frames")
    for count in range(12):
        for _ in range(7):
            camera.device.expose()
        scene.light = 1 if count < 4 else 6
        frame = camera.read()
        assert is_good(frame) or count == 4


@pytest.mark.parametrize(
    ("faults", "kind"),
    [
        (["inverted-metadata", "early-alternation"], "infrared"),
        (["no-metadata", "dropped-frames"], "infrared"),
        (["no-alternation"], "color"),
    ],
)
def test_a_recording_is_read_by_its_pixels_too(plug_in, tmp_path, faults, kind):
    camera = plug_in(*faults, record_to=tmp_path / "visit.db3")
    read(camera, 8)
    camera.close()
    frames = list(read_capture(tmp_path / "visit.db3"))
    assert len(frames) >= 7 and {frame.picture.kind for frame in frames} == {kind}
    assert kind == "color" or all(map(is_plain, frames))
    assert [path.name for path in tmp_path.iterdir()] == ["visit.db3"]


@pytest.mark.parametrize("flaw", ["a count that starts again", "a clock that runs fast"])
def test_neither_the_camera_s_count_nor_its_clock_is_trusted_alone(plug_in, flaw):
    camera = plug_in()
    send = camera.device.device.send

    def flawed(images, number, time_s, *rest):
        changed = (number % 7, time_s) if "count" in flaw else (number, 5 * time_s)
        send(images, *changed, *rest)

    camera.device.device.send = flawed
    assert all(map(is_good, read(camera, 12))) and camera.device.number < 40
