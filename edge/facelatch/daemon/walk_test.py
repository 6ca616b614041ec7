"""A walk test: each visit is judged as the door would judge it, and opens nothing."""

import time
from collections import deque
from collections.abc import Iterator

import numpy as np

from facelatch.capture.frame import Frame
from facelatch.control.aiming import advice, take_sample
from facelatch.control.requests import Coach, Progress
from facelatch.daemon.visit_detector import VisitDetector
from facelatch.face.sighting import Sighting
from facelatch.gallery.findings import unnamed
from facelatch.matching.verdict import Verdict
from facelatch.messages.walk_test import BAND_MM, CELLS, MAX_TRIES, Sight, Try

TELL_EVERY_S, MEASURED_FRAMES = 0.4, 4


def run(detector: VisitDetector, frames: Iterator[Frame], coach: Coach, limit_s: float) -> None:
    began_s, tell_at_s, recognizer = time.monotonic(), 0.0, detector.recognizer
    recent, tries = deque[Frame](maxlen=MEASURED_FRAMES), deque[Try](maxlen=MAX_TRIES)
    for frame in frames:
        recent.append(frame)
        seen, now_s = detector.see(frame, time.monotonic()), time.monotonic()
        if isinstance(seen, Verdict):
            margin = None if seen.score is None else round(seen.score - recognizer.threshold, 2)
            tries.append(Try(finding=unnamed(seen), margin=margin))
        share = min(1.0, (now_s - began_s) / limit_s)
        if now_s >= tell_at_s or share == 1:
            tell_at_s = now_s + TELL_EVERY_S
            sight = _sight(list(recent), detector.sighting or recognizer.sight(frame), tuple(tries))
            coach(Progress(hint=sight.advice, fraction=share, sight=sight))
        if share == 1:
            return


def _sight(frames: list[Frame], sighting: Sighting | None, tries: tuple[Try, ...]) -> Sight:
    frame, sample = frames[-1], take_sample(frames, sighting) if frames[1:] else None
    depth = _bands(frame)
    if not (sighting and sample):
        return Sight(depth=depth, advice=advice(None, 0), tries=tries)
    x, y = np.clip(np.divide(sighting.nose_px, frame.depth.shape[::-1]), 0, 1)
    full = np.iinfo(frame.picture.pixels.dtype).max if frame.picture else None
    return Sight(
        depth=depth,
        nose=(x, y),
        advice=advice(sighting, sample.mark_mm),
        brightness=full and round(sample.brightness / full, 2),
        noise_mm=round(sample.noise_mm, 1),
        tries=tries,
    )


def _bands(frame: Frame) -> tuple[str, ...]:
    """So coarse that a whole face lies in one band or two."""
    step = -(-max(frame.depth.shape) // CELLS)
    depth_mm = frame.depth[step // 2 :: step, step // 2 :: step] * frame.unit_mm
    return tuple(
        "".join(map(str, row)) for row in np.ceil(depth_mm / BAND_MM).clip(0, 9).astype(int)
    )
