"""What is connected to this board, for the commands that set it up."""

from pathlib import Path

from facelatch.capture.camera import DRIVERS, CameraInfo, LiveSettings, driver, working_picture
from facelatch.cli.options import say
from facelatch.door import gpio
from facelatch.door.presets import PRESETS
from facelatch.errors import FacelatchError


def connected_cameras() -> dict[CameraInfo, str]:
    """Each with its make."""
    cameras: dict[CameraInfo, str] = {}
    for make in DRIVERS:
        try:
            cameras |= dict.fromkeys(driver(LiveSettings(make=make)).list_cameras(), make)
        except FacelatchError as error:
            say(error)
    for camera in cameras:
        say(f"Found {camera.name}, serial {camera.serial}.")
    if not cameras:
        say("No camera is connected yet. Run `facelatch setup` once it is, to try it out.")
    return cameras


def try_camera(camera: CameraInfo, make: str) -> str | None:
    """The picture that it must use, if the usual one fails."""
    say(f"Mark the floor {camera.mark_mm / 1000:g} m from it.")
    say("Trying it out ...")
    try:
        picture = working_picture(LiveSettings(make=make, serial=camera.serial))
    except FacelatchError as error:
        say(f"It could not be tried: {error}")
        return None
    if picture:
        say(f"It does not alternate its projector, so its picture is {picture}.")
    return picture


def gpio_chips() -> list[str]:
    try:
        return list(gpio.chips())
    except gpio.GpioError as error:
        say(error)
        return []


def board_of(chips: list[str]) -> str | None:
    """Its key in `PRESETS`."""
    return next((name for name, preset in PRESETS.items() if preset.chip in chips), None)


def serial_adapters() -> list[str]:
    return sorted(map(str, Path("/dev/serial/by-id").glob("*")))
