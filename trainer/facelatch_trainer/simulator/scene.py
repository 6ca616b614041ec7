"""A person before a camera for some frames: pose, movement, shoulders, light and a wall."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facelatch.arrays import Array
from facelatch.capture.frame import Frame, PictureKind
from facelatch.face.pose import Pose
from facelatch_trainer.simulator import coverings
from facelatch_trainer.simulator.appearance import Appearance
from facelatch_trainer.simulator.facekit import FaceKit
from facelatch_trainer.simulator.lighting import draw_lighting
from facelatch_trainer.simulator.mesh import Mesh
from facelatch_trainer.simulator.person import Person, draw_expression
from facelatch_trainer.simulator.render import Figure
from facelatch_trainer.simulator.renderer import Renderer
from facelatch_trainer.simulator.sensor import Sensor

NECK_MM = np.array([0, 70, 115], np.float32)
_ENROLMENT_POSES_DEG = ((0, 0), (20, 0), (-20, 0), (0, 14), (0, -14))
SHOULDERS = Figure(Mesh.ball(np.array([225, 130, 95]), 0.3).moved(np.array([0, 265, 140])))
# Yaw, pitch and roll in degrees, then x, y and z in millimetres, from one frame to the next.
_SWAY_STEPS = (0.8, 0.6, 0.3, 1.2, 0.8, 1.5)
_CUED_MM, _CUED_STEP_MM = 420, 15


@dataclass(frozen=True)
class Scene:
    """`tour` takes the head through an enrolment's five poses. `elevation_deg` is how far the
    camera looks down on the person. Without `whole` only a window around the head is drawn, which
    is several times quicker. `photo` shows a flat print. `held` moves with the head. From the
    frame `cued_at` on, the person comes closer."""

    sensor: Sensor
    frames: int
    distance_mm: float
    yaw_deg: float = 0
    pitch_deg: float = 0
    lean_deg: float = 0
    elevation_deg: float = 0
    expression: float = 0
    appearance: Appearance = field(default_factory=Appearance)
    held: tuple[Mesh, ...] = ()
    tour: bool = False
    picture: PictureKind | None = "infrared"
    cued_at: int | None = None
    whole: bool = False
    photo: bool = False


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame with its truth. `worn` is 1 for each pixel that shows something other than skin."""

    frame: Frame
    pose: Pose
    worn: Array


def film(kit: FaceKit, person: Person, scene: Scene, rng: Generator) -> Iterator[Frame]:
    return (shot.frame for shot in shoot(kit, person, scene, rng))


def shoot(kit: FaceKit, person: Person, scene: Scene, rng: Generator) -> Iterator[Shot]:
    figure = dressed(kit, person, scene.appearance, scene.expression, rng, scene.held)
    nose_mm = np.array([*rng.uniform(-0.12, 0.12, 2), 1]) * scene.distance_mm
    today = np.random.default_rng([scene.appearance.day, 1])
    lighting = draw_lighting(scene.appearance.light, today)
    since_cue = np.arange(scene.frames) - (scene.frames if scene.cued_at is None else scene.cued_at)
    closer_mm = (since_cue * _CUED_STEP_MM).clip(0, max(scene.distance_mm - _CUED_MM, 0))
    noses_mm = nose_mm * (1 - closer_mm / scene.distance_mm)[:, None]
    renderer = Renderer(scene.sensor, noses_mm[-1], lighting, scene.whole, rng)
    upright = Rotation.align_vectors([nose_mm], [[0, 0, 1]])[0]
    upright *= Rotation.from_euler("x", scene.elevation_deg, degrees=True)
    roll_deg, sway = rng.normal(scene.lean_deg, 4), np.zeros(6)
    for index, nose_mm in enumerate(noses_mm):
        sway = 0.9 * sway + rng.normal(0, _SWAY_STEPS)
        yaw, pitch = _ENROLMENT_POSES_DEG[5 * index // scene.frames] if scene.tour else (0, 0)
        angles = sway[:3] + (-scene.yaw_deg - yaw, -scene.pitch_deg - pitch, roll_deg)
        turn = (upright * Rotation.from_euler("yxz", angles, degrees=True)).as_matrix()
        pose = Pose(turn, nose_mm + sway[3:] + upright.apply(NECK_MM) - turn @ NECK_MM)
        figures = [(figure, pose), (SHOULDERS, Pose(upright.as_matrix(), nose_mm))]
        frame, worn = renderer.render(figures, scene.picture, scene.photo)
        yield Shot(frame, pose, worn)


def dressed(
    kit: FaceKit,
    person: Person,
    appearance: Appearance,
    expression: float,
    rng: Generator,
    held: tuple[Mesh, ...] = (),
) -> Figure:
    head_mm = person.vertices_mm + draw_expression(kit, rng, expression)
    own, today = (np.random.default_rng(seed) for seed in (appearance.seed, appearance.day))
    layers = [coverings.beard(kit, appearance.beard, own)] if appearance.beard else []
    layers.append(coverings.hair(kit, appearance.hair, today))
    if appearance.hat:
        layers.append(coverings.hat(kit, appearance.hat, today))
    parts, lenses = [coverings.covered(kit, head_mm, layers), *held], None
    if appearance.masked:
        parts.append(coverings.mask(head_mm, today))
    if appearance.glasses:
        frame, lenses = appearance.glasses.put_on(person.vertices_mm, today)
        parts.append(frame)
    return Figure(Mesh.join(parts), kit.mean[:, :2], person.skin, lenses, appearance.glasses)
