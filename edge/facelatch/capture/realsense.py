"""A live RealSense camera.

    with RealSenseCamera(LiveSettings()) as camera:
        frame = camera.read()

Opening and reading raise `CameraError` when the camera is missing, unplugged or silent. The SDK
can also hang, even in `close`, so a door keeps its camera in a process that it can kill.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from facelatch.capture.camera import (
    FPS,
    CameraError,
    CameraInfo,
    LiveSettings,
    PictureUnavailable,
    choose_camera,
)
from facelatch.capture.frame import Frame, PictureKind
from facelatch.capture.framesets import (
    FrameAssembler,
    first_line,
    has_dots,
    new_context,
    sdk,
)
from facelatch.capture.recording import note_rotation

QUEUED_FRAMESETS = 4  # the newest few, among which is one with dots and one without
GONE_S, BACK_S = 1, 10  # after a reset, for the camera to leave the bus, and to be on it again


@dataclass(frozen=True)
class Profile:
    """The mode in which a model measures depth best."""

    width: int
    height: int
    picture: PictureKind
    nearest_mm: int


PROFILES = {
    # A rolling shutter smears the projector's switching over a frame, hence colour.
    "D415": Profile(1280, 720, "color", nearest_mm=450),
    "D435": Profile(848, 480, "infrared", nearest_mm=200),
    "D455": Profile(848, 480, "infrared", nearest_mm=400),
}


def _profile(name: str) -> Profile | None:
    return next((each for model, each in PROFILES.items() if model in name), None)


def list_cameras(context: Any = None) -> list[CameraInfo]:
    """The RealSense cameras that are plugged in."""
    keys = sdk().camera_info
    usb = keys.usb_type_descriptor
    try:
        return [
            CameraInfo(
                name := device.get_info(keys.name),
                device.get_info(keys.serial_number),
                device.get_info(usb) if device.supports(usb) else None,
                profile.nearest_mm if (profile := _profile(name)) else 0,
            )
            for device in (context or new_context()).query_devices()
        ]
    except RuntimeError as error:
        raise CameraError(
            f"cameras cannot be listed ({first_line(error)}): are the udev rules installed?"
        ) from error


def open_camera(settings: LiveSettings) -> "RealSenseCamera":
    return RealSenseCamera(settings)


def reset_camera(settings: LiveSettings) -> None:
    """A camera whose program was killed while it streamed often sends nothing until this."""
    context = new_context()
    serial = choose_camera(list_cameras(context), settings.serial).serial
    with suppress(RuntimeError):  # opening it will say what is wrong
        for device in context.query_devices():
            if device.get_info(sdk().camera_info.serial_number) == serial:
                device.hardware_reset()
    time.sleep(GONE_S)
    deadline = time.monotonic() + BACK_S
    while time.monotonic() < deadline:
        with suppress(CameraError):
            if any(camera.serial == serial for camera in list_cameras(context)):
                return
        time.sleep(0.2)


class RealSenseCamera:
    """Streams from construction until `close`; into the .db3 file `record_to` too, if given.

    `context` is an `rs.context`, for a camera that the SDK would not find by itself.
    """

    def __init__(
        self, settings: LiveSettings, context: Any = None, *, record_to: Path | None = None
    ) -> None:
        context = context or new_context()
        self.info = choose_camera(list_cameras(context), settings.serial)
        if (profile := _profile(self.info.name)) is None:
            raise CameraError(f"{self.info.name} is not supported: use a {', '.join(PROFILES)}")
        self.picture = settings.picture or profile.picture
        self._rotation = settings.rotation
        self._record_to = record_to
        self._assembler = FrameAssembler(self.picture, settings.rotation)
        self._queue = sdk().frame_queue(QUEUED_FRAMESETS)  # drops its oldest when full
        self._pipeline = sdk().pipeline(context)
        try:
            self._start(profile)
        except RuntimeError as error:
            raise CameraError(
                f"{self.info.name} did not start ({first_line(error)}): "
                "is another program, or the door's service, using it?"
            ) from error

    def _start(self, profile: Profile) -> None:
        rs = sdk()
        size = (profile.width, profile.height)
        request = rs.config()
        request.enable_device(self.info.serial)
        request.enable_stream(rs.stream.depth, *size, rs.format.z16, FPS)
        if self.picture == "infrared":
            request.enable_stream(rs.stream.infrared, 1, *size, rs.format.y8, FPS)
        else:
            request.enable_stream(rs.stream.color, *size, rs.format.rgb8, FPS)
        if not request.can_resolve(self._pipeline):  # `start` would take 15 s to say so
            link = f" on USB {self.info.usb}" if self.info.on_slow_usb else ""
            raise CameraError(
                f"{self.info.name} offers no {size[0]}×{size[1]} depth with {self.picture} "
                f"at {FPS} frames a second{link}: it needs a USB 3 port and cable"
            )
        self._set_projector(request.resolve(self._pipeline).get_device())
        if self._record_to:
            request.enable_record_to_file(str(self._record_to))
        self._pipeline.start(request, self._queue)

    def _set_projector(self, device: Any) -> None:
        option = sdk().option
        alternate = self.picture == "infrared"
        for sensor in device.sensors:
            if sensor.supports(option.emitter_enabled):
                sensor.set_option(option.emitter_enabled, 1)
            if sensor.supports(option.emitter_on_off):
                sensor.set_option(option.emitter_on_off, alternate)
                return
        if alternate:
            raise PictureUnavailable(
                f"{self.info.name} cannot alternate its projector: "
                'update its firmware, or set [camera] picture = "color"'
            )

    def read(self, timeout_s: float = 5) -> Frame:
        """The newest frame. Those that came while the caller was busy are dropped."""
        deadline = time.monotonic() + timeout_s
        framesets: list[Any] = []
        try:
            while (left_s := deadline - time.monotonic()) > 0:
                framesets = self._drain(left_s) or framesets[-1:]
                if frame := self._assembler.newest(framesets):
                    return replace(frame, nearest_mm=self.info.nearest_mm)
        except RuntimeError as error:
            raise CameraError(f"{self.info.name} failed: {first_line(error)}") from error
        if framesets and self.picture == "infrared":
            image = framesets[-1].get_infrared_frame(1)
            if image and has_dots(image) is None:
                raise PictureUnavailable(
                    f"{self.info.name} sends no frame metadata, so dot-free infrared cannot be "
                    'told apart: use a kernel that passes it on, or set [camera] picture = "color"'
                )
        raise CameraError(
            f"{self.info.name} sent no usable frame for {timeout_s:g} s: check its cable and power"
        )

    def _drain(self, wait_s: float) -> list[Any]:
        arrived, item = self._queue.try_wait_for_frame(round(wait_s * 1000))
        items = [item] if arrived else []
        while item := self._queue.poll_for_frame():
            items.append(item)
        return [item.as_frameset() for item in items if item.is_frameset()]

    def close(self) -> None:
        if self._pipeline is None:
            return
        with suppress(RuntimeError):  # an unplugged camera has stopped already
            self._pipeline.stop()
        # The SDK finishes a recording only once nothing refers to the device.
        self._pipeline = None
        del self._queue, self._assembler
        if self._record_to:
            note_rotation(self._record_to, self._rotation)

    def __enter__(self) -> "RealSenseCamera":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
