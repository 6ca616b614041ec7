"""What the RealSense driver takes for granted, tried on the camera itself.

All that is kept of an exposure is a few numbers, so a report that holds them shows no face.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from facelatch.capture.exposure import Inspected
from facelatch.capture.frame import Frame
from facelatch.capture.metering import Brightness
from facelatch.capture.motion import travel_mm
from facelatch.capture.pairing import Pair
from facelatch.capture.realsense import UNIT_MM, RealSenseCamera
from facelatch.capture.shutter import LONGEST_DELAY
from facelatch.doctor.result import Result

KNOCK = 1 / 4  # what the exposure is put out by, to see the camera obey and the loop recover
KNOCKED_FRAMES, SETTLES_WITHIN = 10, 5
MAX_LOST, MAX_GAIN = 0.25, 4
FIRMWARE_FIX = "update the camera's firmware with rs-fw-update, and send us `doctor --report`"


@dataclass(frozen=True)
class Reading:
    """Of one exposure. The camera had been asked for `light_us` and `laser_mw` by then."""

    number: int
    head: bool
    level: int
    spots: float
    dotted: bool
    said_dotted: bool | None
    light_us: float | None
    laser_mw: float | None
    paired: bool  # with another exposure, which this one completes
    moved_mm: float | None


class Survey:
    """Adds each exposure that the camera looks at to `readings`."""

    def __init__(self, camera: RealSenseCamera, readings: list[Reading]) -> None:
        self._camera, self._readings = camera, readings
        camera.witness = self._note

    def _note(self, new: Inspected, pair: Pair | None) -> None:
        exposure, meter = new.exposure, self._camera.meter
        if exposure.infrared is None or meter is None:
            return
        motion, head = (pair.motion, pair.depth.head) if pair else (None, None)
        self._readings.append(
            Reading(
                number=exposure.number,
                head=new.head is not None,
                level=int(Brightness.of(exposure.infrared[new.subject]).level),
                spots=round(new.spots, 1),
                dotted=new.dotted,
                said_dotted=exposure.said_dotted,
                light_us=round(meter.shutter.light_us) if meter.shutter.works else None,
                laser_mw=meter.laser_mw,
                paired=pair is not None and pair.depth is not pair.picture,
                moved_mm=round(travel_mm(motion, head), 1) if motion is not None and head else None,
            )
        )

    def results(self, frame: Frame, steady_from: int) -> Iterator[Result]:
        """`steady_from` counts the readings that were taken while the camera settled."""
        camera, steady = self._camera, self._readings[steady_from:]
        yield check_mode(camera, frame, steady)
        if not steady:
            return
        if camera.picture == "infrared" or camera.notice:
            yield check_projector(camera, steady)
        if camera.picture == "infrared":
            yield check_metadata(steady)
            yield check_motion(steady)
        yield self._check_exposure(steady[-1])

    def _check_exposure(self, last: Reading) -> Result:
        camera = self._camera
        if camera.meter is None or not (shutter := camera.meter.shutter).works:
            return Result("exposure", "warning", "the camera lets nobody set it", FIRMWARE_FIX)
        if not last.head:
            return Result("exposure", "skipped", "it is tried on a face, and there is none")
        kind = camera.picture == "color"  # whether the exposures that are metered have dots
        before = next((r.level for r in reversed(self._readings) if r.dotted == kind), last.level)
        found = f"{min(shutter.light_us, shutter.longest_us) / 1000:.2g} ms"
        found += f" at {shutter.gain:.2g} times the least gain"
        gain, start = shutter.gain, len(self._readings)
        shutter.set(shutter.light_us * KNOCK, last.number, before)
        for _ in range(KNOCKED_FRAMES):
            camera.read()
        after = [each for each in self._readings[start:] if each.dotted == kind]
        dim = [each.number - last.number for each in after if each.level < before * KNOCK**0.5]
        if not dim:
            return Result("exposure", "warning", "the picture does not follow it", FIRMWARE_FIX)
        frames = math.ceil((dim[-1] - dim[0] + 1) / (1 if kind else 2))
        found += f"; a change shows within {dim[0]} exposures, and is put right in {frames} frames"
        if dim[0] > LONGEST_DELAY + 2 or frames > SETTLES_WITHIN:
            return Result("exposure", "warning", found, "try again with nothing else running")
        if gain > MAX_GAIN:
            return Result("exposure", "warning", found, "a brighter lamp would give less noise")
        return Result("exposure", "ok", found)


def check_mode(camera: RealSenseCamera, frame: Frame, readings: list[Reading]) -> Result:
    lens, mark_m = frame.lens, camera.info.mark_mm / 1000
    found = (
        f"{lens.width}×{lens.height} at {camera.fps} exposures a second, in steps of "
        f"{frame.unit_mm:g} mm; the depth spans {mark_m * lens.height / lens.fy:.2f} m of height "
        "at the mark"
    )
    steps = [b.number - a.number for a, b in pairwise(readings) if b.number > a.number]
    if steps and (lost := 1 - len(steps) / sum(steps)) > MAX_LOST:
        fix = "give the camera a USB 3 port of its own and a shorter cable, and stop other programs"
        return Result("mode", "warning", f"{found}; {lost:.0%} of the exposures are lost", fix)
    if frame.unit_mm != UNIT_MM or (camera.picture == "infrared" and camera.fps < 60):
        return Result("mode", "warning", f"{found}; it should offer better", FIRMWARE_FIX)
    return Result("mode", "ok", found)


def check_projector(camera: RealSenseCamera, readings: list[Reading]) -> Result:
    if camera.notice:
        fault, _, fix = camera.notice.partition(": ")
        return Result("projector", "warning", fault, fix)
    dotted = [each for each in readings if each.dotted]
    if not dotted:
        found, fix = "its dots cannot be seen", "shade the face from the sun; clean the projector"
        if readings[-1].head:
            return Result("projector", "warning", f"{found} on the face", fix)
        return Result("projector", "skipped", f"{found}, and nobody is there to show them")
    neighbours = [(a, b) for a, b in pairwise(readings) if b.number == a.number + 1]
    changes = sum(a.dotted != b.dotted for a, b in neighbours) / max(1, len(neighbours))
    found = f"it alternates after {changes:.0%} of the exposures"
    if laser_mw := dotted[-1].laser_mw:
        found += f", at {laser_mw:g} mW"
    if repairs := camera.projector.repairs:
        found += f"; times that it lapsed and was set again: {repairs}"
    return Result("projector", "ok", found)


def check_metadata(readings: list[Reading]) -> Result:
    told = [each.said_dotted == each.dotted for each in readings if each.said_dotted is not None]
    if not any(each.dotted for each in readings):
        return Result("metadata", "skipped", "there are no dots to check it by")
    found = f"right in {sum(told)} of {len(told)} exposures" if told else "there is none"
    return Result("metadata", "ok", f"{found}; the door tells dots by the pixels")


def check_motion(readings: list[Reading]) -> Result:
    pairs = [each.moved_mm for each in readings if each.paired and each.head]
    if not pairs:
        return Result("motion", "skipped", "it is measured between a face with dots and without")
    moves = [moved_mm for moved_mm in pairs if moved_mm is not None]
    found = f"{len(moves)} of {len(pairs)} pictures could be registered to their depth"
    if moves:
        found += f", by a median of {median(moves):.1f} mm"
    if 2 * len(moves) < len(pairs):
        return Result("motion", "warning", found, "light the face better, with a lamp at night")
    return Result("motion", "ok", found)
