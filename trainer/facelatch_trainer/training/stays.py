"""Simulated people who turn and pull faces in one stay, with the truth about what they wear."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.capture.frame import Picture
from facelatch.face.crop import crop_head
from facelatch.face.front import from_the_front
from facelatch.face.reference import Reference
from facelatch.face.register import register
from facelatch.face.view import View, lay_on_grid
from facelatch_trainer.evaluation import variations
from facelatch_trainer.simulator.appearance import CHANGEABLE
from facelatch_trainer.simulator.person import Person
from facelatch_trainer.simulator.scene import Scene, Shot, shoot
from facelatch_trainer.simulator.sensor import RangeSensor
from facelatch_trainer.simulator.skin import Skin
from facelatch_trainer.subjects import FOR_FOLLOWING, Heads, draw_sensor
from facelatch_trainer.training.reference import true_faces

_POSES, FRAMES_A_POSE = 5, 2
_UNLIKE_SHAPE, _UNLIKE_SKIN = (0.45, 1), (0.1, 0.9)
_BARE, _WORN = 100, 200  # as brightnesses, which the truth is drawn in
_RANGE_SENSORS_BEYOND_MM = 150
# A camera that does not smear shows a frame standing clear of the face, with holes in it.
_CRISP_GLASSES, _BEYOND_A_LENS_MM = 0.7, 2.5


@dataclass(frozen=True, eq=False)
class Stay:
    """Views in one person's poses, a few frames each, and what is `worn` in each (0 to 1).
    `bare_mm` is the depth of their face as it is, at rest and with nothing on it."""

    views: list[View]
    worn: list[Array]
    bare_mm: Array


def draw_stay(heads: Heads, reference: Reference, seed: int, number: int) -> Stay:
    """Each odd number looks somewhat like the one before, wears the same, and meets the same
    camera. People of one site are more alike than any two of the simulator's."""
    rng = np.random.default_rng([seed, FOR_FOLLOWING, number, 0])
    shared = np.random.default_rng([seed, FOR_FOLLOWING, number // 2, 1])
    person, contrast = heads.draw_person(shared, varied=True), shared.uniform(0.3, 1)
    if number % 2:
        person = _like(person, heads.draw_person(rng, varied=True), rng)
    person = replace(person, skin=Skin.grey(person.skin.infrared**contrast))
    appearance = CHANGEABLE.on_a_day(CHANGEABLE.usual(shared), shared)
    sensor, distance_mm = draw_sensor(shared), shared.triangular(380, 500, 950)
    crisp = None
    if isinstance(sensor, RangeSensor):
        distance_mm += _RANGE_SENSORS_BEYOND_MM
        if appearance.glasses is None and shared.random() < _CRISP_GLASSES:
            crisp = variations.glasses(shared, CHANGEABLE.glasses_styles)
    # Few frames with little noise stand for many with more.
    sensor = replace(sensor, noise=sensor.noise * shared.uniform(0.4, 1))
    scene = Scene(sensor, FRAMES_A_POSE, distance_mm, appearance=appearance)
    stay = Stay([], [], true_faces(heads.kit, [person.vertices_mm], reference)[0])
    for _ in range(_POSES):
        yaw_deg, pitch_deg = rng.uniform(-1, 1, 2) * (34, 20)
        expression = rng.uniform(0.2, 1) * (rng.random() < 0.5)
        posed = replace(scene, yaw_deg=yaw_deg, pitch_deg=pitch_deg, expression=expression)
        for shot in shoot(heads.kit, person, posed, rng):
            _add(stay, _wearing(shot, crisp) if crisp else shot, reference)
    return stay


def _like(person: Person, other: Person, rng: Generator) -> Person:
    """Part of the way to the `other`. Real skins differ little in infrared."""
    shape, skin = rng.uniform(*_UNLIKE_SHAPE), rng.uniform(*_UNLIKE_SKIN)
    vertices_mm = (1 - shape) * person.vertices_mm + shape * other.vertices_mm
    return Person(
        vertices_mm, Skin.grey((1 - skin) * person.skin.infrared + skin * other.skin.infrared)
    )


def _wearing(shot: Shot, glasses: variations.Change) -> Shot:
    frame = variations.drawn_on(shot.frame, glasses, shot.pose)
    moved_mm = np.abs(frame.depth - shot.frame.depth.astype(np.float32)) * frame.unit_mm
    return Shot(frame, shot.pose, shot.worn | (moved_mm > _BEYOND_A_LENS_MM))


def _add(stay: Stay, shot: Shot, reference: Reference) -> None:
    crop = crop_head(shot.frame, shot.pose.nose_mm)
    pose = register(crop, reference.supple, shot.pose).pose
    truth = Picture(np.where(shot.worn, _WORN, _BARE).astype(np.uint8), "infrared")
    drawn = from_the_front(crop_head(replace(shot.frame, picture=truth), shot.pose.nose_mm), pose)
    stay.views.append(view := lay_on_grid(crop, pose, reference))
    stay.worn.append(((drawn[1] - _BARE) / (_WORN - _BARE)).clip(0, 1) * view.seen)
