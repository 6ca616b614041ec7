"""From the RealSense SDK's framesets to exposures, for live cameras and recordings alike."""

from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.capture.camera import Rotation
from facelatch.capture.exposure import Exposure
from facelatch.capture.frame import CaptureError, Lens, check_unit

NEARLY = 2.5  # frame periods between depth and colour, whose imager keeps its own time
STALL = 15  # frame periods

TO_GREY = {
    "rgb8": cv2.COLOR_RGB2GRAY,
    "bgr8": cv2.COLOR_BGR2GRAY,
    "rgba8": cv2.COLOR_RGBA2GRAY,
    "bgra8": cv2.COLOR_BGRA2GRAY,
}
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def sdk() -> Any:
    """pyrealsense2, which only those who own a camera need to install."""
    try:
        import pyrealsense2
    except ImportError as error:
        raise CaptureError(
            f"the RealSense SDK cannot be loaded ({error}): "
            "install facelatch[camera] and the system's libusb-1.0-0"
        ) from error
    return pyrealsense2


def new_context() -> Any:
    """An SDK context that prints nothing and looks for no cameras on the network."""
    rs = sdk()
    rs.log_to_console(rs.log_severity.none)
    return rs.context('{"dds": {"enabled": false}}')


def first_line(error: Exception) -> str:
    """The SDK's errors are bare RuntimeErrors, some of many lines."""
    return str(error).strip().partition("\n")[0]


def infrared_of(frameset: Any) -> Any:
    """The left imager's, which the depth is aligned with. None if there is none of 8 bits."""
    image = frameset.get_infrared_frame(1)
    return image if image and image.profile.format().name == "y8" else None


def color_of(frameset: Any) -> Any:
    image = frameset.get_color_frame()
    return image if image and image.profile.format().name in TO_GREY else None


class Unpacker:
    """The SDK fills a frameset's gaps with old images, so their own times say which belong
    together. A depth image is unpacked once, when the images that are asked for have come."""

    def __init__(self, rotation: Rotation, *, infrared: bool, color: bool) -> None:
        self._rotation = rotation
        self._wants_infrared, self._wants_color = infrared, color
        self._align = sdk().align(sdk().stream.depth)
        self._depth_id: tuple[int, float] | None = None
        self._waiting: deque[Any] = deque(maxlen=2)  # framesets, for their depth
        self._infrareds: deque[Any] = deque(maxlen=3)
        self._last: tuple[int, float] | None = None  # of the last that was unpacked
        self._number = 0

    def unpack(self, frameset: Any) -> Iterator[Exposure]:
        depth = frameset.get_depth_frame()
        if depth and (depth.frame_number, depth.timestamp) != self._depth_id:
            self._depth_id = (depth.frame_number, depth.timestamp)
            self._waiting.append(frameset)
        elif depth and self._waiting:
            self._waiting[-1] = frameset
        if self._wants_infrared and (image := infrared_of(frameset)):
            self._infrareds.append(image)
        for waiting in list(self._waiting):
            depth, color = waiting.get_depth_frame(), color_of(waiting)
            infrared = next((i for i in reversed(self._infrareds) if _same_moment(depth, i)), None)
            if (self._wants_infrared and infrared is None) or (
                self._wants_color and not (color and _within(depth, color, NEARLY))
            ):
                continue
            while self._waiting.popleft() is not waiting:
                pass
            yield self._exposure(waiting, infrared)

    def _exposure(self, frameset: Any, infrared: Any) -> Exposure:
        depth = frameset.get_depth_frame()
        optics = depth.profile.as_video_stream_profile().get_intrinsics()
        lens = Lens(optics.width, optics.height, optics.fx, optics.fy, optics.ppx, optics.ppy)
        unit_mm = round(depth.get_units() * 1000, 6)  # the SDK's float32 says 1.00000005
        check_unit(unit_mm)
        self._count(depth)
        pixels = self._upright(depth)
        image = self._upright(infrared) if infrared else None
        if image is not None and image.shape != pixels.shape:
            raise CaptureError("its infrared and its depth are of different sizes")
        color = cache(partial(self._grey, frameset)) if self._wants_color else None
        lens = turned(lens, self._rotation)
        return Exposure(self._number, pixels, unit_mm, lens, image, color, _said_dotted(infrared))

    def _count(self, depth: Any) -> None:
        """The camera's count may start again or miss a stall, and its clock may run unevenly."""
        steps = 1
        if self._last:
            counted = depth.frame_number - self._last[0]
            timed = round(abs(depth.timestamp - self._last[1]) * depth.profile.fps() / 1000)
            steps = counted if counted > 0 and timed <= max(STALL, 2 * counted) else timed
        self._number += max(1, steps)
        self._last = (depth.frame_number, depth.timestamp)

    def _grey(self, frameset: Any) -> Array:
        image = self._align.process(frameset).get_color_frame()
        return cv2.cvtColor(self._upright(image), TO_GREY[image.profile.format().name])

    def _upright(self, image: Any) -> Array:
        """A copy, since the SDK reuses its buffers."""
        pixels = np.asarray(image.get_data())
        return cv2.rotate(pixels, _TURNS[self._rotation]) if self._rotation else pixels.copy()


def turned(lens: Lens, rotation: Rotation) -> Lens:
    """Clockwise."""
    for _ in range(rotation // 90):
        lens = Lens(lens.height, lens.width, lens.fy, lens.fx, lens.height - 1 - lens.cy, lens.cx)
    return lens


def _same_moment(depth: Any, image: Any) -> bool:
    """Without metadata, times are those of arrival, and each stream counts its own frames."""
    return _within(depth, image, 0.9 if depth.frame_number == image.frame_number else 0.4)


def _within(depth: Any, image: Any, periods: float) -> bool:
    period_ms = 1000 / max(1, min(depth.profile.fps(), image.profile.fps()))
    return bool(abs(depth.timestamp - image.timestamp) <= periods * period_ms)


def _said_dotted(image: Any) -> bool | None:
    keys = sdk().frame_metadata_value
    for key in (keys.frame_emitter_mode, keys.frame_laser_power_mode):
        if image and image.supports_frame_metadata(key):
            return bool(image.get_frame_metadata(key))
    return None
