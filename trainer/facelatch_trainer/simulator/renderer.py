"""Frames as a good driver hands them over: well exposed, with a dot-free picture in register."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.capture.frame import Frame, Picture, PictureKind
from facelatch_trainer.simulator.lighting import RATED_AT_MM, Lighting
from facelatch_trainer.simulator.render import (
    Placed,
    Room,
    Surfaces,
    draw_surfaces,
    whole_window,
    window_around,
)
from facelatch_trainer.simulator.sensor import RangeSensor, Sensor, Take
from facelatch_trainer.simulator.stereo import BASE_GAIN, D435, gamma_encoded

_REACH_MM = 140
_LASER_MW = 360
_FACE_LEVELS, _LONGEST_US = (50, 110), 15_000
_FACE_DEEP_MM = 60


class Renderer:
    """One stay of a figure around `centre_mm`. The wall and the lights stay put as it moves.
    Without `whole`, only a window around the head is drawn."""

    def __init__(
        self, sensor: Sensor, centre_mm: Array, lighting: Lighting, whole: bool, rng: Generator
    ) -> None:
        lens, self._sensor, self._rng = sensor.lens, sensor, rng
        self._window = whole_window(lens) if whole else window_around(lens, centre_mm, _REACH_MM)
        self._room = Room(lighting, centre_mm[2] + rng.uniform(450, 1500), rng.normal(0, 0.08))
        self._level = rng.uniform(*_FACE_LEVELS)
        # Other cameras' pictures have the same noise as a RealSense's.
        self._imager = D435 if isinstance(sensor, RangeSensor) else sensor
        if isinstance(sensor, RangeSensor):
            self._take = Take(sensor, tuple(side.stop - side.start for side in self._window), rng)

    def render(
        self, figures: Sequence[Placed], picture: PictureKind | None, flat: bool = False
    ) -> tuple[Frame, Array]:
        """The frame, and for each pixel whether it shows something other than skin."""
        sensor, rng, (figure, pose) = self._sensor, self._rng, figures[0]
        zoom = 1 if isinstance(sensor, RangeSensor) else sensor.zoom
        draw = partial(
            draw_surfaces, figures, lens=sensor.lens, window=self._window, rng=rng, zoom=zoom
        )
        surfaces = draw(self._room, projector_mm=self._imager.projector_mm, flat=flat)
        if isinstance(sensor, RangeSensor):
            echo = surfaces.projected * np.float32((pose.nose_mm[2] / RATED_AT_MM) ** 2)
            depth = self._take.read(surfaces.depth_mm, echo, surfaces.rough, pose) * ~surfaces.glint
        else:
            lights = sensor.light_on_imagers(surfaces, _LASER_MW)
            exposure = self._metered(surfaces)
            left, right = (sensor.expose(light, *exposure, rng) for light in lights)
            depth = sensor.measure(left, right, surfaces, sensor.unit_mm)
        worn = self._in_frame((surfaces.worn[::zoom, ::zoom] > 0.5).astype(np.uint8))
        if picture == "color":
            room = Room(self._room.lighting.visible(), self._room.wall_mm, self._room.slant)
            surfaces = draw(room, albedo=figure.skin.visible)
        photograph = picture and Picture(self._in_frame(self._picture(surfaces, picture)), picture)
        return Frame(self._in_frame(depth), sensor.unit_mm, sensor.lens, photograph), worn

    def _picture(self, surfaces: Surfaces, kind: PictureKind) -> Array:
        light = surfaces.brightness
        if isinstance(self._sensor, RangeSensor):
            light = cv2.GaussianBlur(light, (0, 0), 0.7)
        else:
            light = self._sensor.focused(light)
        pixels = self._imager.expose(light, *self._metered(surfaces), self._rng)
        return gamma_encoded(pixels) if kind == "color" else pixels

    def _metered(self, surfaces: Surfaces) -> tuple[float, float]:
        """Exposure and gain for the nearest thing."""
        depth_mm, brightness = surfaces.depth_mm[::8, ::8], surfaces.brightness[::8, ::8]
        face = brightness[depth_mm < depth_mm.min() + _FACE_DEEP_MM]
        wanted_us = 1000 * self._level / float(np.quantile(face, 0.7))
        return min(wanted_us, _LONGEST_US), BASE_GAIN * float(
            np.clip(wanted_us / _LONGEST_US, 1, 15)
        )

    def _in_frame(self, image: Array) -> Array:
        whole = np.zeros((self._sensor.lens.height, self._sensor.lens.width), image.dtype)
        whole[self._window] = image
        return whole
