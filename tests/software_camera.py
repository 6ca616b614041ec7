"""A plain RealSense that shows given frames, with no option but its projector's.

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

from facelatch.bench.software_device import SoftwareDevice
from facelatch.bench.still import dot_pattern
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
        alternates=True,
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

        switches = dict.fromkeys(
            ["emitter_enabled", "emitter_on_off"][: 1 + alternates], (0, 1, 1, 0)
        )
        names = {"model": model, "serial": serial, "usb": usb, "context": context}
        self._device = SoftwareDevice(self.lens, stereo=switches, rgb={}, rates=[FPS], **names)
        self.stereo, self.context = self._device.stereo, self._device.context

    def expose(self, frame, *, dots):
        """One exposure. As in life, dots spoil the infrared and their absence spoils the depth."""
        number = next(self._numbers)
        grey = self._centre(_eight_bit(frame))
        depth = self._centre(frame.depth)
        infrared = grey.copy()
        if dots:
            infrared[dot_pattern(*grey.shape) > 0.5] = DOT
        else:
            depth[::2] = 0
        images = {"depth": depth, "infrared": infrared, "color": np.dstack([grey] * 3)}
        said = dots if self._metadata else None
        self._device.send(images, number, number / FPS, frame.unit_mm, said)

    def show(self, frame):
        """The exposures that make one frame, with the projector set as the product asked."""
        option = rs.option.emitter_on_off
        if self.stereo.supports(option) and self.stereo.get_option(option):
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
