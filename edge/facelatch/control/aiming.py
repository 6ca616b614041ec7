"""How well the camera sees whoever stands there, for `doctor` and for a walk test."""

import math
from dataclasses import dataclass

import numpy as np

from facelatch.capture.camera import mark_mm
from facelatch.capture.frame import Frame
from facelatch.face.sighting import Sighting

PATCH_MM = 40  # either side of the nose
BEFORE_MARK_MM, BEHIND_MARK_MM = 100, 200


@dataclass(frozen=True)
class Sample:
    """A patch of the face over a few frames, or with nobody there, of the middle of the view."""

    on_face: bool
    fill: float
    distance_mm: float
    noise_mm: float
    brightness: float
    glare: float
    mark_mm: int

    @property
    def place(self) -> str:
        return "the face" if self.on_face else "the middle of the view"


def advice(sighting: Sighting | None, mark_mm: int) -> str:
    if sighting is None:
        return "No face. If the view is not upright, set [camera] rotation."
    verdict = sighting.problem or "good"
    near_mm, far_mm = mark_mm - BEFORE_MARK_MM, mark_mm + BEHIND_MARK_MM
    if not sighting.problem and not near_mm <= sighting.distance_mm <= far_mm:
        verdict = f"usable, but {near_mm / 1000:g} to {far_mm / 1000:g} m is best"
    return (
        f"Face at {sighting.distance_mm / 1000:.2f} m, turned {sighting.yaw_deg:+.0f}°, "
        f"tilted {sighting.pitch_deg:+.0f}°: {verdict}"
    )


def take_sample(frames: list[Frame], sighting: Sighting | None) -> Sample:
    lens = frames[-1].lens
    x, y, reach = lens.cx, lens.cy, min(lens.width, lens.height) / 6
    if sighting:
        (x, y), reach = sighting.nose_px, PATCH_MM * lens.fx / sighting.distance_mm
    patch = np.s_[
        max(0, round(y - reach)) : round(y + reach), max(0, round(x - reach)) : round(x + reach)
    ]
    depth_mm = np.stack([frame.depth[patch] * frame.unit_mm for frame in frames])
    seen = depth_mm > 0
    pixels = np.array([frame.picture.pixels[patch] for frame in frames if frame.picture], float)
    if len(pixels) < len(frames):
        pixels = np.zeros(seen.shape)
    lit = pixels[seen] if seen.any() else pixels  # aligned colour is black where depth is missing
    return Sample(
        on_face=sighting is not None,
        fill=float(seen.mean()),
        distance_mm=float(np.median(depth_mm[seen])) if seen.any() else math.inf,
        noise_mm=_noise_mm(depth_mm[:, seen.all(axis=0)]),
        brightness=float(np.median(lit)),
        glare=float((lit >= 250).mean()),
        mark_mm=mark_mm(frames[-1].nearest_mm),
    )


def _noise_mm(depth_mm: np.ndarray) -> float:
    """The standard deviation of a reading, from (frames, pixels), with swaying taken out."""
    if not depth_mm.size:
        return 0.0
    change = np.diff(depth_mm, axis=0)
    size = np.abs(change - np.median(change, axis=1, keepdims=True))
    spikeless = np.minimum(size, np.percentile(size, 95))
    return float(spikeless.mean() * math.sqrt(math.pi) / 2)
