"""Draw figures before a wall, as what each pixel of one lens shows. No camera is involved yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import Lens
from facelatch.capture.raster import rasterise
from facelatch.face.pose import Pose
from facelatch_trainer.simulator.glasses import Glasses
from facelatch_trainer.simulator.lighting import RATED_AT_MM, Lighting, Shader
from facelatch_trainer.simulator.mesh import Mesh
from facelatch_trainer.simulator.noise import FRONT_SIDE_MM, smooth_noise
from facelatch_trainer.simulator.skin import Skin

Window = tuple[slice, slice]

_WALL_ALBEDO = 0.5
# The window behind the visitor fills the view up to this tangent, and this much of it is flare.
_BACKLIGHT_REACH, _FLARE = 0.55, 0.003
_GLINT_MM, _GLINT = 6, 4


@dataclass(frozen=True, eq=False)
class Figure:
    """The mesh's first vertices have their places `skin_at_mm` (n, 2) on the `skin`."""

    mesh: Mesh
    skin_at_mm: Array = field(default_factory=lambda: np.zeros((0, 2)))
    skin: Skin = field(default_factory=lambda: Skin.grey(np.ones((2, 2), np.float32)))
    lenses: Mesh | None = None
    glasses: Glasses | None = None

    @cached_property
    def shader(self) -> Shader:
        return Shader(self.mesh)

    @cached_property
    def material(self) -> Array:
        """For each vertex: its place on the skin, the skin's share, the rest's albedo, how rough
        it is and whether it is worn."""
        mesh, places = self.mesh, self.mesh.vertices_mm[:, :2].copy()
        places[: len(self.skin_at_mm)] = self.skin_at_mm
        rest = (mesh.skin, (1 - mesh.skin) * mesh.albedo, mesh.rough, mesh.worn)
        return np.column_stack([places + FRONT_SIDE_MM // 2, *rest]).astype(np.float32)


Placed = tuple[Figure, Pose]


@dataclass(frozen=True, eq=False)
class Surfaces:
    """Maps over a window. `brightness` is in grey levels a millisecond, without the projector.
    `projected` is how much of the projector's light comes back. `x_mm` and `y_mm` are places on
    the surface, which move with it. `glint` is where a reflection hides the surface."""

    lens: Array  # fx, fy, cx, cy for these pixels
    depth_mm: Array
    brightness: Array
    projected: Array
    x_mm: Array
    y_mm: Array
    rough: Array
    worn: Array
    glint: Array


@dataclass(frozen=True, eq=False)
class Room:
    """`wall_mm` is the wall's depth on the axis, and `slant` its slope along x."""

    lighting: Lighting
    wall_mm: float
    slant: float = 0


def window_around(lens: Lens, centre_mm: Array, reach_mm: float) -> Window:
    reach = reach_mm * lens.fx / centre_mm[2]
    column, row = centre_mm[:2] / centre_mm[2] * lens.fx + (lens.cx, lens.cy)
    rows, columns = (
        slice(int(np.clip(at - reach, 0, size - 32)), int(np.clip(at + reach, 32, size)))
        for at, size in ((row, lens.height), (column, lens.width))
    )
    return rows, columns


def whole_window(lens: Lens) -> Window:
    return slice(0, lens.height), slice(0, lens.width)


def draw_surfaces(
    figures: Sequence[Placed],
    room: Room,
    lens: Lens,
    window: Window,
    rng: Generator,
    *,
    zoom: int = 1,
    projector_mm: float = 0,
    albedo: Array | None = None,
    flat: bool = False,
) -> Surfaces:
    """With `zoom` samples a pixel each way. All skin has the `albedo`, which is by default the
    first figure's in infrared. A `flat` figure is a print of it."""
    size = tuple(zoom * (side.stop - side.start) for side in window)
    centre = (np.array([lens.cx - window[1].start, lens.cy - window[0].start]) + 0.5) * zoom - 0.5
    optics = np.array([lens.fx * zoom, lens.fy * zoom, *centre], np.float32)
    corners, triangles = [np.zeros((0, 12), np.float32)], [np.zeros((0, 3), np.int32)]
    for figure, pose in figures:
        triangles.append(figure.mesh.triangles + sum(map(len, corners)))
        shaded = figure.shader.shade(pose, room.lighting, np.array([projector_mm, 0, 0]))
        corners.append(np.hstack([_project(figure.mesh, pose, optics), figure.material, shaded]))
    drawn = rasterise(np.vstack(corners), np.vstack(triangles), (size[0], size[1]))
    if albedo is None:
        albedo = figures[0][0].skin.infrared if figures else np.ones((2, 2), np.float32)
    lighting = room.lighting
    wall = (room.wall_mm, room.slant, lighting.fill + lighting.key / 3, lighting.lamp)
    maps = _lit(drawn, albedo, optics, np.array([*wall, lighting.backlight], np.float32))
    surfaces = Surfaces(optics, *maps, np.zeros(size, bool))  # type: ignore[call-arg]
    for figure, pose in figures:
        _look_through_lenses(surfaces, figure, pose, rng)
        if flat:
            surfaces.depth_mm[:] = pose.nose_mm[2]
    return surfaces


def _project(mesh: Mesh, pose: Pose, lens: Array) -> Array:
    turn, shift = pose.rotation.astype(np.float32), pose.nose_mm.astype(np.float32)
    x, y, z = turn @ mesh.vertices_mm.T + shift[:, None]
    z = z.clip(1)
    return np.column_stack([x / z * lens[0] + lens[2], y / z * lens[1] + lens[3], z])


@compiled
def _lit(drawn: Array, skin: Array, lens: Array, wall: Array) -> Array:
    """The maps of `Surfaces`, from depth to `worn`, with the wall wherever nothing was drawn."""
    maps = np.zeros((7, *drawn.shape[:2]), np.float32)
    wall_mm, slant, room, lamp, backlight = wall
    flare, last = np.float32(_FLARE * backlight), np.float32(len(skin) - 1.001)
    for row in range(drawn.shape[0]):
        down = (np.float32(row) - lens[3]) / lens[1]
        for column in range(drawn.shape[1]):
            z = drawn[row, column, 0]
            if z < np.inf:
                x, y = drawn[row, column, 1], drawn[row, column, 2]
                u, v = min(max(x, np.float32(0)), last), min(max(y, np.float32(0)), last)
                j, i = np.int32(u), np.int32(v)
                upper = skin[i, j] + (skin[i, j + 1] - skin[i, j]) * (u - np.float32(j))
                lower = skin[i + 1, j] + (skin[i + 1, j + 1] - skin[i + 1, j]) * (u - np.float32(j))
                albedo = (upper + (lower - upper) * (v - np.float32(i))) * drawn[row, column, 3]
                albedo += drawn[row, column, 4]
                brightness = albedo * drawn[row, column, 7] + drawn[row, column, 8]
                projected = albedo * drawn[row, column, 9]
                maps[5, row, column] = drawn[row, column, 5]
                maps[6, row, column] = drawn[row, column, 6]
            else:
                across = (np.float32(column) - lens[2]) / lens[0]
                z = wall_mm / (np.float32(1) - slant * across)
                x, y = across * z, down * z
                projected = np.float32(_WALL_ALBEDO * RATED_AT_MM**2) / (z * z)
                brightness = np.float32(_WALL_ALBEDO) * room + projected * lamp
                if backlight > 0 and max(abs(across), abs(down)) < _BACKLIGHT_REACH:
                    brightness, projected = backlight, np.float32(0)
            maps[0, row, column], maps[1, row, column] = z, brightness + flare
            maps[2, row, column], maps[3, row, column], maps[4, row, column] = projected, x, y
    return maps


def _look_through_lenses(surfaces: Surfaces, figure: Figure, pose: Pose, rng: Generator) -> None:
    if figure.lenses is None or figure.glasses is None:
        return
    corners, depth_mm = _project(figure.lenses, pose, surfaces.lens), surfaces.depth_mm
    behind = rasterise(corners, figure.lenses.triangles, depth_mm.shape)[..., 0] < depth_mm
    left, top, width, height = cv2.boundingRect(behind.view(np.uint8))
    if min(width, height) < 4:
        return
    box = np.s_[top : top + height, left : left + width]
    behind, brightness = behind[box], surfaces.brightness[box]
    patchy = smooth_noise(rng, behind.shape, _GLINT_MM * surfaces.lens[0] / pose.nose_mm[2])
    glint = behind & (patchy > np.quantile(patchy[behind], 1 - figure.glasses.glint))
    depth_mm[box] += behind * np.float32(figure.glasses.refraction_mm)
    brightness[behind] *= 0.85
    brightness[glint] = _GLINT * np.median(brightness[behind])
    surfaces.glint[box] = glint
