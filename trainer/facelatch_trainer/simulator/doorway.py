"""A stereo camera at a door, exposure by exposure, with its settings in someone else's hands."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facelatch.arrays import Array
from facelatch.face.pose import Pose
from facelatch_trainer.simulator.lighting import Lighting
from facelatch_trainer.simulator.render import (
    Placed,
    Room,
    Surfaces,
    Window,
    draw_surfaces,
    whole_window,
    window_around,
)
from facelatch_trainer.simulator.stereo import Controls, StereoSensor, gamma_encoded
from facelatch_trainer.simulator.visitor import Visitor

# Head and shoulders lie within this reach of the throat.
_THROAT_MM, _REACH_MM = np.array([0, 80, 60]), 270
_WALL_MM = (1900, 3000)


@dataclass(frozen=True, eq=False)
class Images:
    """As the camera sends them, so on their side if it is. `color` comes through its own
    lens, and is grey in three planes, since a door uses only its brightness."""

    depth: Array
    infrared: Array
    color: Array | None


@dataclass(frozen=True)
class Mount:
    """`rotation` is the clockwise turn that makes the image upright. `tilt_deg` is downwards."""

    height_mm: float = 1450
    rotation: int = 0
    tilt_deg: float = 0

    @property
    def turn(self) -> Array:
        """From level, upright coordinates to the camera's."""
        angles = (self.tilt_deg, -self.rotation)
        turn: Array = Rotation.from_euler("xz", angles, degrees=True).as_matrix()
        return turn

    def seen(self, pose: Pose) -> Pose:
        """From a pose about the floor beneath the camera."""
        return Pose(self.turn @ pose.rotation, self.turn @ (pose.nose_mm + (0, self.height_mm, 0)))


class Doorway:
    """The empty room is matched once for each setting, to half a stop, since it never moves."""

    def __init__(
        self, sensor: StereoSensor, lighting: Lighting, rng: Generator, mount: Mount | None = None
    ) -> None:
        self.sensor, self.mount, self._rng = sensor, mount or Mount(), rng
        self._room = Room(lighting.turned(self.mount.turn), rng.uniform(*_WALL_MM))
        self._empty_surfaces: dict[bool, Surfaces] = {}
        self._empty_lights: dict[tuple[bool, float], tuple[Array, Array]] = {}
        self._empty_depths: dict[tuple[object, ...], Array] = {}

    def expose(self, controls: Controls, visitor: Visitor | None, time_s: float) -> Images:
        sensor, laser_mw = self.sensor, controls.laser_mw * controls.projector
        placed = visitor.placed_at(time_s) if visitor else []
        figures = [(figure, self.mount.seen(pose)) for figure, pose in placed]
        depth, infrared = self._empty(controls, laser_mw)
        if figures:
            body = figures[-1][1]
            window = window_around(
                sensor.lens, body.nose_mm + body.rotation @ _THROAT_MM, _REACH_MM
            )
            surfaces = self._draw(figures, window, controls.lamp)
            left, right = self._exposed(sensor.light_on_imagers(surfaces, laser_mw), controls)
            infrared[window] = left
            depth[window] = sensor.measure(left, right, surfaces, controls.unit_mm)
        return Images(depth, infrared, self._color(figures, controls) if controls.color else None)

    def _empty(self, controls: Controls, laser_mw: float) -> tuple[Array, Array]:
        sensor, lamp = self.sensor, controls.lamp
        if lamp not in self._empty_surfaces:
            self._empty_surfaces[lamp] = self._draw([], whole_window(sensor.lens), lamp)
        surfaces = self._empty_surfaces[lamp]
        if (lamp, laser_mw) not in self._empty_lights:
            self._empty_lights[lamp, laser_mw] = sensor.light_on_imagers(surfaces, laser_mw)
        lights = self._empty_lights[lamp, laser_mw]
        half_stops = round(2 * np.log2(controls.exposure_us * controls.gain))
        setting = (lamp, laser_mw, half_stops, controls.unit_mm)
        if setting not in self._empty_depths:
            left, right = self._exposed(lights, controls)
            self._empty_depths[setting] = sensor.measure(left, right, surfaces, controls.unit_mm)
        return self._empty_depths[setting].copy(), self._exposed(lights[:1], controls)[0]

    def _draw(self, figures: list[Placed], window: Window, lamp: bool) -> Surfaces:
        lighting, sensor = self._room.lighting, self.sensor
        room = replace(self._room, lighting=replace(lighting, lamp=lighting.lamp * lamp))
        draw = partial(draw_surfaces, zoom=sensor.zoom, projector_mm=sensor.projector_mm)
        return draw(figures, room, sensor.lens, window, self._rng)

    def _exposed(self, lights: tuple[Array, ...], controls: Controls) -> list[Array]:
        exposure = (controls.exposure_us, controls.gain)
        return [self.sensor.expose(light, *exposure, self._rng) for light in lights]

    def _color(self, figures: list[Placed], controls: Controls) -> Array:
        lens, aside = self.sensor.color_lens, (self.sensor.color_mm, 0, 0)
        moved = [(figure, Pose(pose.rotation, pose.nose_mm + aside)) for figure, pose in figures]
        room = replace(self._room, lighting=self._room.lighting.visible())
        albedo = figures[0][0].skin.visible if figures else None
        drawn = draw_surfaces(moved, room, lens, whole_window(lens), self._rng, albedo=albedo)
        exposure = (controls.color_exposure_us, controls.color_gain)
        linear = self.sensor.expose(drawn.brightness, *exposure, self._rng)
        return np.dstack([gamma_encoded(linear)] * 3)
