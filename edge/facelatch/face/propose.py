"""Where in a whole depth frame a head may be, and which way it faces."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import Frame
from facelatch.face.crop import HEAD_LENGTH_MM, HEAD_WIDTH_MM, Crop
from facelatch.face.perceptron import Perceptron
from facelatch.face.pose import Pose, upright_axes

FARTHEST_MM = 1700
_THINNED_FOCAL_PX = 150

# Places are tried this far apart, if the depth falls away beside and above them as round a head.
_SPACING_MM = 14
# A step in depth is no noise beyond this, which grows with the square of the distance.
STEP_MM, STEP_PER_MM2 = np.float32(30), np.float32(2e-5)
_MAX_PLACES = 3000

# A place is judged by the depth at these offsets, across and down: dense at the nose, and sparse
# out to the head's outline.
_OUTWARD_MM = 118 * np.linspace(0, 1, 9, dtype=np.float32)[1:] ** np.float32(1.4)
_OFFSETS_MM = np.r_[-_OUTWARD_MM[::-1], np.float32(0), _OUTWARD_MM]
SIDE = len(_OFFSETS_MM)
_DOWN_MM, _ACROSS_MM = _OFFSETS_MM.repeat(SIDE), np.tile(_OFFSETS_MM, SIDE)
_IN_FRONT_MM, _BEHIND_MM, _RELIEF_MM = np.array([60, 130, 25], np.float32)

_MAX_PROPOSALS = 4
_DISTINCT_MM = 45
_AS_LIKELY = 3.0  # log odds
# The units of the locator's outputs: the way to the nose, and the head's turn in radians.
NOSE_UNIT_MM, TURN_UNIT = 10.0, 0.2


@dataclass(frozen=True, eq=False)
class Proposal:
    """`log_odds` that a head is there, whether or not its face can be read, by the `patches` at a
    few neighbouring `places_mm`."""

    log_odds: float
    places_mm: Array
    patches: Array
    locator: Perceptron

    @cached_property
    def pose(self) -> Pose:
        """The mean of what the places say. Most proposals are too unlikely to be asked."""
        said, place_mm = self.locator(self.patches).mean(axis=0), self.places_mm.mean(axis=0)
        axes = upright_axes(place_mm)
        turn = cv2.Rodrigues(said[3:] * TURN_UNIT)[0]
        return Pose(axes @ turn, place_mm + axes @ said[:3] * NOSE_UNIT_MM)


@dataclass(frozen=True, eq=False)
class Proposer:
    """`detector` says whether a nose is near a place, and `locator` where, and which way."""

    detector: Perceptron
    locator: Perceptron

    def propose(
        self, scene: Crop, least_log_odds: float, besides: Pose | None, within: Array | None = None
    ) -> list[Proposal]:
        """The likeliest first. The head at `besides` is not proposed again."""
        places_mm = find_places(scene)
        if within is not None:
            pixels = places_mm[:, :2] / places_mm[:, 2:] * scene.lens[:2] + scene.lens[2:]
            columns, rows = pixels.round().astype(int).T
            places_mm = places_mm[within[rows, columns]]
        if besides:
            places_mm = places_mm[_apart_mm(places_mm, besides.nose_mm) > HEAD_WIDTH_MM]
        if not len(places_mm):
            return []
        patches = sample_patches(scene, places_mm)
        log_odds = self.detector(patches).ravel()
        proposals: list[Proposal] = []
        while len(proposals) < _MAX_PROPOSALS and (top := float(log_odds.max())) > least_log_odds:
            apart_mm = _apart_mm(places_mm, places_mm[log_odds.argmax()])
            agree = np.flatnonzero((apart_mm < 2 * _SPACING_MM) & (log_odds > top - _AS_LIKELY))
            proposals.append(Proposal(top, places_mm[agree], patches[agree], self.locator))
            log_odds[apart_mm < _DISTINCT_MM] = -np.inf
        return proposals


def thinned(frame: Frame) -> Crop:
    """The whole frame at the same low resolution, whatever the camera."""
    step = max(1, round(frame.lens.fx / _THINNED_FOCAL_PX))
    aside = min(1, step // 2) / 2
    lens = np.array([frame.lens.fx, frame.lens.fy, frame.lens.cx - aside, frame.lens.cy - aside])
    depth = np.require(frame.depth, requirements=["C", "W"])
    return Crop(_thin(depth, frame.unit_mm, step), lens / step)


def find_places(scene: Crop) -> Array:
    """Points (n, 3) that could lie on a head. Of too many, the nearest."""
    places_mm = _places(scene.depth_mm, scene.lens)
    if len(places_mm) > _MAX_PLACES:
        places_mm = places_mm[np.argpartition(places_mm[:, 2], _MAX_PLACES)[:_MAX_PLACES]]
    return places_mm


def sample_patches(scene: Crop, places_mm: Array) -> Array:
    """The surroundings (n, SIDE²) of each place, as seen along its own line of sight."""
    return _patches(scene.depth_mm, scene.lens, places_mm, _DOWN_MM, _ACROSS_MM)


@compiled
def _apart_mm(places_mm: Array, place_mm: Array) -> Array:
    apart = np.empty(len(places_mm))
    for n, (x, y, z) in enumerate(places_mm):
        apart[n] = np.sqrt((x - place_mm[0]) ** 2 + (y - place_mm[1]) ** 2 + (z - place_mm[2]) ** 2)
    return apart


@compiled
def _thin(depth: Array, unit_mm: float, step: int) -> Array:
    """Every `step`th reading, steadied by its neighbours; 0 for none."""
    thin = np.empty((depth.shape[0] // step, depth.shape[1] // step), np.float32)
    aside, line = min(1, step // 2), np.empty(depth.shape[1], np.float32)
    unit = np.float32(unit_mm)
    for row in range(len(thin)):
        # Working out every column at once is quicker than picking out the wanted ones first.
        a, c = depth[row * step], depth[row * step + aside]
        b, d = a[aside:], c[aside:]
        for x in range(len(b)):
            low, high = min(max(a[x], b[x]), max(c[x], d[x])), max(min(a[x], b[x]), min(c[x], d[x]))
            middle = (np.float32(low) + np.float32(high)) * unit
            line[x] = middle * np.float32(0.5) if min(low, high) else middle
        for column in range(thin.shape[1]):
            thin[row, column] = line[np.uint32(column * step)]
    return thin


@compiled
def _places(depth: Array, lens: Array) -> Array:
    rows, columns = depth.shape
    found = np.empty(((rows // 2 + 1) * (columns // 2 + 1), 3))
    count, right = 0, columns - 1
    for row in range(0, rows, 2):
        for column in range(0, columns, 2):
            z = depth[np.uint32(row), np.uint32(column)]
            if z == 0 or z > FARTHEST_MM:
                continue
            pixels_a_mm = np.float32(lens[0]) / z
            beside, above = int(HEAD_WIDTH_MM * pixels_a_mm), int(HEAD_LENGTH_MM * pixels_a_mm)
            behind, falls = z + STEP_MM + STEP_PER_MM2 * z * z, 0
            for reading in (
                depth[np.uint32(row), np.uint32(max(column - beside, 0))],
                depth[np.uint32(row), np.uint32(min(column + beside, right))],
                depth[np.uint32(max(row - above, 0)), np.uint32(column)],
            ):
                falls += (reading == 0) | (reading > behind)
            # Two of the three will do, since a hand or another head may be close by.
            if falls < 2:
                continue
            step = 2 * max(1, int(_SPACING_MM * pixels_a_mm / 2 + 0.5))
            if row % step == 0 and column % step == 0:
                x_mm, y_mm = (column - lens[2]) / lens[0] * z, (row - lens[3]) / lens[1] * z
                found[count, 0], found[count, 1], found[count, 2] = x_mm, y_mm, z
                count += 1
    return found[:count]


@compiled
def _patches(depth: Array, lens: Array, places: Array, downs: Array, acrosses: Array) -> Array:
    """No reading counts as far behind, as the wall round a head does. Each stage has a loop of its
    own, since only the one that picks the readings must take them one at a time."""
    patches, count = np.empty((len(places), len(downs)), np.float32), len(downs)
    pixels, nearness = np.empty(count, np.uint32), np.empty(count, np.float32)
    (fx, fy, cx, cy), readings = lens.astype(np.float32), depth.ravel()
    rows, columns = np.float32(depth.shape[0]), np.float32(depth.shape[1])
    none, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    for n in range(len(places)):
        x, y, z = np.float32(places[n, 0]), np.float32(places[n, 1]), np.float32(places[n, 2])
        level, length, patch = np.hypot(x, z), np.sqrt(x * x + y * y + z * z), patches[n]
        # The middle of a head lies further back than its nose, and so looks smaller.
        shrink = z / (z + _IN_FRONT_MM) / level
        for i in range(count):
            down, across = downs[i] * shrink / length, acrosses[i] * shrink
            near = one / max(z - down * y * z - across * x, one)
            column = np.trunc((x - down * x * y + across * z) * near * fx + cx + half)
            row = np.trunc((y + down * level * level) * near * fy + cy + half)
            inside = (row >= none) & (row < rows) & (column >= none) & (column < columns)
            pixels[i] = np.int32(row * columns + column if inside else none)
            nearness[i] = near if inside else none
        for i in range(count):
            patch[i] = readings[pixels[i]] * nearness[i]
        for i in range(count):
            behind = (patch[i] - one) * length if patch[i] else _BEHIND_MM
            behind = min(max(behind, -_IN_FRONT_MM), _BEHIND_MM)
            patch[i] = behind / (_RELIEF_MM + abs(behind))
    return patches
