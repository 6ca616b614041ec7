"""A person before a camera for some frames: pose, movement, shoulders, light and a wall."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import trimesh
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facelatch.arrays import Array
from facelatch.capture.frame import Frame, Lens, Picture
from facelatch.capture.raster import rasterise
from facelatch_trainer.simulator.facekit import FaceKit
from facelatch_trainer.simulator.person import (
    SKIN_SIDE,
    Person,
    draw_expression,
    draw_hair,
    smooth_noise,
)
from facelatch_trainer.simulator.sensor import Sensor

_NECK_MM = np.array([0, 70, 115], np.float32)
_ENROLMENT_POSES_DEG = ((0, 0), (20, 0), (-20, 0), (0, 14), (0, -14))
_BALL = trimesh.creation.icosphere(3)
_SHOULDERS_MM = np.asarray(_BALL.vertices * (225, 130, 95) + (0, 265, 140), np.float32)


@dataclass(frozen=True)
class Scene:
    """`tour` takes the head through an enrolment's five poses. Without `whole` only a window
    around the head is drawn, which is several times quicker. `photo` shows a flat print."""

    sensor: Sensor
    frames: int
    distance_mm: float
    yaw_deg: float = 0
    pitch_deg: float = 0
    expression: float = 0
    tour: bool = False
    picture: bool = True
    whole: bool = False
    photo: bool = False


def film(kit: FaceKit, person: Person, scene: Scene, rng: Generator) -> Iterator[Frame]:
    lens = scene.sensor.lens
    hair_mm, hair = draw_hair(kit, person, rng)
    head = person.vertices_mm + hair_mm + draw_expression(kit, rng, scene.expression)
    lit = scene.picture or not scene.sensor.baseline_mm  # time of flight depends on brightness
    normals = _vertex_normals(head, kit.triangles) if lit else np.zeros_like(head)
    paint = np.column_stack([kit.mean[:, :2] + SKIN_SIDE // 2, hair])
    cloth = np.tile(np.array([0, 0, 0.3, 0.6], np.float32), (len(_SHOULDERS_MM), 1))
    triangles = np.vstack([kit.triangles, _BALL.faces + len(head)]).astype(np.int32)

    nose = np.array([*rng.uniform(-0.12, 0.12, 2), 1]) * scene.distance_mm
    to_camera = Rotation.align_vectors([nose], [[0, 0, 1]])[0]
    window = _window(lens, nose, scene.whole)
    size = (window[0].stop - window[0].start, window[1].stop - window[1].start)
    wall_mm = nose[2] + rng.uniform(350, 1500) + np.arange(size[1]) * rng.normal(0, 150) / lens.fx
    fixed = smooth_noise(rng, size, scene.sensor.grain_px)
    lamp = np.array([*rng.normal(0, 0.15, 2), -1], np.float32)
    exposure = rng.uniform(90, 190)
    roll_deg, sway = rng.normal(0, 4), np.zeros(6)

    for index in range(scene.frames):
        sway = 0.9 * sway + rng.normal(0, (0.8, 0.6, 0.3, 1.2, 0.8, 1.5))
        yaw, pitch = _ENROLMENT_POSES_DEG[5 * index // scene.frames] if scene.tour else (0, 0)
        angles = sway[:3] + (-scene.yaw_deg - yaw, -scene.pitch_deg - pitch, roll_deg)
        turn = (to_camera * Rotation.from_euler("yxz", angles, degrees=True)).as_matrix().T
        turn = turn.astype(np.float32)
        points = np.vstack([(head - _NECK_MM) @ turn + _NECK_MM, _SHOULDERS_MM])
        x, y, z = (points + (nose + sway[3:]).astype(np.float32)).T
        shade = 0.15 + 0.85 * np.abs(normals @ (turn @ lamp)) * (nose[2] / z[: len(head)]) ** 2
        columns = x / z * lens.fx + lens.cx - window[1].start
        rows = y / z * lens.fy + lens.cy - window[0].start
        surface = np.vstack([np.column_stack([paint, shade]), cloth])
        drawn = rasterise(np.column_stack([columns, rows, z, surface]), triangles, size)
        true_mm, skin_x, skin_y, hairy, shaded = cv2.split(drawn)
        body = np.isfinite(true_mm)
        true_mm = np.where(body, true_mm, wall_mm.astype(np.float32))
        skin = cv2.remap(person.skin, skin_x, skin_y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        brightness = np.where(body, skin * shaded * (1 - 0.75 * hairy), np.float32(0.1))
        if scene.photo:
            true_mm = np.full(size, nose[2] + sway[5], np.float32)
        depth = np.zeros((lens.height, lens.width), np.uint16)
        depth[window] = scene.sensor.read(true_mm, brightness, hairy, fixed, rng)
        picture = None
        if scene.picture:
            pixels = np.zeros(depth.shape, np.uint8)
            light = cv2.GaussianBlur(brightness, (0, 0), 0.7) * exposure
            pixels[window] = (light + rng.normal(0, 0.15, size) * np.sqrt(light)).clip(0, 255)
            picture = Picture(pixels, "infrared")
        yield Frame(depth, scene.sensor.unit_mm, lens, picture)


def _window(lens: Lens, nose_mm: Array, whole: bool) -> tuple[slice, slice]:
    reach = np.inf if whole else 140 * lens.fx / nose_mm[2]
    column, row = nose_mm[:2] / nose_mm[2] * lens.fx + (lens.cx, lens.cy)
    return (
        slice(int(max(row - reach, 0)), int(min(row + reach, lens.height))),
        slice(int(max(column - reach, 0)), int(min(column + reach, lens.width))),
    )


def _vertex_normals(vertices: Array, triangles: Array) -> Array:
    a, b, c = (vertices[corner] for corner in triangles.T)
    faces = np.cross(b - a, c - a).repeat(3, axis=0)
    summed = np.column_stack(
        [np.bincount(triangles.ravel(), axis, len(vertices)) for axis in faces.T]
    )
    return np.asarray(summed / (np.linalg.norm(summed, axis=1, keepdims=True) + 1e-9), np.float32)
