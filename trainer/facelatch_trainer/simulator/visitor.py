"""Someone who walks up to a door, stands and sways, and follows its cues."""

from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facelatch.arrays import Array
from facelatch.face.pose import Pose, upright_axes
from facelatch_trainer.simulator.render import Figure, Placed
from facelatch_trainer.simulator.scene import NECK_MM, SHOULDERS

Cue = Literal["closer", "back", "front", "left", "right", "up", "down"]

HEIGHTS_MM = (1150, 2000)
_CROWN_TO_NOSE_MM = 150
_STARTS_AT_MM, _WALK_S = 1500, 1.4
_REACTION_S, _MOVE_S = 0.4, 0.6
_STEP_MM, _NEAREST_MM = 110, 380
_TURNS_DEG = {"front": (0, 0), "left": (20, 0), "right": (-20, 0), "up": (0, 14), "down": (0, -14)}
# Yaw, pitch and roll in degrees, then x, y and z in millimetres.
_SWAY = np.array([1.5, 1.2, 0.7, 4, 2, 5])
_SWAY_HZ = (0.15, 1.3)


class Visitor:
    """Sets off at time 0, unless already `standing` about `mark_mm` from the camera. Poses are
    about the floor beneath a level camera, with y down. `height_mm` is the crown's."""

    def __init__(
        self,
        figure: Figure,
        rng: Generator,
        *,
        height_mm: float | None = None,
        camera_height_mm: float = 1450,
        mark_mm: float = 500,
        standing: bool = False,
    ) -> None:
        self.figure, self._camera_mm = figure, np.array([0, -camera_height_mm, 0])
        self.height_mm = height_mm or rng.uniform(*HEIGHTS_MM)
        place_mm = (rng.normal(0, 40), _CROWN_TO_NOSE_MM - self.height_mm, rng.normal(mark_mm, 40))
        self._goal = np.array([*rng.normal(0, (5, 5, 3)), *place_mm])
        walk = np.array([0, 0, 0, rng.normal(0, 150), 0, place_mm[2] - _STARTS_AT_MM])
        self._moves = [(-np.inf if standing else 0, _WALK_S, walk)]  # start, length and change
        self._waves = 2 * np.pi * np.stack([rng.uniform(*_SWAY_HZ, (3, 6)), rng.random((3, 6))])

    def follow(self, cue: Cue, time_s: float) -> None:
        goal = self._goal.copy()
        if cue in ("closer", "back"):
            goal[5] = max(goal[5] + (_STEP_MM if cue == "back" else -_STEP_MM), _NEAREST_MM)
        else:
            goal[:2] = np.negative(_TURNS_DEG[cue])
        self._moves.append((time_s + _REACTION_S, _MOVE_S, goal - self._goal))
        self._goal = goal

    def pose_at(self, time_s: float) -> Pose:
        return self.placed_at(time_s)[0][1]

    def placed_at(self, time_s: float) -> list[Placed]:
        """The head, and then the shoulders."""
        state = self._goal + _SWAY * np.sin(self._waves[0] * time_s + self._waves[1]).sum(axis=0)
        for start_s, length_s, change in self._moves:
            state -= change * (1 + np.cos(np.pi * np.clip((time_s - start_s) / length_s, 0, 1))) / 2
        nose_mm: Array = state[3:]
        # The eyes do the rest of looking at the camera.
        inward = (nose_mm - self._camera_mm) * (0.8, 0.7, 1)
        turn = (
            upright_axes(inward) @ Rotation.from_euler("yxz", state[:3], degrees=True).as_matrix()
        )
        head = Pose(turn, nose_mm + (NECK_MM - turn @ NECK_MM) * (1, 1, 0))
        return [(self.figure, head), (SHOULDERS, Pose(np.eye(3), nose_mm))]
