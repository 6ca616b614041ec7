"""Whether the camera is there, and whether what it sees is good enough to recognise."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace

from facelatch.capture.camera import (
    Camera,
    CameraInfo,
    LiveSettings,
    choose_camera,
    driver,
    open_camera,
)
from facelatch.capture.frame import CaptureError
from facelatch.capture.realsense import RealSenseCamera
from facelatch.control.aiming import Sample, take_sample
from facelatch.doctor.result import Result
from facelatch.doctor.stereo import Reading, Survey
from facelatch.recognizer import Recognizer

SETTLING_FRAMES = 10  # for the exposure
WATCHED_FRAMES, MEASURED_FRAMES = 30, 8
MIN_FILL = 0.85
MAX_NOISE_MM = 3.0  # at 0.6 m, where a sound D435 has about 1.4
MIN_BRIGHTNESS = 25  # of 255
MAX_GLARE = 0.2


@dataclass
class CameraTrial:
    """`stand_in` opens a simulated camera in the real one's place. The rest is what was found."""

    stand_in: Callable[[], RealSenseCamera] | None = None
    info: CameraInfo | None = None
    readings: list[Reading] = field(default_factory=list)


def check_camera(
    settings: LiveSettings, recognizer: Recognizer | None, trial: CameraTrial
) -> Iterator[Result]:
    try:
        if trial.stand_in:
            simulated = trial.stand_in()
            camera: Camera = simulated
            trial.info = replace(simulated.info, name=f"a simulated {simulated.info.name}")
        else:
            trial.info = choose_camera(driver(settings).list_cameras(), settings.serial)
            yield check_usb(trial.info)
            camera = open_camera(settings)
        with closing(camera):
            survey = Survey(camera, trial.readings) if isinstance(camera, RealSenseCamera) else None
            for _ in range(SETTLING_FRAMES):
                camera.read()
            settled = len(trial.readings)
            frames = deque((camera.read() for _ in range(WATCHED_FRAMES)), MEASURED_FRAMES)
            surveyed = list(survey.results(frames[-1], settled)) if survey else []
    except CaptureError as error:
        fix = "run this with sudo, with the camera in a USB 3 port and no other program using it"
        yield Result("camera", "failed", str(error), fix)
        return
    info, kind = trial.info, frames[-1].picture.kind if frames[-1].picture else "no"
    mark = f"the floor mark belongs at {info.mark_mm / 1000:g} m"
    yield Result("camera", "ok", f"{info.name}, serial {info.serial}, {kind} picture; {mark}")
    yield from surveyed
    sample = take_sample(list(frames), recognizer.sight(frames[-1]) if recognizer else None)
    yield check_depth(sample)
    yield check_picture(sample, infrared=kind == "infrared")


def check_usb(info: CameraInfo) -> Result:
    if info.usb is None:
        return Result("usb", "skipped", "the camera does not report a USB speed")
    if info.on_slow_usb:
        fix = "use a USB 3 port and cable with no hub, and push the plug home in one quick move"
        return Result("usb", "failed", f"USB {info.usb} is too slow", fix)
    return Result("usb", "ok", f"USB {info.usb}")


def check_depth(sample: Sample) -> Result:
    found = f"{sample.fill:.0%} of {sample.place} has depth"
    if sample.fill:
        found += f", at {sample.distance_mm / 1000:.2f} m, with {sample.noise_mm:.1f} mm of noise"
    if not sample.on_face:
        mark = f"{sample.mark_mm / 1000:g} m"
        fix = f"have someone stand at {mark} and look at the camera; --aim shows what it sees"
        return Result("depth", "warning" if sample.fill else "failed", f"no face: {found}", fix)
    if sample.fill < MIN_FILL:
        fix = "step back, shade the face from the sun, and clean the lenses and any window"
        return Result("depth", "failed", found, fix)
    if sample.noise_mm * (600 / sample.distance_mm) ** 2 > MAX_NOISE_MM:
        fix = "hold still; if it stays, dim the sun or the lamp, or recalibrate the camera"
        return Result("depth", "failed", found, fix)
    return Result("depth", "ok", found)


def check_picture(sample: Sample, *, infrared: bool) -> Result:
    found = f"{sample.place} has a brightness of {sample.brightness:.0f} out of 255"
    if sample.brightness < MIN_BRIGHTNESS:
        fix = (
            "add an 850 nm lamp beside the camera" if infrared else "light the face from the front"
        )
        found = f"too dark: {found}"
    elif sample.glare > MAX_GLARE:
        fix = "shade the face from the sun, or dim the lamp"
        found = f"{sample.glare:.0%} of {sample.place} is burnt out"
    else:
        return Result("picture", "ok", found)
    return Result("picture", "failed" if sample.on_face else "warning", found, fix)
