"""A live depth camera, of any make.

    with closing(open_camera(settings)) as camera:
        frame = camera.read()

Another make is one module that offers the functions of `Driver`, and its line in `DRIVERS`.
"""

from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, Protocol, cast

from pydantic import BaseModel, ConfigDict, field_validator
from pydantic.json_schema import SkipJsonSchema

from facelatch.capture.frame import CaptureError, Frame, PictureKind

DRIVERS = {"realsense": "facelatch.capture.realsense"}
FPS = 30  # the most frames that a camera gives in a second; each may take two exposures
TRIED_FRAMES = 3
MARK_MM = 500  # noise grows with the square of the distance, so no further than need be
LEANING_MM = 150  # a nose, and the sway of someone standing at the mark

Rotation = Literal[0, 90, 180, 270]
"""The clockwise turn, in degrees, that makes the camera's image upright."""


class CameraError(CaptureError):
    """The camera is missing, unsuitable or silent."""


class PictureUnavailable(CameraError):
    """The camera works, but on this system it cannot give that kind of picture."""


class LiveSettings(BaseModel):
    """The live camera's keys in `[camera]`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    make: SkipJsonSchema[str] = "realsense"  # the config gives it as `source`
    serial: str | None = None
    """Needed only to choose among several cameras."""
    picture: PictureKind | None = None
    """By default, what suits the camera."""
    rotation: Rotation = 0
    """The clockwise turn that makes the image upright."""
    enrolled_in_infrared: SkipJsonSchema[bool] = False  # the door sets it, from its gallery

    @field_validator("make")
    @classmethod
    def _has_a_driver(cls, make: str) -> str:
        if make not in DRIVERS:
            raise ValueError(f"the makes are {', '.join(DRIVERS)}")
        return make


@dataclass(frozen=True)
class CameraInfo:
    name: str
    serial: str
    usb: str | None  # "3.2", "2.1"; None on other links
    nearest_mm: int = 0  # closer than this, it measures no depth
    firmware: str | None = None

    @property
    def on_slow_usb(self) -> bool:
        return self.usb is not None and self.usb < "3"

    @property
    def mark_mm(self) -> int:
        return mark_mm(self.nearest_mm)


class Camera(Protocol):
    """Its driver may hang, even in `close`, so a door keeps it in a process that it can kill."""

    def read(self, timeout_s: float = ...) -> Frame:
        """The newest frame, never one that was read before. Raises `CameraError`."""

    def close(self) -> None: ...


class Driver(Protocol):
    def list_cameras(self) -> list[CameraInfo]: ...

    def open_camera(self, settings: LiveSettings) -> Camera: ...

    def reset_camera(self, settings: LiveSettings) -> None:
        """As if it were plugged in again. Returns once it is back, or has had time to be."""


def mark_mm(nearest_mm: float) -> int:
    """How far from the camera to mark the floor."""
    return round(max(MARK_MM, nearest_mm + LEANING_MM))


def driver(settings: LiveSettings) -> Driver:
    return cast(Driver, import_module(DRIVERS[settings.make]))


def open_camera(settings: LiveSettings) -> Camera:
    return driver(settings).open_camera(settings)


def reset_camera(settings: LiveSettings) -> None:
    driver(settings).reset_camera(settings)


def choose_camera(cameras: list[CameraInfo], serial: str | None) -> CameraInfo:
    """The camera with this serial number, or else the only one."""
    if not cameras:
        raise CameraError("no depth camera is connected: check its USB 3 cable")
    chosen = [camera for camera in cameras if serial in (None, camera.serial)]
    if len(chosen) != 1:
        serials = ", ".join(camera.serial for camera in cameras)
        raise CameraError(f"set [camera] serial to one of the connected cameras: {serials}")
    return chosen[0]


def working_picture(settings: LiveSettings) -> PictureKind | None:
    """What `picture` must be on this system, by trying it. None if the model's default works."""
    with closing(open_camera(settings.model_copy(update={"picture": None}))) as camera:
        frames = [camera.read() for _ in range(TRIED_FRAMES)]
    return frames[-1].picture.kind if frames[-1].notice and frames[-1].picture else None
