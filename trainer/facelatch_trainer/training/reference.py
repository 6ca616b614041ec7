"""Learn the reference face: the mean, the ways faces depart from it, and where they hold still."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.utils.extmath import randomized_svd

from facelatch.arrays import Array
from facelatch.capture.raster import rasterise
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.reference import BENDS, Reference
from facelatch.face.view import View
from facelatch.onnx_graph import OnnxGraph
from facelatch_trainer.simulator.facekit import FaceKit
from facelatch_trainer.simulator.person import draw_expression
from facelatch_trainer.subjects import FOR_REFERENCE, Heads
from facelatch_trainer.work import each

_HEADS = 400
# Sides and neck beyond this depth are no part of the face.
_DEEPEST_MM = 115
_RESTLESS_MM = 1.2
# A fringe or a hat would tilt a registration that went any higher than the brows.
_BELOW_THE_BROWS = ((grid.Y_MM + 64) / 14).clip(0, 1)


def from_facekit(heads: Heads, people: int, seed: int, mender: OnnxGraph) -> Reference:
    """Twice over, since the first round's modes let the second register better."""
    mean = _from_the_front(heads.kit, heads.kit.mean).depth_mm
    no_modes, upper = np.zeros((0, *grid.SIZE), np.float32), (grid.Y_MM < 18).astype(np.float32)
    reference = Reference(mean, no_modes, upper, mender)
    seeds = [(seed, FOR_REFERENCE, n) for n in range(min(people, _HEADS))]
    for doing in ("Learning the reference face", "Refining it"):
        drawn = list(each(partial(_draw_faces, heads, reference), seeds, doing))
        reference = learn(drawn, reference)
    return reference


def learn(people: Sequence[Array], start: Reference, start_counts_for: int = 0) -> Reference:
    """From each person's depth maps (k, rows, columns), registered to `start`. A few people
    show few of the ways in which faces vary, so `start` may count for some people more."""
    own = len(people) / (len(people) + start_counts_for)
    mean = (
        own * np.mean([maps.mean(axis=0) for maps in people], axis=0) + (1 - own) * start.depth_mm
    )
    along_normal = -grid.normals(grid.blur(mean, 3))[2]

    faces = np.vstack(people) - mean
    rows = np.vstack([faces * (own / len(faces)) ** 0.5, start.modes_mm * (1 - own) ** 0.5])
    # Found within the face alone, and carried over the whole grid by the same sums.
    mixes = randomized_svd((rows * along_normal)[:, grid.FACE], BENDS, random_state=0)[0]
    modes = np.tensordot(mixes.T, rows, 1)

    steadiness = own * _steadiness(people, mean) + (1 - own) * start.steadiness
    mean_mm, modes_mm, steady = (np.asarray(part, np.float32) for part in (mean, modes, steadiness))
    return Reference(mean_mm, modes_mm, steady, start.mender)


def _steadiness(people: Sequence[Array], mean_mm: Array) -> Array:
    within = np.mean([maps.var(axis=0, ddof=1) for maps in people], axis=0)
    along_normal = grid.normals(grid.blur(mean_mm, 3))[2]
    steadiness = 1 / (1 + grid.blur(within * along_normal**2, 3) / _RESTLESS_MM**2)
    steadiness *= _BELOW_THE_BROWS
    return np.asarray(steadiness / steadiness[grid.FACE].max(), np.float32)


def true_faces(kit: FaceKit, heads_mm: Sequence[Array], reference: Reference) -> Array:
    """Depth maps of these heads' vertices, free of any camera's noise. All are registered as the
    first is."""
    views = [_from_the_front(kit, vertices_mm) for vertices_mm in heads_mm]
    for _ in range(2):
        pose = locate(views[0], reference.supple)
        views = [redraw(view, pose) for view in views]
    maps = []
    for view in views:
        behind_mm = view.depth_mm - reference.depth_mm
        near = view.seen & (np.abs(behind_mm) < reference.leeway_mm)
        maps.append(reference.depth_mm + grid.fill(behind_mm, near))
    return np.stack(maps)


def _draw_faces(heads: Heads, reference: Reference, seed: tuple[int, ...]) -> Array:
    """One person at rest and with an expression."""
    kit, rng = heads.kit, np.random.default_rng(seed)
    at_rest = heads.draw_person(rng, varied=rng.random() < 0.75).vertices_mm
    moved = at_rest + draw_expression(kit, rng, rng.uniform(0.2, 1))
    return true_faces(kit, (at_rest, moved), reference)


def _from_the_front(kit: FaceKit, vertices_mm: Array) -> View:
    corners = vertices_mm / (grid.PITCH_MM, grid.PITCH_MM, 1) + (grid.NOSE_COLUMN, grid.NOSE_ROW, 0)
    depth_mm = rasterise(corners, kit.triangles, grid.SIZE)[..., 0]
    weight = np.asarray(depth_mm < _DEEPEST_MM, np.float32)
    return View(depth_mm.clip(max=_DEEPEST_MM), weight, None, None, 0, 0, 0)
