import multiprocessing
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest

pytest.importorskip("pyrealsense2", exc_type=ImportError)

import pyrealsense2 as rs

from facelatch.capture import realsense
from facelatch.capture.camera import CameraError, LiveSettings
from facelatch.capture.frame import CaptureError, Frame, Lens, Picture
from facelatch.capture.framesets import new_context
from facelatch.capture.realsense import (
    PROFILES,
    RealSenseCamera,
)
from facelatch.capture.recording import read_recording
from software_camera import DOT, CameraRig, SoftwareCamera, wall

LENS = Lens(848, 480, 420.0, 421.0, 430.0, 235.0)
PATIENCE_S = 30


def scene(depth=600, unit_mm=1.0):
    """A wall with a nearer, brighter patch towards the top left."""
    depths = np.full((480, 848), depth, np.uint16)
    grey = np.full((480, 848), 60, np.uint8)
    depths[100:140, 200:260] = depth - 100
    grey[100:140, 200:260] = 200
    return Frame(depths, unit_mm, LENS, Picture(grey, "infrared"))


def one_frame(device, shown, **settings):
    with RealSenseCamera(LiveSettings(**settings), device.context) as camera, device:
        device.play([shown])
        return camera.read(PATIENCE_S)


def record(path, depths, **settings):
    device = SoftwareCamera(LENS)
    with RealSenseCamera(LiveSettings(**settings), device.context, record_to=path) as camera:
        for depth in depths:
            device.show(scene(depth))
            camera.read(PATIENCE_S)
    return path


@pytest.mark.parametrize("model", ["D415", "D435", "D435I", "D455"])
def test_each_model_streams_in_its_own_mode(model):
    frame = one_frame(SoftwareCamera(LENS, model), scene())
    profile = PROFILES[model[:4]]
    assert frame.depth.shape == (profile.height, profile.width)
    assert frame.picture.kind == profile.picture


def test_depth_comes_from_exposures_with_dots_and_the_picture_from_those_without():
    device = SoftwareCamera(LENS)
    with RealSenseCamera(LiveSettings(), device.context) as camera:
        for dots in [True, True, True, False, False]:  # it does not alternate regularly
            device.expose(scene(), dots=dots)
        frame = camera.read(PATIENCE_S)
    assert np.array_equal(frame.depth, scene().depth)
    assert np.array_equal(frame.picture.pixels, scene().picture.pixels)
    assert frame.lens == LENS


def test_an_old_picture_is_not_paired_with_new_depth():
    device = SoftwareCamera(LENS)
    with RealSenseCamera(LiveSettings(), device.context) as camera:
        for _ in range(3):
            device.show(scene(600))
        camera.read(PATIENCE_S)
        for _ in range(8):
            device.expose(scene(700), dots=True)
        with pytest.raises(CameraError, match="no usable frame"):
            camera.read(0.3)


def test_colour_arrives_grey_and_aligned_with_the_depth():
    frame = one_frame(SoftwareCamera(LENS), scene(), picture="color")
    assert frame.picture.kind == "color"
    assert frame.picture.pixels[120, 230] == 200 and frame.picture.pixels[300, 600] == 60
    assert frame.depth[120, 230] == 500


@pytest.mark.parametrize(
    ("rotation", "turn"),
    [(90, lambda x, y: (-y, x)), (180, lambda x, y: (-x, -y)), (270, lambda x, y: (y, -x))],
)
def test_a_camera_on_its_side_gives_upright_frames_with_true_geometry(rotation, turn):
    def ray_to_patch(frame):
        rows, columns = np.nonzero(frame.depth == 500)
        assert (frame.picture.pixels[rows, columns] == 200).all()
        lens = frame.lens
        return (columns.mean() - lens.cx) / lens.fx, (rows.mean() - lens.cy) / lens.fy

    frame = one_frame(SoftwareCamera(LENS), scene(), rotation=rotation)
    assert ray_to_patch(frame) == pytest.approx(turn(*ray_to_patch(scene())))


def test_the_unit_is_read_from_the_camera():
    assert one_frame(SoftwareCamera(LENS), scene(2400, unit_mm=0.25)).unit_mm == 0.25


def test_a_nonsensical_unit_is_refused():
    absurd = scene()
    object.__setattr__(absurd, "unit_mm", 1000.0)
    with pytest.raises(CaptureError, match="depth unit of 1000 mm"):
        one_frame(SoftwareCamera(LENS), absurd)


def test_a_slow_reader_gets_the_newest_frame_and_never_the_same_twice():
    device = SoftwareCamera(LENS)
    with RealSenseCamera(LiveSettings(), device.context) as camera:
        for depth in range(600, 630):
            device.show(scene(depth))
        assert camera.read(PATIENCE_S).depth.max() == 629
        with pytest.raises(CameraError, match="check its cable"):
            camera.read(0.2)


def test_infrared_needs_no_metadata():
    frame = one_frame(SoftwareCamera(LENS, metadata=False), scene())
    assert np.array_equal(frame.picture.pixels, scene().picture.pixels)


@pytest.mark.parametrize(
    ("device", "settings", "message"),
    [
        ({"model": "L515"}, {}, "L515 is not supported"),
        ({"usb": "2.1", "size": (640, 480)}, {}, "on USB 2.1: it needs a USB 3"),
        ({}, {"serial": "999"}, "serial to one of the connected cameras: 1234"),
    ],
)
def test_an_unsuitable_camera_is_refused_with_the_reason(device, settings, message):
    device = SoftwareCamera(LENS, **device)
    with pytest.raises(CameraError, match=message):
        RealSenseCamera(LiveSettings(**settings), device.context)


def test_no_camera_is_said_plainly():
    with pytest.raises(CameraError, match="no depth camera is connected"):
        RealSenseCamera(LiveSettings(), new_context())


def test_a_rig_is_unplugged_and_plugged_in_again(tmp_path):
    rig = CameraRig(tmp_path, LENS)
    with rig.open() as camera:
        assert np.array_equal(camera.read(PATIENCE_S).depth, wall(LENS).depth)
        rig.unplug()
        with pytest.raises(CameraError):
            for _ in range(5):
                camera.read(0.5)
    with pytest.raises(CameraError, match="no depth camera"):
        rig.open()
    rig.plug_in()
    rig.show([scene()])
    with multiprocessing.get_context("spawn").Pool(1) as child:
        assert np.median(child.apply(rig.snapshot).depth) == 600


@pytest.mark.parametrize("picture", ["infrared", "color"])
def test_a_recording_plays_back_every_frame_upright(tmp_path, capfd, picture):
    depths = list(range(600, 625))
    path = record(tmp_path / "vísit #1?.db3", depths, rotation=90, picture=picture)
    frames = list(read_recording(path))
    assert [frame.depth.max() for frame in frames] == depths
    assert np.array_equal(frames[0].depth, np.rot90(scene().depth, -1))
    assert {frame.picture.kind for frame in frames} == {picture}
    assert all(frame.picture.pixels.max() < DOT for frame in frames)
    assert capfd.readouterr() == ("", "")
    assert list(tmp_path.iterdir()) == [path]


def test_infrared_that_always_has_dots_is_left_out(tmp_path):
    device = SoftwareCamera(LENS)
    request = rs.config()
    request.enable_stream(rs.stream.depth)
    request.enable_stream(rs.stream.infrared)
    request.enable_record_to_file(str(tmp_path / "viewer.db3"))
    pipeline = rs.pipeline(device.context)
    pipeline.start(request)
    for _ in range(4):
        device.expose(scene(), dots=True)
    pipeline.stop()
    del pipeline, request
    frames = list(read_recording(tmp_path / "viewer.db3"))
    assert frames and all(frame.picture is None for frame in frames)


def test_a_reader_may_stop_early(tmp_path):
    frames = read_recording(record(tmp_path / "long.db3", range(600, 620)))
    assert next(frames).depth.max() == 600
    frames.close()


def test_a_real_d435_bag_reads_in_silence(shared_data, capfd):
    (frame,) = read_recording(shared_data / "scenes/no-face/wall-d435.bag")
    assert (frame.depth.shape, frame.unit_mm, frame.picture.kind) == ((480, 640), 1.0, "color")
    assert frame.depth.any() and frame.picture.pixels.any()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.db3", "a.bag"])
@pytest.mark.parametrize("content", [None, b"", b"not a recording\n" * 99])
def test_a_missing_or_damaged_recording_gets_one_line(tmp_path, capfd, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(CaptureError, match=name) as caught:
        list(read_recording(tmp_path / name))
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


def test_a_cut_off_recording_is_refused(tmp_path):
    path = record(tmp_path / "cut.db3", range(600, 606))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(CaptureError, match="damaged"):
        list(read_recording(path))


def test_a_recording_from_a_newer_version_is_refused(tmp_path):
    path = record(tmp_path / "new.db3", [600, 601])
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE facelatch SET version = 2")
    with pytest.raises(CaptureError, match="newer version"):
        list(read_recording(path))


def test_a_missing_sdk_names_the_extra(tmp_path, monkeypatch):
    (tmp_path / "a.bag").touch()
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    with pytest.raises(CaptureError, match=r"facelatch\[camera\]"):
        list(read_recording(tmp_path / "a.bag"))


def test_a_reset_goes_to_the_chosen_camera_alone(monkeypatch):
    reset = []
    monkeypatch.setattr(realsense, "GONE_S", 0)
    monkeypatch.setattr(
        rs.device,
        "hardware_reset",
        lambda it: reset.append(it.get_info(rs.camera_info.serial_number)),
    )
    first = SoftwareCamera(LENS, serial="1")
    second = SoftwareCamera(LENS, serial="2", context=first.context)
    monkeypatch.setattr(realsense, "new_context", lambda: second.context)
    realsense.reset_camera(LiveSettings(serial="2"))
    assert reset == ["2"]
