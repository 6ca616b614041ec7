"""A RealSense made of the SDK's software device, so that the real camera code runs without one.

In one process:

    with SoftwareCamera(frames[0].lens) as device:
        camera = RealSenseCamera(LiveSettings(), device.context)
        device.play(frames)

Across processes, `CameraRig` is the test's hand on a camera that a spawned child opens.
"""

import itertools
import pickle
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pyrealsense2", exc_type=ImportError)

import pyrealsense2 as rs

from facelatch.capture.camera import FPS, LiveSettings
from facelatch.capture.frame import Frame, Lens
from facelatch.capture.framesets import new_context
from facelatch.capture.realsense import PROFILES, RealSenseCamera
from facelatch.daemon.visit_detector import GONE_S
from live_frames import endless
from waiting import eventually

PERIOD_MS = 1000 / FPS
DOT = 255


def wall(lens, distance_mm=2500):
    """An empty scene."""
    return Frame(np.full((lens.height, lens.width), distance_mm, np.uint16), 1.0, lens)


class SoftwareCamera:
    """Shows frames taken through `lens`, centred in the image size of the camera `model`."""

    def __init__(
        self,
        lens,
        model="D435",
        *,
        serial="1234",
        usb="3.2",
        size=None,
        metadata=True,
        context=None,
    ):
        profile = PROFILES.get(model, PROFILES["D435"])
        self._width, self._height = size or (profile.width, profile.height)
        self._left = (self._width - lens.width) // 2
        self._top = (self._height - lens.height) // 2
        self.lens = Lens(
            self._width, self._height, lens.fx, lens.fy, lens.cx + self._left, lens.cy + self._top
        )
        self._metadata = metadata
        self._numbers = itertools.count(1)
        self._stop = threading.Event()
        self._player = None

        self._device = rs.software_device()
        self._device.register_info(rs.camera_info.name, f"Intel RealSense {model}")
        self._device.register_info(rs.camera_info.serial_number, serial)
        self._device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.stereo = self._device.add_sensor("Stereo Module")
        self._rgb = self._device.add_sensor("RGB Camera")
        self._depth = self._add_stream(self.stereo, rs.stream.depth, 0, rs.format.z16, 2)
        self._infrared = self._add_stream(self.stereo, rs.stream.infrared, 1, rs.format.y8, 1)
        self._color = self._add_stream(self._rgb, rs.stream.color, 0, rs.format.rgb8, 3)
        same_place = rs.extrinsics()
        same_place.rotation, same_place.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
        self._depth.register_extrinsics_to(self._infrared, same_place)
        self._depth.register_extrinsics_to(self._color, same_place)
        self.stereo.add_read_only_option(rs.option.depth_units, 0.001)
        switch = rs.option_range()
        switch.min, switch.max, switch.step, switch.default = 0, 1, 1, 0
        self.stereo.add_option(rs.option.emitter_enabled, switch)
        self.stereo.add_option(rs.option.emitter_on_off, switch)
        self._device.create_matcher(rs.matchers.default)

        # The context lists the device only while someone holds the news of its arrival.
        self.context = context or new_context()
        self._news = news = []
        self.context.set_devices_changed_callback(lambda e: news.append(e.get_new_devices()))
        self._device.add_to(self.context)

    def _add_stream(self, sensor, kind, index, pixel_format, bytes_per_pixel):
        optics = rs.intrinsics()
        optics.width, optics.height = self._width, self._height
        optics.fx, optics.fy = self.lens.fx, self.lens.fy
        optics.ppx, optics.ppy = self.lens.cx, self.lens.cy
        stream = rs.video_stream()
        stream.type, stream.index, stream.uid = kind, index, int(kind)
        stream.width, stream.height, stream.fps = self._width, self._height, FPS
        stream.fmt, stream.bpp, stream.intrinsics = pixel_format, bytes_per_pixel, optics
        return sensor.add_video_stream(stream, True).as_video_stream_profile()

    def expose(self, frame, *, dots):
        """One exposure. As in life, dots spoil the infrared and their absence spoils the depth."""
        number = next(self._numbers)
        grey = self._centre(_eight_bit(frame))
        depth = self._centre(frame.depth)
        if dots:
            infrared = grey.copy()
            infrared[::3, ::3] = DOT
        else:
            infrared = grey
            depth[::2] = 0
        if self._metadata:
            self.stereo.set_metadata(rs.frame_metadata_value.frame_emitter_mode, int(dots))
        self._send(self.stereo, self._depth, depth, number, frame.unit_mm)
        self._send(self.stereo, self._infrared, infrared, number)
        self._send(self._rgb, self._color, np.dstack([grey] * 3), number)

    def show(self, frame):
        """The exposures that make one frame, with the projector set as the product asked."""
        if self.stereo.get_option(rs.option.emitter_on_off):
            self.expose(frame, dots=False)
        self.expose(frame, dots=bool(self.stereo.get_option(rs.option.emitter_enabled)))

    def play(self, frames):
        """Show `frames` over and over, from a thread."""
        self.follow(itertools.cycle(frames))

    def follow(self, frames):
        """Show what the iterator yields at the camera's pace, and fall silent when it ends."""
        self.unplug()
        self._stop = stop = threading.Event()

        def run():
            for frame in frames:
                self.show(frame)
                if stop.wait(2 * PERIOD_MS / 1000):
                    return

        self._player = threading.Thread(target=run, daemon=True)
        self._player.start()

    def unplug(self):
        """Frames stop, which is all that a streaming program sees of a pulled cable."""
        self._stop.set()
        if self._player:
            self._player.join()

    def _centre(self, image):
        margin = max(0, -self._top, -self._left)
        canvas = np.zeros(
            (self._height + 2 * margin + 1, self._width + 2 * margin + 1), image.dtype
        )
        top, left = self._top + margin, self._left + margin
        canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
        return canvas[margin : margin + self._height, margin : margin + self._width].copy()

    def _send(self, sensor, profile, pixels, number, unit_mm=1.0):
        if profile.stream_type() not in [p.stream_type() for p in sensor.get_active_streams()]:
            return
        image = rs.software_video_frame()
        image.bpp = pixels.nbytes // (self._width * self._height)
        image.stride = image.bpp * self._width
        image.pixels = pixels
        image.profile, image.frame_number, image.depth_units = profile, number, unit_mm / 1000
        image.timestamp, image.domain = number * PERIOD_MS, rs.timestamp_domain.hardware_clock
        sensor.on_video_frame(image)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()


def _eight_bit(frame):
    if frame.picture is None:
        return np.full(frame.depth.shape, 90, np.uint8)
    pixels = frame.picture.pixels
    if pixels.dtype == np.uint8:
        return pixels
    return np.clip(pixels * (250 / max(1, np.percentile(pixels, 99.9))), 0, 255).astype(np.uint8)


@dataclass(frozen=True)
class CameraRig:
    """A software camera steered through files in `folder`. It pickles, so a child can hold it.

    The test calls `show`, `clear`, `unplug` and `plug_in`. The child calls `open` wherever it
    would construct a `RealSenseCamera`. The scene starts empty, and the camera plugged in.
    """

    folder: Path
    lens: Lens
    model: str = "D435"

    def show(self, frames):
        """Play these frames over and over until the next call."""
        draft = self.folder / f"{time.monotonic_ns()}.draft"
        draft.write_bytes(pickle.dumps(list(frames)))
        draft.replace(self.folder / "scene")

    def clear(self):
        self.show([wall(self.lens)])

    def leave(self):
        """Returns once the door has seen nobody for long enough to end the visit."""
        self.clear()
        eventually((self.folder / "seen-empty").exists)

    def unplug(self):
        (self.folder / "unplugged").touch()

    def plug_in(self):
        (self.folder / "unplugged").unlink(missing_ok=True)

    def open(self, settings=None):
        settings = settings or LiveSettings()
        if (self.folder / "unplugged").exists():
            return RealSenseCamera(settings, new_context())  # fails as it would with no camera
        device = SoftwareCamera(self.lens, self.model)
        camera = _OwningCamera(settings, device.context)
        camera.device, camera.seen_empty = device, self.folder / "seen-empty"
        device.follow(self._scene())
        return camera

    def snapshot(self):
        with self.open() as camera:
            return camera.read(timeout_s=30)

    def _scene(self):
        path, seen = self.folder / "scene", None
        frames = itertools.repeat(wall(self.lens))
        while not (self.folder / "unplugged").exists():
            if path.exists() and (stamp := path.stat().st_mtime_ns) != seen:
                seen, frames = stamp, endless(pickle.loads(path.read_bytes()))
            yield next(frames)


class _OwningCamera(RealSenseCamera):
    _empty_s = ()  # when each frame since the last with anyone in it was read

    def read(self, *args, **options):
        frame = super().read(*args, **options)
        nobody = not frame.depth.any() or np.ptp(frame.depth[frame.depth > 0]) < 20
        self._empty_s = (*self._empty_s[:9], time.monotonic()) if nobody else ()
        if len(self._empty_s) < 10 or self._empty_s[-1] - self._empty_s[0] < 1.5 * GONE_S:
            self.seen_empty.unlink(missing_ok=True)
        else:
            self.seen_empty.touch()
        return frame

    def close(self):
        self.device.unplug()
        super().close()
