"""Simulated people who turn and pull faces in one stay, with the truth about what they wear."""

from dataclasses import dataclass, replace

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Picture
from facelatch.face.crop import crop_head
from facelatch.face.front import from_the_front
from facelatch.face.reference import Reference
from facelatch.face.register import register
from facelatch.face.view import View, lay_on_grid
from facelatch_trainer.simulator.appearance import CHANGEABLE
from facelatch_trainer.simulator.scene import Scene, Shot, shoot
from facelatch_trainer.subjects import FOR_FOLLOWING, Heads, draw_sensor

_POSES, FRAMES_A_POSE = 5, 2
_UNLIKE_SHARE = (0.4, 0.9)
_BARE, _WORN = 100, 200  # as brightnesses, which the truth is drawn in


@dataclass(frozen=True, eq=False)
class Stay:
    """Views in one person's poses, a few frames each, and what is `worn` in each (0 to 1)."""

    views: list[View]
    worn: list[Array]


def draw_stay(heads: Heads, reference: Reference, seed: int, number: int) -> Stay:
    """Each odd number looks somewhat like the one before, and meets the same camera. People of
    one site are more alike than any two of the simulator's."""
    rng = np.random.default_rng([seed, FOR_FOLLOWING, number, 0])
    shared = np.random.default_rng([seed, FOR_FOLLOWING, number // 2, 1])
    person = heads.draw_person(shared, varied=True)
    if number % 2:
        other, share = heads.draw_person(rng, varied=True), rng.uniform(*_UNLIKE_SHARE)
        blend_mm = person.vertices_mm + np.float32(share) * (other.vertices_mm - person.vertices_mm)
        person = replace(other, vertices_mm=blend_mm)
    appearance = CHANGEABLE.on_a_day(CHANGEABLE.usual(rng), rng)
    scene = Scene(
        draw_sensor(shared), FRAMES_A_POSE, shared.uniform(450, 950), appearance=appearance
    )
    stay = Stay([], [])
    for _ in range(_POSES):
        yaw_deg, pitch_deg = rng.uniform(-1, 1, 2) * (34, 20)
        expression = rng.uniform(0.2, 1) * (rng.random() < 0.3)
        posed = replace(scene, yaw_deg=yaw_deg, pitch_deg=pitch_deg, expression=expression)
        for shot in shoot(heads.kit, person, posed, rng):
            _add(stay, shot, reference)
    return stay


def _add(stay: Stay, shot: Shot, reference: Reference) -> None:
    crop = crop_head(shot.frame, shot.pose.nose_mm)
    pose = register(crop, reference.supple, shot.pose).pose
    truth = Picture(np.where(shot.worn, _WORN, _BARE).astype(np.uint8), "infrared")
    drawn = from_the_front(crop_head(replace(shot.frame, picture=truth), shot.pose.nose_mm), pose)
    stay.views.append(view := lay_on_grid(crop, pose, reference))
    stay.worn.append(((drawn[1] - _BARE) / (_WORN - _BARE)).clip(0, 1) * view.seen)
