"""An active stereo camera, worked from its optics: a projector's dots, two imagers and a matcher.

No error is added to the depth. It comes from speckle, shot noise, clipping and the matching window.
"""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import Lens
from facelatch_trainer.simulator.census import match
from facelatch_trainer.simulator.noise import white_noise
from facelatch_trainer.simulator.render import Surfaces

BASE_GAIN = 16
# A dot's peak, in a light's units, for each milliwatt of the laser.
_DOT_PER_MW = 0.4
# The pattern is drawn as a lens of this focal length would see it from the projector.
_PATTERN_FOCAL, _PATTERN_SIDE, _DOT_SPACING, _DOT_SIGMA = 850, 2112, 16, 2.9
_SPECKLE_SIDE, _SPECKLE_A_MM = 256, 2
_ELECTRONS_A_LEVEL, _READ_NOISE = 40, 0.4


@dataclass(frozen=True)
class Controls:
    """What a driver sets, in the SDK's units, and the door's lamp."""

    exposure_us: float = 8500
    gain: float = BASE_GAIN
    laser_mw: float = 150
    projector: bool = True
    lamp: bool = True
    unit_mm: float = 1
    color: bool = False
    color_exposure_us: float = 15_600
    color_gain: float = BASE_GAIN


@dataclass(frozen=True)
class StereoSensor:
    """`lens` is the left imager's. The projector and the right imager lie to its right, and the
    colour imager to its left. `window_px` is the width of the matcher's window, and `noise`
    scales speckle and shot noise, so that a few frames can stand for many. It is drawn with `zoom`
    samples a pixel each way, and 1 is three times as quick."""

    lens: Lens
    color_lens: Lens
    baseline_mm: float
    projector_mm: float
    color_mm: float = 15
    speckle: float = 0.2
    blur_px: float = 0.55
    window_px: float = 2.6
    noise: float = 1
    zoom: int = 2
    unit_mm: float = 1

    def varied(self, rng: Generator) -> "StereoSensor":
        """Another unit of the same kind, with another preset."""
        return replace(
            self,
            speckle=self.speckle * rng.uniform(0.6, 1.5),
            blur_px=self.blur_px * rng.uniform(0.7, 1.4),
            window_px=self.window_px * rng.uniform(0.75, 1.2),
        )

    def at(self, width: int, height: int) -> "StereoSensor":
        """In another of its modes, which keeps the height of the view."""

        def scaled(lens: Lens) -> Lens:
            focal = lens.fx * height / lens.height
            return Lens(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

        return replace(self, lens=scaled(self.lens), color_lens=scaled(self.color_lens))

    def light_on_imagers(self, surfaces: Surfaces, laser_mw: float) -> tuple[Array, Array]:
        """For the left and the right, from surfaces drawn at `zoom`. The right one is wider by
        `margin_px`, on its left."""
        rig = (self.projector_mm, _DOT_PER_MW * laser_mw, self.speckle * self.noise)
        maps = (surfaces.depth_mm, surfaces.brightness, surfaces.projected)
        places = (surfaces.x_mm, surfaces.y_mm, surfaces.rough)
        left, right = _dotted(*maps, *places, surfaces.lens, np.array(rig, "f4"), *_projector())
        disparity = np.float32(self.zoom * self.lens.fx * self.baseline_mm) / surfaces.depth_mm
        right = _shifted(right, disparity, self.zoom * self.margin_px(surfaces))
        return self.focused(left), self.focused(right)

    def margin_px(self, surfaces: Surfaces) -> int:
        return int(self.lens.fx * self.baseline_mm / surfaces.depth_mm.min()) + 4

    def focused(self, light: Array) -> Array:
        pixels = cv2.resize(light, None, None, 1 / self.zoom, 1 / self.zoom, cv2.INTER_AREA)
        return cv2.GaussianBlur(pixels, (5, 5), self.blur_px)

    def expose(self, light: Array, exposure_us: float, gain: float, rng: Generator) -> Array:
        """Eight linear bits, with shot noise and clipping."""
        levels = light.clip(0) * np.float32(exposure_us / 1000)
        variance = levels / np.float32(_ELECTRONS_A_LEVEL) + np.float32(_READ_NOISE**2)
        levels += white_noise(rng, levels.shape) * np.sqrt(variance) * np.float32(self.noise)
        return np.asarray((levels * np.float32(gain / BASE_GAIN) + 0.5).clip(0, 255), np.uint8)

    def measure(self, left: Array, right: Array, surfaces: Surfaces, unit_mm: float) -> Array:
        """Depth in the camera's units. The truth only spares the matcher most of its search."""
        span = np.float32(self.lens.fx * self.baseline_mm)
        true_px = span / surfaces.depth_mm[:: self.zoom, :: self.zoom]
        disparity = match(left, right, true_px, self.window_px)
        read = (disparity > 0) & ~surfaces.glint[:: self.zoom, :: self.zoom]
        units = np.rint(span / np.float32(unit_mm) / np.maximum(disparity, 0.1))
        return np.asarray(units * (read & (units < 65_536)), np.uint16)


def gamma_encoded(linear: Array) -> Array:
    """As a colour imager sends its eight bits."""
    return cv2.LUT(linear, np.rint(255 * np.linspace(0, 1, 256) ** (1 / 2.2)).astype(np.uint8))


@cache
def _projector() -> tuple[Array, Array]:
    """Dots on a jittered lattice, and each imager's speckle (2, side, side)."""
    rng, pattern = np.random.default_rng(0), np.zeros((_PATTERN_SIDE,) * 2, np.float32)
    rows, columns = np.indices((_PATTERN_SIDE // _DOT_SPACING - 1,) * 2)
    places = (
        np.stack([rows, columns + rows % 2 / 2]) + 0.5 + rng.uniform(-0.35, 0.35, (2, *rows.shape))
    )
    pattern[tuple((places * _DOT_SPACING).astype(int))] = rng.uniform(0.7, 1.1, rows.shape)
    pattern = cv2.GaussianBlur(pattern, (0, 0), _DOT_SIGMA) * np.float32(2 * np.pi * _DOT_SIGMA**2)
    fields = (rng.standard_normal((_SPECKLE_SIDE,) * 2, np.float32) for _ in range(2))
    speckle = np.array([cv2.GaussianBlur(one, (0, 0), 1.5) for one in fields])
    return pattern, speckle / speckle.std()


@compiled
def _dotted(
    depth: Array,
    brightness: Array,
    projected: Array,
    x_mm: Array,
    y_mm: Array,
    rough: Array,
    lens: Array,
    rig: Array,
    pattern: Array,
    speckle: Array,
) -> tuple[Array, Array]:
    """Each imager has speckle of its own, which is fixed to the surface and to the dot."""
    left, right = np.empty_like(depth), np.empty_like(depth)
    projector_mm, peak, contrast = rig
    focal, middle = np.float32(_PATTERN_FOCAL), np.float32(_PATTERN_SIDE / 2)
    last, wrap = np.float32(_PATTERN_SIDE - 2), _SPECKLE_SIDE - 1
    for row in range(depth.shape[0]):
        i = np.int32(min(max((row - lens[3]) / lens[1] * focal + middle, 0), last))
        for column in range(depth.shape[1]):
            across = (np.float32(column) - lens[2]) / lens[0] - projector_mm / depth[row, column]
            u = min(max(across * focal + middle, np.float32(0)), last)
            j = np.int32(u)
            dot = pattern[i, j] + (pattern[i, j + 1] - pattern[i, j]) * (u - np.float32(j))
            dot *= peak * projected[row, column]
            a = np.int32(y_mm[row, column] * _SPECKLE_A_MM) & wrap
            b = np.int32(x_mm[row, column] * _SPECKLE_A_MM) & wrap
            grain = contrast * (np.float32(1) + np.float32(2) * rough[row, column])
            one = (
                np.float32(0.8) * speckle[0, a, b]
                + np.float32(0.6) * speckle[1, i & wrap, j & wrap]
            )
            two = (
                np.float32(0.8) * speckle[1, a, b]
                + np.float32(0.6) * speckle[0, i & wrap, j & wrap]
            )
            here = brightness[row, column]
            left[row, column] = here + dot * max(np.float32(1) + grain * one, np.float32(0))
            right[row, column] = here + dot * max(np.float32(1) + grain * two, np.float32(0))
    return left, right


@compiled
def _shifted(light: Array, disparity: Array, margin: int) -> Array:
    """The same surfaces from the right imager. What it alone sees repeats its neighbour."""
    seen = np.zeros((light.shape[0], light.shape[1] + margin), np.float32)
    for row in range(light.shape[0]):
        # From the right, so that whatever hides a surface is drawn before it.
        drawn = seen.shape[1]
        for column in range(light.shape[1] - 2, -1, -1):
            start = np.float32(column + margin) - disparity[row, column]
            stop = np.float32(column + 1 + margin) - disparity[row, column + 1]
            slope = (light[row, column + 1] - light[row, column]) / max(stop - start, 0.1)
            while drawn > 0 and drawn - 1 >= start:
                drawn -= 1
                seen[row, drawn] = light[row, column] + slope * (min(drawn, stop) - start)
    return seen


D435 = StereoSensor(
    Lens(848, 480, 425, 425, 423.5, 239.5), Lens(848, 480, 613, 613, 423.5, 239.5), 50, 29
)
D415 = StereoSensor(
    Lens(1280, 720, 920, 920, 639.5, 359.5), Lens(1280, 720, 920, 920, 639.5, 359.5), 55, 35
)
