"""Another day, drawn onto real frames: glasses, a hat, a beard, daylight or a camera's ripple."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.capture.frame import Frame, Picture
from facelatch.capture.raster import rasterise
from facelatch.face.find import Finder
from facelatch.face.pose import Pose
from facelatch_trainer.simulator.glasses import STYLES, UNSEEN_STYLES, Style, draw_glasses
from facelatch_trainer.simulator.mesh import Mesh
from facelatch_trainer.simulator.noise import smooth_noise

# A change takes depth in mm and brightness over the face's, and alters both in place.
Change = Callable[[Array, Array, Frame, Pose], None]

_ALL_STYLES = (*STYLES.values(), *UNSEEN_STYLES.values())


def varied(frames: Iterable[Frame], change: Change, finder: Finder) -> Iterator[Frame]:
    """A frame in which no face is found cannot be drawn on, and is left out."""
    for frame in frames:
        yield from (drawn_on(frame, change, head.pose) for head in finder.find(frame).faces[:1])


def drawn_on(frame: Frame, change: Change, pose: Pose) -> Frame:
    photograph = frame.picture or Picture(np.ones_like(frame.depth), "infrared")
    depth_mm = frame.depth * np.float32(frame.unit_mm)
    x, y, z = _on_the_face(depth_mm, frame, pose)
    level = 1 + np.median(photograph.pixels[(np.hypot(x, y) < 50) & (np.abs(z) < 60)])
    brightness = photograph.pixels / np.float32(level)
    change(depth_mm, brightness, frame, pose)
    pixels = (brightness * level).clip(0, np.iinfo(photograph.pixels.dtype).max)
    picture = Picture(pixels.astype(photograph.pixels.dtype), photograph.kind)
    depth = np.rint(depth_mm / frame.unit_mm).astype(np.uint16)
    return replace(frame, depth=depth, picture=frame.picture and picture)


def glasses(rng: Generator, styles: Sequence[Style] = _ALL_STYLES) -> Change:
    pair = draw_glasses(styles[int(rng.integers(len(styles)))], rng)
    place_mm = np.array([0, rng.normal(0, 2), rng.uniform(6, 12)])

    def wear(depth_mm: Array, brightness: Array, frame: Frame, pose: Pose) -> None:
        def drawn(mesh: Mesh) -> Array:
            x, y, z = ((mesh.vertices_mm + place_mm) @ pose.rotation.T + pose.nose_mm).T
            lens = frame.lens
            corners = np.column_stack([x / z * lens.fx + lens.cx, y / z * lens.fy + lens.cy, z])
            return rasterise(corners, mesh.triangles, depth_mm.shape)[..., 0]

        behind, rim_mm = drawn(pair.lenses) < depth_mm, drawn(pair.frame)
        depth_mm[behind] += pair.refraction_mm / 2
        brightness[behind] *= 0.9
        glint = behind & (smooth_noise(rng, depth_mm.shape, 2) > 2.4 - 2 * pair.glint)
        depth_mm[glint], brightness[glint] = 0, 2.5
        rim = (rim_mm < depth_mm) | (np.isfinite(rim_mm) & (depth_mm == 0))
        depth_mm[rim] = rim_mm[rim] * (rng.random(rim.sum()) > 0.2)
        brightness += cv2.GaussianBlur(rim.astype(np.float32), (0, 0), 0.45) * (
            pair.frame.albedo[0] - brightness
        )

    return wear


def hat(rng: Generator) -> Change:
    edge_mm, thickness_mm, albedo = rng.uniform(-75, -58), rng.uniform(4, 14), rng.uniform(0.1, 1)

    def wear(depth_mm: Array, brightness: Array, frame: Frame, pose: Pose) -> None:
        x, y, z = _on_the_face(depth_mm, frame, pose)
        under = (y < edge_mm + x**2 / 500) & (np.abs(z) < 200)
        depth_mm[under] -= thickness_mm
        brightness[under] = albedo * rng.normal(1, 0.1, under.sum())

    return wear


def beard(rng: Generator) -> Change:
    top_mm, thickness_mm, albedo = rng.uniform(14, 24), rng.uniform(1, 5), rng.uniform(0.35, 0.7)

    def wear(depth_mm: Array, brightness: Array, frame: Frame, pose: Pose) -> None:
        x, y, z = _on_the_face(depth_mm, frame, pose)
        share = ((y - top_mm + np.abs(x) / 6) / 8).clip(0, 1) * (y < 100) * (np.abs(z) < 110)
        share *= ((np.hypot(x / 24, (y - 35) / 7) - 1) * 3).clip(0, 1)
        depth_mm -= share * thickness_mm
        brightness *= 1 + share * (albedo * rng.normal(1, 0.15, share.shape) - 1)

    return wear


def daylight(rng: Generator) -> Change:
    toward = np.array([rng.choice([-1, 1]), rng.uniform(-0.8, 0.2), rng.uniform(-0.7, -0.2)])
    toward *= rng.uniform(0.7, 1.3) / np.linalg.norm(toward)

    def shine(depth_mm: Array, brightness: Array, frame: Frame, pose: Pose) -> None:
        near = np.minimum(np.where(depth_mm, depth_mm, np.inf), pose.nose_mm[2] + 130)
        down, across = np.gradient(
            cv2.GaussianBlur(near, (0, 0), 1.3), pose.nose_mm[2] / frame.lens.fx
        )
        lit = across * toward[0] + down * toward[1] - toward[2]
        # Over the lamp's own shading, which is the normal's share towards the camera.
        brightness *= 1 + lit.clip(0, 2.5)

    return shine


def ripple(rng: Generator) -> Change:
    size_mm, width_mm = rng.uniform(1.1, 1.6), rng.uniform(2.5, 4.5)

    def add(depth_mm: Array, brightness: Array, frame: Frame, pose: Pose) -> None:
        field = smooth_noise(rng, depth_mm.shape, width_mm * frame.lens.fx / pose.nose_mm[2])
        depth_mm += size_mm * field * (depth_mm > 0)

    return add


CHANGES = {change.__name__: change for change in (glasses, hat, beard, daylight, ripple)}


def _on_the_face(depth_mm: Array, frame: Frame, pose: Pose) -> Array:
    """Each pixel's x, y and z in face coordinates."""
    lens = frame.lens
    across = (np.arange(lens.width, dtype=np.float32) - lens.cx) / lens.fx
    down = (np.arange(lens.height, dtype=np.float32)[:, None] - lens.cy) / lens.fy
    points = np.stack([across * depth_mm, down * depth_mm, depth_mm])
    points -= pose.nose_mm.astype(np.float32)[:, None, None]
    return np.tensordot(pose.rotation.T.astype(np.float32), points, 1)
