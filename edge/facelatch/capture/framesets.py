"""From the RealSense SDK's framesets to upright frames, for live cameras and recordings alike."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from facelatch.capture.camera import Rotation
from facelatch.capture.frame import CaptureError, Frame, Lens, Picture, PictureKind

MAX_SKEW_FRAMES = 2.5  # a picture further than this from its depth shows another moment

TO_GREY = {
    "rgb8": cv2.COLOR_RGB2GRAY,
    "bgr8": cv2.COLOR_BGR2GRAY,
    "rgba8": cv2.COLOR_RGBA2GRAY,
    "bgra8": cv2.COLOR_BGRA2GRAY,
}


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


def has_dots(image: Any) -> bool | None:
    """Whether the projector was on for this exposure; None if the frame does not say."""
    keys = sdk().frame_metadata_value
    for key in (keys.frame_emitter_mode, keys.frame_laser_power_mode):
        if image.supports_frame_metadata(key):
            return bool(image.get_frame_metadata(key))
    return None


class FrameAssembler:
    """Pairs depth with a picture of the same moment.

    Depth needs the projector's dots and a picture must lack them, so with an `alternating`
    projector the two come from neighbouring exposures. It does not alternate regularly, and the
    SDK fills a frameset's gaps with old images, so each image's own metadata decides.
    """

    def __init__(
        self, picture: PictureKind | None, rotation: Rotation = 0, *, alternating: bool = True
    ) -> None:
        self._picture = picture
        self._rotation = rotation
        self._needs_dots = picture == "infrared" and alternating
        self._align = sdk().align(sdk().stream.depth)
        self._waiting: Any = None  # the frameset with the newest depth not yet handed out
        self._depth_id: tuple[int, float] | None = None
        self._image: Any = None

    def newest(self, framesets: Iterable[Any]) -> Frame | None:
        """The newest frame that these framesets complete, if any. No depth is used twice."""
        pair = None
        for frameset in framesets:
            self._take(frameset)
            if self._waiting is not None and self._in_step():
                pair, self._waiting = (self._waiting, self._image), None
        return self._convert(*pair) if pair else None

    def _take(self, frameset: Any) -> None:
        depth = frameset.get_depth_frame()
        if depth and (depth.frame_number, depth.timestamp) != self._depth_id:
            self._depth_id = (depth.frame_number, depth.timestamp)
            if not self._needs_dots or has_dots(depth):
                self._waiting = frameset
        if self._picture == "infrared":
            image = frameset.get_infrared_frame(1)
            if image and has_dots(image) is False:
                self._image = image
        elif self._picture == "color" and self._waiting is not None:
            self._image = self._waiting.get_color_frame()

    def _in_step(self) -> bool:
        if self._picture is None:
            return True
        if not self._image:
            return False
        depth = self._waiting.get_depth_frame()
        period_ms = 1000 / max(1, min(depth.profile.fps(), self._image.profile.fps()))
        return bool(abs(depth.timestamp - self._image.timestamp) <= MAX_SKEW_FRAMES * period_ms)

    def _convert(self, frameset: Any, image: Any) -> Frame:
        depth = frameset.get_depth_frame()
        optics = depth.profile.as_video_stream_profile().get_intrinsics()
        lens = Lens(optics.width, optics.height, optics.fx, optics.fy, optics.ppx, optics.ppy)
        for _ in range(self._rotation // 90):
            lens = _turn_clockwise(lens)

        picture = None
        if self._picture == "infrared":
            picture = Picture(self._upright(image), "infrared")
        elif self._picture == "color":
            aligned = self._upright(self._align.process(frameset).get_color_frame())
            grey: Any = cv2.cvtColor(aligned, TO_GREY[image.profile.format().name])
            picture = Picture(grey, "color")
        unit_mm = round(depth.get_units() * 1000, 6)  # the SDK's float32 says 1.00000005
        return Frame(self._upright(depth), unit_mm, lens, picture)

    def _upright(self, image: Any) -> Any:
        """A copy, since the SDK reuses its buffers."""
        return np.rot90(np.asarray(image.get_data()), -self._rotation // 90).copy()


def _turn_clockwise(lens: Lens) -> Lens:
    return Lens(lens.height, lens.width, lens.fy, lens.fx, lens.height - 1 - lens.cy, lens.cx)
