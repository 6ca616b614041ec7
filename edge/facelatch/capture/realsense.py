"""A live RealSense camera.

    with RealSenseCamera(LiveSettings()) as camera:
        frame = camera.read()

Opening and reading raise `CameraError` when the camera is missing, unplugged or silent. The SDK
can also hang, even in `close`, so a door keeps its camera in a process that it can kill.
"""

import logging
import time
from collections.abc import Callable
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
from facelatch.capture.exposure import Inspected, Inspector
from facelatch.capture.frame import Frame, PictureKind
from facelatch.capture.framesets import Unpacker, first_line, new_context, sdk
from facelatch.capture.metering import ColorMeter, StereoMeter
from facelatch.capture.options import Options
from facelatch.capture.pairing import Pair, Pairer
from facelatch.capture.projector import Projector
from facelatch.capture.recording import note_rotation

log = logging.getLogger(__name__)

UNIT_MM = 0.25  # finer than the camera's own steps at the floor mark, and it reaches 16 m
QUEUED_FRAMESETS = 6  # the newest few, among which is one with dots and one without
WITHHELD = 8  # frames running, at most, while their exposure is being put right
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
    usb, firmware = keys.usb_type_descriptor, keys.firmware_version
    try:
        return [
            CameraInfo(
                name := device.get_info(keys.name),
                device.get_info(keys.serial_number),
                device.get_info(usb) if device.supports(usb) else None,
                profile.nearest_mm if (profile := _profile(name)) else 0,
                device.get_info(firmware) if device.supports(firmware) else None,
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

    `context` is an `rs.context`, for a camera that the SDK would not find by itself. The camera is
    steered from `read`, on the caller's thread. `witness` is shown each exposure that is looked at.
    """

    def __init__(
        self, settings: LiveSettings, context: Any = None, *, record_to: Path | None = None
    ) -> None:
        self._context = context or new_context()
        self.info = choose_camera(list_cameras(self._context), settings.serial)
        if (profile := _profile(self.info.name)) is None:
            raise CameraError(f"{self.info.name} is not supported: use a {', '.join(PROFILES)}")
        self._settings, self._profile, self._record_to = settings, profile, record_to
        self._wanted = settings.picture or profile.picture
        self._keeps_infrared = settings.picture == "infrared" or settings.enrolled_in_infrared
        self._pipeline: Any = None
        self._withheld = 0
        self.notice: str | None = None
        self.witness: Callable[[Inspected, Pair | None], None] | None = None
        self._start(self._wanted)
        if self._wanted == "infrared" and not self.projector.can_alternate:
            self._do_without_alternation()

    def _start(self, picture: PictureKind) -> None:
        self._stop()
        self.picture = picture
        rs = sdk()
        pipeline = rs.pipeline(self._context)
        self._queue = rs.frame_queue(QUEUED_FRAMESETS)  # drops its oldest when full
        try:
            request, self.fps, infrared = self._choose_mode(pipeline)
            stereo, _ = _sensors(request.resolve(pipeline).get_device())
            # A preset undoes whatever another program has left set, and the unit with it.
            stereo.set("visual_preset", int(rs.rs400_visual_preset.default))
            stereo.set("depth_units", UNIT_MM / 1000)
            del stereo
            if self._record_to:
                self._record_to.unlink(missing_ok=True)
                request.enable_record_to_file(str(self._record_to))
            stereo, rgb = _sensors(pipeline.start(request, self._queue).get_device())
        except RuntimeError as error:
            raise CameraError(
                f"{self.info.name} did not start ({first_line(error)}): "
                "is another program, or the door's service, using it?"
            ) from error
        self._pipeline, color = pipeline, picture == "color"
        self._unpacker = Unpacker(self._settings.rotation, infrared=infrared, color=color)
        self._inspector, self._pairer = Inspector(), Pairer(picture)
        self.projector = Projector(stereo)
        self.projector.hold_on()
        self.meter = StereoMeter(stereo, self.fps) if infrared else None
        self._color_meter = ColorMeter(rgb, self.fps) if color else None
        if self._wanted == "infrared":  # in colour too, to see whether it will after all
            self.projector.start("firmware")

    def _choose_mode(self, pipeline: Any) -> tuple[Any, int, bool]:
        """The request, its rate, and whether it has infrared, which colour needs only to meter."""
        rs, size = sdk(), (self._profile.width, self._profile.height)
        color = self.picture == "color"
        for fps, infrared in (
            [(FPS, True), (FPS, False)] if color else [(2 * FPS, True), (FPS, True)]
        ):
            request = rs.config()
            request.enable_device(self.info.serial)
            request.enable_stream(rs.stream.depth, *size, rs.format.z16, fps)
            if infrared:
                request.enable_stream(rs.stream.infrared, 1, *size, rs.format.y8, fps)
            if color:
                request.enable_stream(rs.stream.color, *size, rs.format.rgb8, fps)
            if request.can_resolve(pipeline):  # `start` would take 15 s to say so
                return request, fps, infrared
        link = f" on USB {self.info.usb}" if self.info.on_slow_usb else ""
        raise CameraError(
            f"{self.info.name} offers no {size[0]}×{size[1]} depth with {self.picture} "
            f"at {FPS} frames a second{link}: it needs a USB 3 port and cable"
        )

    def read(self, timeout_s: float = 5) -> Frame:
        """The newest frame. Those that came while the caller was busy are dropped."""
        deadline = time.monotonic() + timeout_s
        try:
            while (left_s := deadline - time.monotonic()) > 0:
                picture = self.picture
                if (pair := self._take(self._drain(left_s))) and self._worth_handing(pair):
                    nearest_mm = self.info.nearest_mm
                    return replace(pair.frame(), nearest_mm=nearest_mm, notice=self.notice)
                if self.picture != picture:
                    deadline = time.monotonic() + timeout_s
        except RuntimeError as error:
            raise CameraError(f"{self.info.name} failed: {first_line(error)}") from error
        if self._pipeline and self.picture == "infrared" and self.projector.always_dotted:
            raise CameraError(
                f"{self.info.name} sent no usable frame for {timeout_s:g} s: its projector stays on"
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

    def _take(self, framesets: list[Any]) -> Pair | None:
        """Steers the camera by these, and returns the newest pair that they complete."""
        newest, pair = None, None
        for exposure in (each for one in framesets for each in self._unpacker.unpack(one)):
            newest = self._inspector.inspect(exposure)
            self.projector.see(newest)
            if self.meter:
                self.meter.see(newest)
            completed = self._pairer.add(newest)
            pair = completed or pair
            if self.witness:
                self.witness(newest, completed)
        if newest is None:
            return None
        if self.meter:
            self.meter.steer()
        if self._color_meter:
            self._color_meter.steer(newest)
        if self._wanted != "infrared":
            return pair
        self.projector.steer()
        self._keeps_infrared |= self.projector.has_alternated
        if self.picture == "color" and self.projector.has_alternated:
            self._give_notice(None)
            self._start("infrared")
            return None
        if self.picture == "infrared" and self.projector.stuck_on:
            if self.projector.has_alternated and newest.head is None:
                return Pair(newest, newest, None)  # a spotted background may be all that it is
            self._do_without_alternation()
            return None
        return pair

    def _do_without_alternation(self) -> None:
        """Whoever was enrolled in infrared cannot be recognised in colour, so a door that has such
        people, or has had infrared, or was told to use it, switches the projector itself."""
        fault = f"{self.info.name} does not alternate its projector"
        if self._keeps_infrared and self.projector.method == "firmware":
            self._give_notice(f"{fault}, so infrared frames come more slowly: update its firmware")
            self.projector.start("commands")
        elif self._settings.picture == "infrared":
            raise PictureUnavailable(
                f'{fault}: update its firmware, or set [camera] picture = "color"'
            )
        else:
            self._give_notice(
                f"{fault}, so its picture is colour: update its firmware, "
                'or set [camera] picture to "color" or "infrared"'
            )
            self._start("color")

    def _give_notice(self, notice: str | None) -> None:
        self.notice = notice
        if notice:
            log.warning("%s", notice)

    def _worth_handing(self, pair: Pair) -> bool:
        """A badly exposed face would be fused with the good ones."""
        meter = self._color_meter or self.meter
        poor = pair.too_early or (meter is not None and meter.will_mend(pair))
        self._withheld = self._withheld + 1 if poor else 0
        return not 0 < self._withheld <= WITHHELD

    def _stop(self) -> None:
        if self._pipeline is None:
            return
        with suppress(RuntimeError):  # an unplugged camera has stopped already
            self._pipeline.stop()
        # The SDK finishes a recording only once nothing refers to the device or its frames.
        self._pipeline = self.meter = self._color_meter = None
        del self._queue, self._unpacker, self._pairer, self.projector

    def close(self) -> None:
        streamed = self._pipeline is not None
        self._stop()
        if streamed and self._record_to:
            note_rotation(self._record_to, self._settings.rotation)

    def __enter__(self) -> "RealSenseCamera":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _sensors(device: Any) -> tuple[Options, Options]:
    """The stereo module's options, and the colour imager's."""

    def streaming(kind: Any) -> Options:
        having = (s for s in device.sensors if any(p.stream_type() == kind for p in s.profiles))
        return Options(next(having, None))

    return streaming(sdk().stream.depth), streaming(sdk().stream.color)
