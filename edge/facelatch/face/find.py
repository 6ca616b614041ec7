"""Find faces in a whole depth frame, with no landmark given.

Three sieves, each dearer than the last: bumps the size of a nose; those with a face's outline
around them; those that the reference face fits once registered.
"""

import math
from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import Frame
from facelatch.face import grid
from facelatch.face.crop import Crop, crop_head
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference
from facelatch.face.register import Fit, Surface, register

NEAREST_MM, FARTHEST_MM = 180, 1700
_MAX_TRIES = 6
_MAX_TURN_DEG = 65
_MAX_BUMPS = 8000
_NOSE_RADIUS_MM, _MASK_RADIUS_MM = 20, 42
_MIN_OUTLINE = 0.42
_MIN_READ = 0.5
_MIN_LIKENESS = 0.58
_SURE_LIKENESS = 0.68
_HEAD_WIDTH_MM, _SIDES_MM = 130, 80


@dataclass(frozen=True, eq=False)
class Head:
    """A face in a frame. `fit` is of the reference's supple surface, or of the one followed."""

    crop: Crop
    fit: Fit
    likeness: float

    @property
    def pose(self) -> Pose:
        return self.fit.pose


def find_heads(frame: Frame, reference: Reference, known: Head | None = None) -> list[Head]:
    """Every face in the frame, nearest first. One that is `known` is not looked for again."""
    heads = [known] if known else []
    scene = _thinned(frame)
    for guess in _guess_poses(scene, reference, _NOSE_RADIUS_MM, known):
        sure = (head for head in heads if head.likeness > _SURE_LIKENESS)
        if any(_apart_mm(guess, head.pose) < _HEAD_WIDTH_MM for head in sure):
            continue
        if head := _fit_head(frame, scene, reference, guess):
            heads.append(head)
    distinct: list[Head] = []
    for head in sorted(heads, key=lambda head: -head.likeness):
        if all(_apart_mm(head.pose, other.pose) > _HEAD_WIDTH_MM for other in distinct):
            distinct.append(head)
    return sorted(distinct, key=lambda head: head.pose.distance_mm)


def follow_head(frame: Frame, surface: Surface, last: Pose) -> Head | None:
    """A known face, if it has barely moved since the last frame."""
    crop = crop_head(frame, last.nose_mm)
    fit = register(crop, surface, last, (10, 6, 4, 3, 3))
    still = _apart_mm(fit.pose, last) < 12 and np.trace(fit.pose.rotation.T @ last.rotation) > 2.985
    return Head(crop, fit, 1.0) if still and _agreement(fit, surface, 4) > 0.8 else None


def find_masked_head(frame: Frame, reference: Reference) -> Head | None:
    """Eyes and brow above a blunter bump than a nose. Such a head is coached, never compared."""
    upper, scene = reference.above_a_mask, _thinned(frame)
    guesses = _guess_poses(scene, upper, _MASK_RADIUS_MM)[:2]
    heads = (_fit_head(frame, scene, upper, guess) for guess in guesses)
    return next(filter(None, heads), None)


def _apart_mm(one: Pose, other: Pose) -> float:
    return math.dist(one.nose_mm, other.nose_mm)


def _thinned(frame: Frame) -> Crop:
    step = max(1, round(frame.lens.fx / 150))
    aside = min(1, step // 2) / 2
    lens = np.array([frame.lens.fx, frame.lens.fy, frame.lens.cx - aside, frame.lens.cy - aside])
    return Crop(
        _thin(np.require(frame.depth, requirements=["C", "W"]), frame.unit_mm, step), lens / step
    )


def _guess_poses(
    scene: Crop, reference: Reference, radius_mm: int, besides: Head | None = None
) -> list[Pose]:
    bumps = _bumps(scene.depth_mm, scene.lens[0], radius_mm)
    if besides:
        z = scene.depth_mm[tuple(bumps.T.astype(int))][:, None]
        places = np.hstack([(bumps[:, ::-1] - scene.lens[2:]) / scene.lens[:2] * z, z])
        bumps = bumps[np.linalg.norm(places - besides.pose.nose_mm, axis=1) > _HEAD_WIDTH_MM]
    if not len(bumps):
        return []
    turns, outlines = zip(*reference.outlines, strict=True)
    noses = np.vstack([_outlines(scene.depth_mm, scene.lens, bumps, points) for points in outlines])
    noses = np.column_stack([noses, np.repeat(np.arange(len(turns)), len(bumps))])
    noses = noses[noses[:, 0] > _MIN_OUTLINE]
    poses: list[Pose] = []
    while len(noses) and len(poses) < _MAX_TRIES:
        best = noses[noses[:, 0].argmax()]
        inward = turns[int(best[6])][:, 2] - (0.7 * best[4], 0.7 * best[5], 0)
        poses.append(Pose.looking_along(inward, best[1:4].copy()))
        noses = noses[np.linalg.norm(noses[:, 1:4] - best[1:4], axis=1) > 25]
    return [pose for pose in poses if pose.turn_deg < _MAX_TURN_DEG]


def _fit_head(frame: Frame, scene: Crop, reference: Reference, guess: Pose) -> Head | None:
    rough = register(scene, reference.sparse, guess, (20, 15, 12, 10, 8, 8))
    upright = rough.pose.rotation[1, 1] > 0.6 and rough.pose.nose_mm[2] > NEAREST_MM
    if (
        not upright
        or rough.pose.turn_deg > _MAX_TURN_DEG
        or _agreement(rough, reference.sparse, 8) < 0.4
    ):
        return None
    crop = crop_head(frame, rough.pose.nose_mm)
    fit = register(crop, reference.supple, rough.pose, (8, 6, 5, 5))
    read = _agreement(fit, reference.supple, np.inf)
    if read < _MIN_READ:
        return None
    close = _agreement(fit, reference.supple, 5) / read
    strain = max(float(np.linalg.norm(fit.shape)) - 4.5, 0)
    likeness = close * _relief(fit, reference.supple) - 0.04 * strain
    return Head(crop, fit, likeness) if likeness > _MIN_LIKENESS else None


def _agreement(fit: Fit, surface: Surface, within_mm: float) -> float:
    """The share of the face in sight that has a reading close by."""
    weights = surface.weights * fit.in_sight
    return float(weights @ (np.abs(fit.gaps_mm) < within_mm) / max(weights.sum(), 1))


def _relief(fit: Fit, surface: Surface) -> float:
    """How well nose, eyes and brow correlate with the reference's once the overall curve is taken
    out. A ball, a bottle or a bent sheet has that curve and nothing more."""
    x, y, expected = surface.points_mm.T
    used = (np.abs(fit.gaps_mm) < 12) & grid.UPPER_FACE.take(surface.cells) & (np.abs(x) < 45)
    if used.sum() < 60:
        return 0.0
    measured = surface.bent(fit.shape).points_mm[:, 2] + fit.gaps_mm / surface.normals[:, 2]
    x, y = x[used] / 50.0, y[used] / 50.0
    curve = np.column_stack([np.ones(len(x)), x, y, x * x, x * y, y * y])
    both = np.column_stack([expected[used], measured[used]])
    both -= curve @ np.linalg.solve(curve.T @ curve + 1e-6 * np.eye(6), curve.T @ both)
    (own, shared), (_, theirs) = both.T @ both
    # A shallow copy, such as a creased sheet, correlates well; so the height counts too.
    return float(shared / np.sqrt(own * max(theirs, 0.3 * own) + 1e-6))


@compiled
def _thin(depth: Array, unit_mm: float, step: int) -> Array:
    """Every `step`th reading, steadied by its neighbours; 0 for none or out of range."""
    thin = np.zeros((depth.shape[0] // step, depth.shape[1] // step), np.float32)
    aside = min(1, step // 2)
    for row in range(thin.shape[0]):
        upper, lower = depth[row * step], depth[row * step + aside]
        for column in range(thin.shape[1]):
            x = column * step
            a, b = np.int32(upper[x]), np.int32(upper[x + aside])
            c, d = np.int32(lower[x]), np.int32(lower[x + aside])
            z = (a + b + c + d - min(a, b, c, d) - max(a, b, c, d)) * unit_mm / 2
            if NEAREST_MM < z < FARTHEST_MM + 100:
                thin[row, column] = z
    return thin


@compiled
def _bumps(depth: Array, focal: float, radius_mm: int) -> Array:
    """Row and column of each place that stands out as a nose does, however it is turned."""
    rows, columns = depth.shape
    found = np.zeros((_MAX_BUMPS, 2), np.float32)
    count = 0
    for top in range(0, rows - 2, 3):
        for start in range(0, columns - 2, 3):
            middle = 1 if depth[top + 1, start + 1] else 0
            if not _falls_away(depth, top + middle, start + middle, focal):
                continue
            for row in range(top, top + 3):
                for column in range(start, start + 3):
                    bump = _stands_out(depth, row, column, focal * radius_mm)
                    if bump and count < len(found) and _falls_away(depth, row, column, focal):
                        found[count, 0], found[count, 1] = row, column
                        count += 1
    return found[:count]


@compiled
def _stands_out(depth: Array, row: int, column: int, reach_px_mm: float) -> bool:
    z = depth[row, column]
    if z == 0 or z > FARTHEST_MM:
        return False
    reach = int(reach_px_mm / z + 0.5)
    # Near things span many pixels, so every other one will do.
    if reach > 7 and (row % 2 or column % 2):
        return False
    if not (reach <= row < depth.shape[0] - reach and reach <= column < depth.shape[1] - reach):
        return False
    left, right = depth[row, column - reach], depth[row, column + reach]
    above, below = depth[row - reach, column], depth[row + reach, column]
    # A turned nose hides its far side, or casts a shadow without readings.
    across = (min(left - z, 30) if left else 12) + (min(right - z, 30) if right else 12)
    along = (min(above - z, 25) if above else 6) + (min(below - z, 25) if below else 6)
    read = (left > 0) + (right > 0) + (above > 0) + (below > 0)
    return bool(across >= 12 and along >= 7 and read >= 3)


@compiled
def _falls_away(depth: Array, row: int, column: int, focal: float) -> bool:
    """A head curves away at both sides. A wall has bumps of noise, but does not."""
    z, last = depth[row, column], depth.shape[1] - 1
    if z == 0:
        return False
    reach = int(_SIDES_MM * focal / z)
    for aside in (-reach, reach):
        halfway = depth[row, min(max(column + aside // 2, 0), last)]
        if 0 < halfway < z - 12 and 0 < depth[row, min(max(column + aside, 0), last)] < z - 25:
            return False
    for aside in (reach, reach + reach // 4 + 1):
        left, right = depth[row, max(column - aside, 0)], depth[row, min(column + aside, last)]
        if left and right and abs(left + right - 2 * z) < max(60, 4.5e-5 * z * z):
            return False
    # On a turned head one side may still be level here, but not at the wider reach.
    return bool(min(abs(left - z), abs(right - z)) > max(12, 2e-5 * z * z))


@compiled
def _outlines(depth: Array, lens: Array, bumps: Array, outline: Array) -> Array:
    """For each bump: how well the outline fits (0 to 1), the nose (3) and the tilt (2)."""
    noses = np.zeros((len(bumps), 6))
    gaps = np.zeros(len(outline))
    for b in range(len(bumps)):
        row, column = bumps[b, 0], bumps[b, 1]
        z = depth[int(row), int(column)]
        x, y = (column - lens[2]) / lens[0], (row - lens[3]) / lens[1]
        likeness = n = su = sv = sg = suu = svv = sug = svg = 0.0
        for i in range(len(outline)):
            u, v, behind = outline[i, 0], outline[i, 1], outline[i, 2]
            nearness = 1 / (z + behind)
            r = int(row + v * lens[1] * nearness + 0.5)
            c = int(column + u * lens[0] * nearness + 0.5)
            inside = 0 <= r < depth.shape[0] and 0 <= c < depth.shape[1]
            gap = gaps[i] = (depth[r, c] if inside else 0) - z - behind
            if abs(gap) < 50:
                n, su, sv, sg = n + 1, su + u, sv + v, sg + gap
                suu, svv, sug, svg = suu + u * u, svv + v * v, sug + u * gap, svg + v * gap
        if n < 0.55 * len(outline):
            continue
        tilt_x = (sug - su * sg / n) / (suu - su * su / n)
        tilt_y = (svg - sv * sg / n) / (svv - sv * sv / n)
        offset = (sg - tilt_x * su - tilt_y * sv) / n
        for i in range(len(outline)):
            miss = gaps[i] - offset - tilt_x * outline[i, 0] - tilt_y * outline[i, 1]
            likeness += 16 / (16 + miss * miss)
        noses[b, 0] = likeness / len(outline) / (1 + (offset / 25) ** 2)
        noses[b, 1], noses[b, 2], noses[b, 3] = x * z, y * z, z
        noses[b, 4], noses[b, 5] = tilt_x - 1.4 * x, tilt_y - 1.4 * y
    return noses
