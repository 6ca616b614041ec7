"""The light at a door, and how it falls on a figure, with cast shadows and gloss.

A light's strength is the grey levels that it gives a white surface in a millisecond at base gain.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array, compiled
from facelatch.capture.raster import rasterise
from facelatch.face.pose import Pose, upright_axes
from facelatch_trainer.simulator.mesh import Mesh

LIGHTS = ("lamp", "ceiling", "window", "backlit", "dark")
# The lamp's and the projector's strengths are given at this distance.
RATED_AT_MM = 500
_NIGHT, _DAY = (0.2, 2), (8, 200)
_PORCH_LIGHT = 8
_ROOM_LIGHT_MM = 2500
_SHADOW_SIDE, _SHADOW_PIXEL_MM, _SHADOW_BIAS_MM, _PENUMBRA_MM = 128, 3.0, 4, 6
_HEAD_CENTRE_MM = np.array([0, 0, 80])
_WRAP, _GLOSS = np.float32(0.15), np.float32(0.1)


@dataclass(frozen=True, eq=False)
class Lighting:
    """In an upright camera's coordinates. `key` is the room's main light, which lies `toward`
    that way from the visitor, and `fill` what the walls throw back. `backlight` is the brightness
    of a window behind the visitor. `lamp` is the door's own, and infrared."""

    toward: Array = field(default_factory=lambda: np.array([0, -0.6, -0.8]))
    key: float = 0
    fill: float = 0.2
    backlight: float = 0
    lamp: float = 30
    lamp_mm: Array = field(default_factory=lambda: np.array([0, -40.0, 0]))

    def visible(self) -> "Lighting":
        """As a colour imager sees it. A door with a lamp has a porch light too, whose LEDs give
        no infrared."""
        porch = _PORCH_LIGHT * bool(self.lamp)
        return replace(self, key=max(self.key, porch), fill=max(self.fill, porch / 4), lamp=0)

    def turned(self, turn: Array) -> "Lighting":
        return replace(self, toward=turn @ self.toward, lamp_mm=turn @ self.lamp_mm)


def draw_lighting(kind: str, rng: Generator) -> Lighting:
    """One of `LIGHTS`. From the darkest night to the brightest day is 1,000 to 1."""
    night, day = (float(np.exp(rng.uniform(*np.log(span)))) for span in (_NIGHT, _DAY))
    fill = day * rng.uniform(0.12, 0.35)
    side = rng.choice([-1, 1])
    above = np.array([rng.normal(0, 0.3), -1, rng.uniform(-0.9, -0.1)])
    beside = np.array([side, rng.uniform(-0.5, 0.1), rng.uniform(-0.9, 0)])
    behind = np.array([side * rng.uniform(0, 0.6), -0.3, 1])
    toward, key, fill, backlight = {
        "lamp": (above - (0, 0, 0.7), 0, night, 0),
        "ceiling": (above, day, fill, 0),
        "window": (beside, day, fill, 0),
        "backlit": (behind, day, fill / 4, 12 * day),
        "dark": (above, 0, _NIGHT[0], 0),
    }[kind]
    lamp = rng.uniform(20, 40) * (kind != "dark")
    lamp_mm = np.array([*rng.uniform(-60, 60, 2), 0])
    return Lighting(toward / np.linalg.norm(toward), key, fill, backlight, lamp, lamp_mm)


class Shader:
    """Lights one mesh. Its shadows are worked out again only once it has turned a few degrees."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh, self._normals = mesh, mesh.normals()
        self._shadows: dict[tuple[int, ...], Array] = {}

    def shade(self, pose: Pose, lighting: Lighting, projector_mm: Array) -> Array:
        """For each vertex (n, 3): the light on it, its gloss, and its share of the projector's."""
        room_mm = pose.nose_mm + lighting.toward * _ROOM_LIGHT_MM
        places = (
            np.array([room_mm, lighting.lamp_mm, projector_mm]) - pose.nose_mm
        ) @ pose.rotation
        powers = np.array([lighting.key, lighting.lamp, 1.0])
        powers *= np.square([_ROOM_LIGHT_MM, RATED_AT_MM, RATED_AT_MM])
        shaded = np.zeros((len(self._normals), 3), np.float32)
        shaded[:, 0] = lighting.fill
        for place, power, column in zip(places, powers, (0, 0, 2), strict=True):
            if power:
                lights = np.array([place, pose.camera_mm], np.float32)
                lit = self._unshadowed(place) * np.float32(power)
                _add_light(self._mesh.vertices_mm, self._normals, lights, lit, shaded, column)
        shaded[:, 1] *= self._mesh.skin
        return shaded

    def _unshadowed(self, light_mm: Array) -> Array:
        view = Pose(upright_axes(_HEAD_CENTRE_MM - light_mm), light_mm)
        key = tuple(np.rint(view.rotation[:, 2] * 12).astype(int))
        if key not in self._shadows:
            seen = ((self._mesh.vertices_mm - light_mm) @ view.rotation).astype(np.float32)
            zoom = np.linalg.norm(_HEAD_CENTRE_MM - light_mm) / _SHADOW_PIXEL_MM
            seen[:, :2] = seen[:, :2] / seen[:, 2:].clip(1) * zoom + _SHADOW_SIDE / 2
            nearest = rasterise(seen, self._mesh.triangles, (_SHADOW_SIDE,) * 2)[..., 0]
            self._shadows[key] = _soft_shadow(np.pad(nearest, 1, "edge"), seen)
        return self._shadows[key]


@compiled
def _soft_shadow(nearest: Array, seen: Array) -> Array:
    """The share of the 3×3 places round each vertex that nothing stands before."""
    lit = np.empty(len(seen), np.float32)
    for n in range(len(seen)):
        column = int(min(max(seen[n, 0] + 0.5, 0), _SHADOW_SIDE - 1))
        row = int(min(max(seen[n, 1] + 0.5, 0), _SHADOW_SIDE - 1))
        dark = 0.0
        for y in range(row, row + 3):
            for x in range(column, column + 3):
                dark += min(
                    max((seen[n, 2] - nearest[y, x] - _SHADOW_BIAS_MM) / _PENUMBRA_MM, 0), 1
                )
        # A slope puts the places on its near side before the vertex, and that is no shadow.
        lit[n] = min(1.5 - dark / 6, 1)
    return lit


@compiled
def _add_light(
    vertices: Array, normals: Array, lights: Array, lit: Array, shaded: Array, column: int
) -> None:
    """`lights` holds the light's place and the camera's. Skin carries light past its edge."""
    for n in range(len(vertices)):
        facing = seen = far = away = between = np.float32(0)
        for k in range(3):
            light, eye = lights[0, k] - vertices[n, k], lights[1, k] - vertices[n, k]
            facing, seen = facing + light * normals[n, k], seen + eye * normals[n, k]
            far, away, between = far + light * light, away + eye * eye, between + light * eye
        # Normals may point either way; the side that the camera sees is the lit one.
        facing, seen = facing / np.sqrt(far) * np.sign(seen), abs(seen) / np.sqrt(away)
        strength = lit[n] / far
        shaded[n, column] += strength * max(facing + _WRAP, np.float32(0)) / (1 + _WRAP)
        if column == 0 and facing > 0:
            halfway = (facing + seen) ** 2 / (2 + 2 * between / np.sqrt(far * away) + 1e-3)
            shaded[n, 1] += _GLOSS * strength * halfway**16
