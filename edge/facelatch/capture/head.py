"""Where the nearest head is, by its outline in the depth alone: enough to expose for it."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Lens

Box = tuple[slice, slice]

FARTHEST_MM = 1500
_STEP_RAD = 0.018  # between the depths that are looked at: 9 mm at the floor mark
# Rightwards and down from a point of a face: where there is more of it, and where there is none.
_ON_MM = np.array([(-40, 0), (40, 0), (0, -40), (0, 40)])
_OFF_MM = np.array([(-160, 0), (160, 0), (0, -220)])
_RELIEF_MM, _BEHIND_MM, _BEFORE_MM = 70, 90, 250
_HEAD_MM = 200
_LOWER_MM = 12  # the face lies below the middle of the head
_LEAST_MM2 = 1500
_FACE_MM = (45, 55)


@dataclass(frozen=True)
class Head:
    """The middle of its face."""

    column: float
    row: float
    distance_mm: float
    px_per_mm: float

    def box(self, across_mm: float, down_mm: float) -> Box:
        """So far to each side."""
        across, down = across_mm * self.px_per_mm, down_mm * self.px_per_mm
        return (
            slice(max(0, round(self.row - down)), round(self.row + down) + 1),
            slice(max(0, round(self.column - across)), round(self.column + across) + 1),
        )

    @property
    def face(self) -> Box:
        return self.box(*_FACE_MM)


def nearest_head(depth: Array, unit_mm: float, lens: Lens) -> Head | None:
    """Something as wide as a head that stands free on both sides and above, as no wall does."""
    step = max(1, round(_STEP_RAD * lens.fx))
    scene_mm = depth[::step, ::step] * np.float32(unit_mm)
    rows, columns = np.nonzero((scene_mm > 0) & (scene_mm < FARTHEST_MM))
    for right_mm, down_mm in _OFF_MM:
        behind_mm = _behind_mm(scene_mm, rows, columns, lens.fx / step, right_mm, down_mm)
        free = (behind_mm > _BEHIND_MM) | (behind_mm < -_BEFORE_MM)
        rows, columns = rows[free], columns[free]
    for right_mm, down_mm in _ON_MM:
        behind_mm = _behind_mm(scene_mm, rows, columns, lens.fx / step, right_mm, down_mm)
        solid = np.abs(behind_mm) < _RELIEF_MM
        rows, columns = rows[solid], columns[solid]

    z_mm = scene_mm[rows, columns]
    rows, columns = rows * step, columns * step
    x_mm, y_mm = (columns - lens.cx) * z_mm / lens.fx, (rows - lens.cy) * z_mm / lens.fy
    left = np.argsort(z_mm + np.abs(x_mm))  # a visitor stands before the camera, a post beside it
    while len(left):
        apart_mm = np.max([np.abs(axis[left] - axis[left[0]]) for axis in (x_mm, y_mm, z_mm)], 0)
        own, left = left[apart_mm < _HEAD_MM], left[apart_mm >= _HEAD_MM]
        distance_mm = float(z_mm[own].mean())
        px_per_mm = lens.fx / distance_mm
        if len(own) * (step / px_per_mm) ** 2 >= _LEAST_MM2:
            row = float(rows[own].mean()) + _LOWER_MM * px_per_mm
            return Head(
                float(columns[own].mean()), min(row, lens.height - 1), distance_mm, px_per_mm
            )
    return None


def _behind_mm(
    scene_mm: Array, rows: Array, columns: Array, focal: float, right_mm: float, down_mm: float
) -> Array:
    """How much further the scene is, that far from each point. Infinite where nothing is seen."""
    z_mm = scene_mm[rows, columns]
    rows = rows + np.rint(down_mm * focal / z_mm).astype(int)
    columns = columns + np.rint(right_mm * focal / z_mm).astype(int)
    height, width = scene_mm.shape
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    there_mm = scene_mm.take(rows * width + columns, mode="clip")
    return np.where(inside & (there_mm > 0), there_mm - z_mm, np.inf)
