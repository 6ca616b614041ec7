"""The kinds of depth camera, and how those that are not stereo spoil the true depth."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.capture.frame import Lens
from facelatch.face.pose import Pose
from facelatch_trainer.simulator.noise import smooth_noise
from facelatch_trainer.simulator.stereo import D415, D435, StereoSensor

# The drift is a few fields, mixed by waves over yaw and pitch. A turn of this much renews it.
_DRIFT_FIELDS, _DRIFT_TURN_DEG = 6, 8


@dataclass(frozen=True)
class RangeSensor:
    """`noise` is new in every frame, except for the `fixed_share` of its variance. `drift` is a
    broad error that stays while the head does, and changes as it turns. Both are in mm at 1 m.
    `multipath` is how far light bouncing in hollows, and sinking into skin, bends the depth."""

    lens: Lens
    noise: float
    grain_px: float
    blur_px: float
    fixed_share: float = 0
    drift: float = 0
    drift_grain_px: float = 2.6
    multipath: float = 0
    unit_mm: float = 1

    def varied(self, rng: Generator) -> "RangeSensor":
        """Another unit of the same kind, on another day."""
        return replace(
            self,
            noise=self.noise * rng.uniform(0.4, 1.4),
            grain_px=self.grain_px * rng.uniform(0.6, 1.6),
            blur_px=self.blur_px * rng.uniform(0.4, 1.6),
            fixed_share=rng.choice([0, 0, rng.uniform(0, 0.5)]),
            drift=self.drift * rng.uniform(0.2, 1.2),
            drift_grain_px=self.drift_grain_px * rng.uniform(0.7, 1.6),
            multipath=self.multipath * rng.uniform(0.3, 1.7),
        )


class Take:
    """A sensor for a run of frames, with the errors that last from one to the next."""

    def __init__(self, sensor: RangeSensor, size: tuple[int, ...], rng: Generator) -> None:
        self._sensor, self._rng = sensor, rng
        self._fixed = smooth_noise(rng, size, sensor.grain_px)
        fields = range(_DRIFT_FIELDS if sensor.drift else 0)
        self._drifts = np.array([smooth_noise(rng, size, sensor.drift_grain_px) for _ in fields])
        self._waves = rng.normal(0, 1 / _DRIFT_TURN_DEG, (_DRIFT_FIELDS // 2, 2))

    def read(self, depth_mm: Array, brightness: Array, rough: Array, pose: Pose) -> Array:
        """Depth in the camera's units."""
        sensor, rng, size = self._sensor, self._rng, depth_mm.shape
        grain = smooth_noise(rng, size, sensor.grain_px) * (1 - sensor.fixed_share) ** 0.5
        noise = (grain + self._fixed * sensor.fixed_share**0.5) * sensor.noise * (1 + rough)
        if sensor.drift:
            phases = self._waves @ (pose.yaw_deg, pose.pitch_deg)
            mix = np.r_[np.cos(phases), np.sin(phases)] * sensor.drift / len(phases) ** 0.5
            noise += np.tensordot(mix.astype(np.float32), self._drifts, 1)
        steps = cv2.morphologyEx(depth_mm, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        # Blurring across an outline leaves pixels flying between the head and the wall.
        measured: Array = cv2.GaussianBlur(depth_mm, (0, 0), sensor.blur_px)
        far_off = np.abs(measured - depth_mm) > 15
        patchy = smooth_noise(rng, size, 2.0)
        measured = np.where(far_off & (patchy < 0.8), depth_mm, measured)
        lost = (far_off & (patchy < -0.3)) | (patchy > 2.9 - 1.6 * rough)
        lost |= (steps > 11 * depth_mm / sensor.lens.fx) & (patchy > 0)
        measured += noise * (depth_mm / 1000) / np.sqrt(brightness.clip(0.15, 1))
        measured += sensor.multipath * self._stray_light_mm(depth_mm, brightness)
        spikes = rng.integers(measured.size, size=measured.size // 1000)
        measured.flat[spikes] += rng.normal(0, 40, len(spikes))
        units = np.where(lost, 0, np.rint(measured / sensor.unit_mm))
        return units.clip(0, 65_535).astype(np.uint16)

    def _stray_light_mm(self, depth_mm: Array, brightness: Array) -> Array:
        nearest = float(np.percentile(depth_mm[::4, ::4], 2))
        head = np.minimum(depth_mm, nearest + 90)
        reach_px = 12 * self._sensor.lens.fx / nearest
        hollow = (head - cv2.GaussianBlur(head, (0, 0), reach_px)).clip(-8, 8)
        drift = smooth_noise(self._rng, depth_mm.shape, 2 * reach_px)
        return np.asarray(0.12 * hollow + 3 * (0.8 - brightness.clip(0, 1)) + 0.35 * drift)


Sensor = RangeSensor | StereoSensor
_SCANNER, _KINECT = Lens(640, 640, 800, 800, 319.5, 319.5), Lens(512, 424, 365, 365, 255.5, 211.5)
SENSORS: dict[str, Sensor] = {
    "scanner": RangeSensor(_SCANNER, 0.2, 0.5, 0.3, unit_mm=0.1),
    "d415": D415,
    "d435": D435,
    "tof": RangeSensor(_KINECT, 1.3, 0.4, 0.5, drift=1.0, drift_grain_px=4, multipath=1),
}
