"""Draw a figure as one camera sees it, lit by the camera's lamp and by the room."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.capture.frame import Frame, Picture
from facelatch.capture.raster import rasterise
from facelatch.face.pose import Pose
from facelatch_trainer.simulator.glasses import Glasses
from facelatch_trainer.simulator.mesh import Mesh
from facelatch_trainer.simulator.noise import FRONT_SIDE_MM, smooth_noise, white_noise
from facelatch_trainer.simulator.sensor import Sensor, Take

_REACH_MM = 150
_AMBIENT, _WALL_BRIGHTNESS, _GLINT_BRIGHTNESS = 0.15, 0.1, 2.5
_GLINT_MM = 6


@dataclass(frozen=True, eq=False)
class Figure:
    """The mesh's first vertices have their places `skin_at_mm` (n, 2) on the `skin`."""

    mesh: Mesh
    skin_at_mm: Array = field(default_factory=lambda: np.zeros((0, 2)))
    skin: Array = field(default_factory=lambda: np.ones((1, 1), np.float32))
    lenses: Mesh | None = None
    glasses: Glasses | None = None

    @cached_property
    def normals(self) -> Array:
        return self.mesh.normals()


@dataclass(frozen=True, eq=False)
class Lights:
    """`directions` (3, 2) point to the lamp and to the daylight. Their lengths are strengths."""

    directions: Array
    exposure: float

    @classmethod
    def draw(cls, daylight: float, rng: Generator) -> "Lights":
        lamp = [*rng.normal(0, 0.15, 2), -1]
        window = np.array([rng.normal(0, 1), rng.normal(-0.3, 0.4), rng.uniform(-0.8, 0)])
        directions = np.column_stack([lamp, daylight * window / np.linalg.norm(window)])
        return cls(directions, rng.uniform(90, 190) / (1 + daylight / 2))


class Renderer:
    """One stay of a figure around `centre_mm`. The wall and the lights stay put as it moves."""

    def __init__(
        self, sensor: Sensor, centre_mm: Array, lights: Lights, whole: bool, rng: Generator
    ) -> None:
        lens, self._sensor, self._rng, self._distance_mm = sensor.lens, sensor, rng, centre_mm[2]
        reach = np.inf if whole else _REACH_MM * lens.fx / centre_mm[2]
        column, row = centre_mm[:2] / centre_mm[2] * lens.fx + (lens.cx, lens.cy)
        self._window = (
            slice(int(max(row - reach, 0)), int(min(row + reach, lens.height))),
            slice(int(max(column - reach, 0)), int(min(column + reach, lens.width))),
        )
        rows, columns = self._size = tuple(side.stop - side.start for side in self._window)
        slant_mm = np.arange(columns) * rng.normal(0, 150) / lens.fx
        self._wall_mm = np.asarray(centre_mm[2] + rng.uniform(350, 1500) + slant_mm, np.float32)
        self._take = Take(sensor, (rows, columns), rng)
        self._lights = lights
        self._backdrop: Array | None = None

    def stand(self, backdrop: Mesh) -> None:
        """Add something that stays put, in the camera's coordinates."""
        self._backdrop = self._draw(Figure(backdrop), Pose(np.eye(3), np.zeros(3)))

    def render(
        self, figure: Figure, pose: Pose, picture: bool, flat: bool = False
    ) -> tuple[Frame, Array]:
        """The frame, and for each pixel whether it shows something other than skin."""
        drawn = self._draw(figure, pose)
        if self._backdrop is not None:
            nearer = self._backdrop[..., 0] < drawn[..., 0]
            cv2.copyTo(self._backdrop, nearer.view(np.uint8), drawn)
        true_mm, skin_x, skin_y, bare, other, rough, worn = cv2.split(drawn)
        body = np.isfinite(true_mm)
        true_mm = np.where(body, true_mm, self._wall_mm)
        skin = cv2.remap(figure.skin, skin_x, skin_y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        brightness = np.where(body, skin * bare + other, np.float32(_WALL_BRIGHTNESS))
        blind = self._look_through_lenses(figure, pose, true_mm, brightness)
        if flat:
            true_mm = np.full(self._size, pose.nose_mm[2], np.float32)
        depth = self._take.read(true_mm, brightness, rough, pose) * ~blind
        lens = self._sensor.lens
        photograph = (
            Picture(self._in_frame(self._expose(brightness)), "infrared") if picture else None
        )
        frame = Frame(self._in_frame(depth), self._sensor.unit_mm, lens, photograph)
        return frame, self._in_frame((worn > 0.5).astype(np.uint8))

    def _draw(self, figure: Figure, pose: Pose) -> Array:
        mesh, normals = figure.mesh, figure.normals
        corners = np.zeros((len(normals), 9), np.float32)
        corners[:, :3] = self._project(mesh, pose)
        corners[: len(figure.skin_at_mm), 3:5] = figure.skin_at_mm + FRONT_SIDE_MM // 2
        lights = np.asarray(pose.rotation.T @ self._lights.directions, np.float32)
        lamp, daylight = (normals @ lights).T
        # Normals may point either way; the side that the camera sees is the lit one.
        shade = np.abs(lamp) * (1 - _AMBIENT) * (self._distance_mm / corners[:, 2]) ** 2
        shade += _AMBIENT + np.maximum(daylight * np.sign(lamp), 0)
        corners[:, 5], corners[:, 6] = shade * mesh.skin, shade * (1 - mesh.skin) * mesh.albedo
        corners[:, 7], corners[:, 8] = mesh.rough, mesh.worn
        return rasterise(corners, mesh.triangles, (self._size[0], self._size[1]))

    def _project(self, mesh: Mesh, pose: Pose) -> Array:
        lens = self._sensor.lens
        turn, shift = pose.rotation.astype(np.float32), pose.nose_mm.astype(np.float32)
        x, y, z = turn @ mesh.vertices_mm.T + shift[:, None]
        z = z.clip(1)
        columns = x / z * lens.fx + (lens.cx - self._window[1].start)
        return np.column_stack([columns, y / z * lens.fy + (lens.cy - self._window[0].start), z])

    def _look_through_lenses(
        self, figure: Figure, pose: Pose, depth_mm: Array, brightness: Array
    ) -> Array:
        """Changes depth and brightness behind the lenses, and returns where a glint blinds."""
        if figure.lenses is None or figure.glasses is None:
            return np.zeros(self._size, bool)
        corners = self._project(figure.lenses, pose)
        behind = rasterise(corners, figure.lenses.triangles, depth_mm.shape)[..., 0] < depth_mm
        depth_mm += behind * np.float32(figure.glasses.refraction_mm)
        patchy = smooth_noise(
            self._rng, self._size, _GLINT_MM * self._sensor.lens.fx / pose.nose_mm[2]
        )
        brightest = np.quantile(patchy[behind], 1 - figure.glasses.glint) if behind.any() else 0
        glint: Array = behind & (patchy > brightest)
        brightness[behind] *= 0.85
        brightness[glint] = _GLINT_BRIGHTNESS
        return glint

    def _expose(self, brightness: Array) -> Array:
        light = cv2.GaussianBlur(brightness, (0, 0), 0.7) * self._lights.exposure
        light += white_noise(self._rng, self._size) * 0.15 * np.sqrt(light.clip(0))
        return np.asarray(light.clip(0, 255), np.uint8)

    def _in_frame(self, image: Array) -> Array:
        whole = np.zeros((self._sensor.lens.height, self._sensor.lens.width), image.dtype)
        whole[self._window] = image
        return whole
