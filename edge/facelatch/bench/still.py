"""Stills as a scene for the simulated D435: a capture, lit and dotted as the driver asks.

This is arithmetic on a finished frame. The trainer's simulator works from the optics instead.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.bench.d435 import Setting
from facelatch.capture.frame import Frame

AS_TAKEN_US = 4000  # the exposure at which a picture is as bright as it was taken
_DOT_LEVELS = 130  # then, at 150 mW and half a metre
_DOT_SPACING_PX, _DOT_PX = 8, 1.2
_LEAST_DOT = 2
_WALL_MM, _WALL_LEVEL = 2500, 10


@dataclass(frozen=True, eq=False)
class Images:
    depth: Array
    infrared: Array
    color: Array | None


@cache
def dot_pattern(height: int, width: int) -> Array:
    """From 0 to 1, on a jittered lattice."""
    places = np.mgrid[4 : height - 4 : _DOT_SPACING_PX, 4 : width - 4 : _DOT_SPACING_PX]
    pattern = np.zeros((height, width), np.float32)
    pattern[tuple(places + np.random.default_rng(0).integers(-2, 3, places.shape))] = 1
    return cv2.GaussianBlur(pattern, (0, 0), _DOT_PX) * np.float32(2 * np.pi * _DOT_PX**2)


class Still:
    """`light` scales the frame's own picture. `window` is the brightness behind the visitor, and
    `speed_px_s` how fast they move to the right and down. Each may be changed at any time."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self.light = frame, 1.0
        self._whole: tuple[Frame, Array, Array] | None = None
        self.window: float | None = None
        self.speed_px_s = (0.0, 0.0)
        self.pattern = dot_pattern(*frame.depth.shape)
        self._random = np.random.default_rng(0)
        self._noise = self._random.standard_normal(frame.depth.size + 1000, np.float32)

    def at(self, time_s: float) -> tuple[Array, Array]:
        """The depth in millimetres, and the picture as it was taken."""
        if self._whole is None or self._whole[0] is not self.frame:
            self._whole = (self.frame, *_before_a_wall(self.frame))
        (_, depth_mm, pixels), (right, down) = self._whole, np.multiply(self.speed_px_s, time_s)
        if not (right or down):
            return depth_mm, pixels
        shift, size = np.array([[1, 0, right], [0, 1, down]]), depth_mm.shape[::-1]
        return (
            cv2.warpAffine(depth_mm, shift, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE),
            cv2.warpAffine(pixels, shift, size, None, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE),
        )

    def __call__(self, setting: Setting, time_s: float) -> Images:
        depth_mm, light = self.at(time_s)
        light = light * np.float32(self.light)
        if self.window is not None:
            light[depth_mm > 1500] = self.window
        scale = np.float32(setting.exposure_us * setting.gain / 16 / AS_TAKEN_US)
        dots = np.float32(_DOT_LEVELS * setting.laser_mw / 150 * 500**2 * scale) / depth_mm**2
        dots *= setting.projector
        start = self._random.integers(1000)
        noise = self._noise[start : start + light.size].reshape(light.shape)
        plain = light * scale
        infrared = _eight_bit(plain + dots * self.pattern + noise)
        # A matcher needs something to match: dots, or failing those a little light.
        matched = (plain < 255) & ((dots > _LEAST_DOT) | ((plain > 20) & (noise > 0)))
        depth = (depth_mm + noise * np.float32(0.3)) / np.float32(setting.unit_mm) + np.float32(0.5)
        color = None
        if setting.color:
            linear = light * np.float32(setting.color_exposure_us / AS_TAKEN_US / 255)
            color = np.dstack([_eight_bit(255 * np.sqrt(linear))] * 3)
        return Images((depth * (matched & (depth < 65_535))).astype(np.uint16), infrared, color)


def _before_a_wall(frame: Frame) -> tuple[Array, Array]:
    """Its small holes are filled, and a wall stands in the large ones."""
    closed = cv2.morphologyEx(frame.depth, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    depth_mm = np.where(frame.depth, frame.depth, closed) * np.float32(frame.unit_mm)
    pixels = (frame.picture.pixels if frame.picture else closed * 0).astype(np.float32)
    pixels[closed == 0], depth_mm[closed == 0] = _WALL_LEVEL, _WALL_MM
    return depth_mm, pixels


def _eight_bit(levels: Array) -> Array:
    pixels: Array = levels.clip(0, 255).astype(np.uint8)
    return pixels
