"""How each kind of depth camera spoils the true depth."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.capture.frame import Lens
from facelatch_trainer.simulator.person import smooth_noise


@dataclass(frozen=True)
class Sensor:
    """`noise` is in pixels of disparity if there is a baseline, and otherwise in mm at one metre.
    `fixed_share` is the part of its variance that stays put from frame to frame.
    `multipath` is how far light bouncing in hollows, and sinking into skin, bends the depth."""

    lens: Lens
    noise: float
    grain_px: float
    blur_px: float
    baseline_mm: float = 0
    fixed_share: float = 0
    multipath: float = 0
    unit_mm: float = 1

    def varied(self, rng: Generator) -> "Sensor":
        """Another unit of the same kind, on another day."""
        return replace(
            self,
            noise=self.noise * rng.uniform(0.55, 1.4),
            grain_px=self.grain_px * rng.uniform(0.6, 1.6),
            blur_px=self.blur_px * rng.uniform(0.4, 1.6),
            fixed_share=rng.choice([0, 0, rng.uniform(0, 0.5)]),
            multipath=self.multipath * rng.uniform(0.3, 1.7),
        )

    def read(
        self, depth_mm: Array, brightness: Array, hair: Array, fixed: Array, rng: Generator
    ) -> Array:
        """Depth in this camera's units. `fixed` is the unit noise that it repeats."""
        size = depth_mm.shape
        grain = smooth_noise(rng, size, self.grain_px) * (1 - self.fixed_share) ** 0.5
        noise = (grain + fixed * self.fixed_share**0.5) * self.noise * (1 + hair)
        steps = cv2.morphologyEx(depth_mm, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        # Blurring across an outline leaves pixels flying between the head and the wall.
        measured: Array = cv2.GaussianBlur(depth_mm, (0, 0), self.blur_px)
        far_off = np.abs(measured - depth_mm) > 15
        patchy = smooth_noise(rng, size, 2.0)
        measured = np.where(far_off & (patchy < 0.8), depth_mm, measured)
        lost = (far_off & (patchy < -0.3)) | (patchy > 2.9 - 1.6 * hair)
        lost |= (steps > 11 * depth_mm / self.lens.fx) & (patchy > 0)
        if self.baseline_mm:
            span = self.lens.fx * self.baseline_mm
            lost |= _shadowed(span / depth_mm)
            measured = span / (np.rint((span / measured + noise) * 32) / 32).clip(1)
        else:
            measured += noise * (depth_mm / 1000) / np.sqrt(brightness.clip(0.15, 1))
            measured += self.multipath * self._stray_light_mm(depth_mm, brightness, rng)
        spikes = rng.integers(measured.size, size=measured.size // 1000)
        measured.flat[spikes] += rng.normal(0, 40, len(spikes))
        return np.where(lost, 0, np.rint(measured / self.unit_mm)).clip(0, 65_535).astype(np.uint16)

    def _stray_light_mm(self, depth_mm: Array, brightness: Array, rng: Generator) -> Array:
        nearest = float(np.percentile(depth_mm[::4, ::4], 2))
        head = np.minimum(depth_mm, nearest + 90)
        reach_px = 12 * self.lens.fx / nearest
        hollow = (head - cv2.GaussianBlur(head, (0, 0), reach_px)).clip(-8, 8)
        drift = smooth_noise(rng, depth_mm.shape, 2 * reach_px)
        return np.asarray(0.12 * hollow + 3 * (0.8 - brightness.clip(0, 1)) + 0.35 * drift)


def _shadowed(disparity: Array) -> Array:
    """Where something nearer hides a pixel from the second camera."""
    there = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    hidden: Array = there > np.minimum.accumulate(there[:, ::-1], axis=1)[:, ::-1] + 0.5
    return hidden


SENSORS = {
    "scanner": Sensor(Lens(640, 640, 800, 800, 319.5, 319.5), 0.2, 0.5, 0.3, unit_mm=0.1),
    "d415": Sensor(Lens(1280, 720, 920, 920, 639.5, 359.5), 0.09, 2.0, 1.5, baseline_mm=55),
    "d435": Sensor(Lens(848, 480, 425, 425, 423.5, 239.5), 0.09, 1.8, 1.2, baseline_mm=50),
    "tof": Sensor(Lens(512, 424, 365, 365, 255.5, 211.5), 1.3, 0.4, 0.5, multipath=1),
}
