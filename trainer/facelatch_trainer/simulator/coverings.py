"""What lies on a head: hair, beards, hats and masks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch_trainer.simulator.facekit import SKIN_VERTICES, FaceKit
from facelatch_trainer.simulator.mesh import Mesh
from facelatch_trainer.simulator.noise import noise_at

HAIR = ("short", "fringe", "long", "long with a fringe")
BEARDS = ("stubble", "full", "moustache")
HATS = ("woollen", "cap")
UNSEEN_HAIR, UNSEEN_BEARDS, UNSEEN_HATS = ("side-swept",), ("goatee", "bushy"), ("hood", "brimmed")

_HEAD_CENTRE_MM = np.array([0, -20, 110], np.float32)
_BROWS_MM = -56
_EDGE_MM = 4


@dataclass(frozen=True, eq=False)
class Layer:
    """For each of the head's vertices, the `share` that is covered, and how thickly. `extra`
    stands clear of the head."""

    share: Array
    thickness_mm: Array
    albedo: float
    rough: float
    extra: tuple[Mesh, ...] = ()


def covered(kit: FaceKit, head_mm: Array, layers: list[Layer]) -> Mesh:
    """The head under its layers, of which the last lies on top."""
    skin, albedo, rough, lift_mm = np.zeros((4, len(head_mm)), np.float32)
    skin += 1
    for layer in layers:
        share = layer.share * (np.arange(len(head_mm)) < SKIN_VERTICES)
        skin *= 1 - share
        albedo[(share > 0.5) | ((share > 0) & (albedo == 0))] = layer.albedo
        rough += share * (layer.rough - rough)
        lift_mm = np.maximum(lift_mm, share * layer.thickness_mm)
    outward = kit.mean - _HEAD_CENTRE_MM
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    vertices = np.asarray(head_mm + outward * lift_mm[:, None], np.float32)
    worn = np.asarray((lift_mm - 1).clip(0, 1), np.float32)
    head = Mesh(vertices, kit.triangles, skin, albedo, rough, worn)
    return Mesh.join([head, *(part for layer in layers for part in layer.extra)])


def hair(kit: FaceKit, style: str, rng: Generator) -> Layer:
    x, y, z = kit.mean.T
    line_mm = rng.uniform(-105, -80) + (x / 70) ** 4 * rng.uniform(10, 35)
    if "fringe" in style:
        line_mm = np.maximum(line_mm, rng.uniform(-80, _BROWS_MM + 4) + (x / 70) ** 4 * 25)
    if style == "side-swept":
        line_mm = np.maximum(line_mm, -68 + rng.choice([-1, 1]) * x * rng.uniform(0.25, 0.5))
    line_mm = line_mm + rng.uniform(1, 7) * noise_at(rng, x, 0 * y, rng.uniform(2, 10))
    at_back = (z - rng.uniform(75, 120)) * (y < 60)
    share = (np.maximum(line_mm - y, at_back) / 8).clip(0, 1)
    strands_mm = 1.5 * noise_at(rng, x, y / 4, 3) + rng.normal(0, 0.7, len(x))
    albedo, rough = rng.uniform(0.12, 0.6), rng.uniform(0.3, 1)
    extra = (_curtain(rng, albedo, rough),) if "long" in style else ()
    return Layer(share, rng.uniform(3, 14) + strands_mm, albedo, rough, extra)


def beard(kit: FaceKit, style: str, rng: Generator) -> Layer:
    x, y, _ = kit.mean.T
    below = y - rng.uniform(12, 28) + np.abs(x) * rng.uniform(0, 0.35) * (np.abs(x) > 25)
    share = (below / rng.uniform(4, 14)).clip(0, 1) * (y < rng.uniform(95, 130))
    if style in ("moustache", "goatee"):
        share = ((y - 14) / _EDGE_MM).clip(0, 1) * ((30 - np.abs(x)) / _EDGE_MM).clip(0, 1)
        share *= y < (30 if style == "moustache" else 90)
    lips = np.hypot(x / 25, (y - 36) / rng.uniform(6, 9))
    share *= ((lips - 1) * 4).clip(0, 1)
    thickest_mm = {"stubble": 2.5, "full": 9, "moustache": 5, "goatee": 10, "bushy": 22}[style]
    fuller = (y / 70).clip(0.45, 1) * (1 + 0.2 * noise_at(rng, x, y, 4))
    density = rng.uniform(0.4, 0.8) if style == "stubble" else 1
    thickness_mm = thickest_mm * rng.uniform(0.4, 1) * fuller / density
    return Layer(share * density, thickness_mm, rng.uniform(0.15, 0.55), rng.uniform(0.1, 0.6))


def hat(kit: FaceKit, style: str, rng: Generator) -> Layer:
    x, y, z = kit.mean.T
    edge_mm, albedo = rng.uniform(-82, _BROWS_MM + 3), rng.uniform(0.15, 1.1)
    line_mm = edge_mm + (z - 30).clip(0) * rng.uniform(0, 0.45) + x * rng.normal(0, 0.04)
    ribs_mm = rng.uniform(0, 1) * np.sin(x / rng.uniform(1.5, 3))
    extra: tuple[Mesh, ...] = ()
    if style in ("cap", "brimmed"):
        extra = (_brim(rng, edge_mm - 4, albedo, all_round=style == "brimmed"),)
    elif style == "hood":
        extra = (_curtain(rng, albedo, 0.1, wider_mm=12),)
    share = ((line_mm - y) / _EDGE_MM).clip(0, 1)
    return Layer(share, rng.uniform(3, 15) + ribs_mm, albedo, rng.uniform(0, 0.3), extra)


def mask(head_mm: Array, rng: Generator) -> Mesh:
    """Cloth from the bridge of the nose to below the chin, as a medical mask or a scarf lies."""
    tip = head_mm[head_mm[:, 2].argmin()]
    y, x = np.mgrid[rng.uniform(-28, -8) : 90 : 14j, -76:76:17j]
    across_mm, down_mm = rng.uniform(60, 130), rng.uniform(150, 600)
    z = tip[2] - rng.uniform(2, 12) + x**2 / across_mm + (y - rng.uniform(0, 25)) ** 2 / down_mm
    z += rng.uniform(0, 1.5) * np.sin(y / 4)
    return Mesh.sheet(np.dstack([x, y + np.abs(x) * 0.12 * (y < 20), z]), rng.uniform(0.2, 1.2))


def _curtain(rng: Generator, albedo: float, rough: float, wider_mm: float = 0) -> Mesh:
    """Hangs round the back and both sides, and leaves the face open."""
    opening = rng.uniform(0.6, 1.05, 2)
    y, angle = np.mgrid[-95 : rng.uniform(50, 190) : 16j, opening[0] : 2 * np.pi - opening[1] : 40j]
    radius_mm = (
        rng.uniform(78, 90) + wider_mm + rng.normal(0, 1.5, 40) - (y + 50).clip(max=0) ** 2 / 110
    )
    points = np.dstack([np.sin(angle) * radius_mm, y, 118 - 1.12 * np.cos(angle) * radius_mm])
    return Mesh.sheet(points, albedo, rough)


def _brim(rng: Generator, edge_mm: float, albedo: float, all_round: bool) -> Mesh:
    reach = np.pi if all_round else 1.15
    out, angle = np.mgrid[0:1:5j, -reach:reach:25j]
    length_mm = out * rng.uniform(45, 70) * (1 if all_round else np.cos(angle / reach * 1.5))
    x, z = np.sin(angle) * (80 + length_mm * all_round), 115 - np.cos(angle) * (95 + length_mm)
    y = edge_mm + length_mm * rng.uniform(-0.25, 0.2) + x**2 / 700
    return Mesh.sheet(np.dstack([x, y, z]), albedo)
