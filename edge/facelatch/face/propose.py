"""Where in a whole depth frame a head may be, and which way it faces."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.capture.frame import Frame
from facelatch.face.crop import Crop
from facelatch.face.perceptron import Perceptron
from facelatch.face.pose import Pose

NEAREST_MM, FARTHEST_MM = 180, 1700
HEAD_WIDTH_MM = 130
_THINNED_FOCAL_PX = 150

# Places are tried this far apart, if the depth falls away beside and above them as round a head.
_SPACING_MM = 14
_BESIDE_MM, _ABOVE_MM = 115, 175
_FALL_MM, _FALL_PER_MM2 = 30, 2e-5  # a camera's noise grows with the square of the distance
_MAX_PLACES = 3000

# A place is judged by the depth at these offsets, across and down: dense at the nose, and sparse
# out to the head's outline.
_OUTWARD_MM = np.array([7, 15, 25, 38, 54, 72, 92, 118], np.float32)
_OFFSETS_MM = np.r_[-_OUTWARD_MM[::-1], np.float32(0), _OUTWARD_MM]
SIDE = len(_OFFSETS_MM)
_IN_FRONT_MM, _BEHIND_MM, _RELIEF_MM = 60, 130, 25

_MAX_PROPOSALS = 4
_DISTINCT_MM = 45
_AS_LIKELY = 3.0  # log odds
# The units of the locator's outputs: the way to the nose, and the face's inward direction.
NOSE_UNIT_MM, DIRECTION_UNIT = 10.0, 0.2


@dataclass(frozen=True, eq=False)
class Proposal:
    """`log_odds` that a head is there, whether or not its face can be read."""

    pose: Pose
    log_odds: float


@dataclass(frozen=True, eq=False)
class Proposer:
    """`detector` says whether a nose is near a place, and `locator` where, and which way."""

    detector: Perceptron
    locator: Perceptron

    def propose(self, scene: Crop, least_log_odds: float, besides: Pose | None) -> list[Proposal]:
        """The likeliest first. The head at `besides` is not proposed again."""
        places_mm = find_places(scene)
        if besides:
            places_mm = places_mm[_apart_mm(places_mm, besides.nose_mm) > HEAD_WIDTH_MM]
        if not len(places_mm):
            return []
        patches = sample_patches(scene, places_mm)
        log_odds = self.detector(patches)[:, 0]
        proposals: list[Proposal] = []
        while len(proposals) < _MAX_PROPOSALS and log_odds.max() > least_log_odds:
            best = int(log_odds.argmax())
            apart_mm = _apart_mm(places_mm, places_mm[best])
            agreeing = (apart_mm < 2 * _SPACING_MM) & (log_odds > log_odds[best] - _AS_LIKELY)
            pose = self._locate(patches[agreeing], places_mm[agreeing])
            proposals.append(Proposal(pose, float(log_odds[best])))
            log_odds[apart_mm < _DISTINCT_MM] = -np.inf
        return proposals

    def _locate(self, patches: Array, places_mm: Array) -> Pose:
        """The mean of what neighbouring places say."""
        to_nose, direction = np.split(self.locator(patches).mean(axis=0), [3])
        place_mm, (across, down) = places_mm.mean(axis=0), direction * DIRECTION_UNIT
        axes = Pose.looking_along(place_mm, place_mm).rotation
        inward = np.array([across, down, np.sqrt(max(1 - across**2 - down**2, 0.05))])
        return Pose.looking_along(axes @ inward, place_mm + axes @ to_nose * NOSE_UNIT_MM)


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
    return _patches(scene.depth_mm, scene.lens, places_mm, _OFFSETS_MM)


def _apart_mm(places_mm: Array, place_mm: Array) -> Array:
    apart: Array = np.linalg.norm(places_mm - place_mm, axis=1)
    return apart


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
            low, high = min(max(a, b), max(c, d)), max(min(a, b), min(c, d))
            z = ((low + high) / 2 if min(low, high) else max(low, high)) * unit_mm
            if NEAREST_MM < z < FARTHEST_MM + _BEHIND_MM:
                thin[row, column] = z
    return thin


@compiled
def _places(depth: Array, lens: Array) -> Array:
    rows, columns = depth.shape
    found = np.empty(((rows // 2 + 1) * (columns // 2 + 1), 3))
    count = 0
    for row in range(0, rows, 2):
        for column in range(0, columns, 2):
            z = depth[row, column]
            if z == 0 or z > FARTHEST_MM:
                continue
            pixels_a_mm = lens[0] / z
            beside, above = int(_BESIDE_MM * pixels_a_mm), int(_ABOVE_MM * pixels_a_mm)
            behind, falls = z + _FALL_MM + _FALL_PER_MM2 * z * z, 0
            for y, x in ((row, column - beside), (row, column + beside), (row - above, column)):
                reading = depth[max(y, 0), min(max(x, 0), columns - 1)]
                falls += reading == 0 or reading > behind
            # Two of the three will do, since a hand or another head may be close by.
            if falls < 2:
                continue
            step = 2 * max(1, int(_SPACING_MM * pixels_a_mm / 2 + 0.5))
            if row % step == 0 and column % step == 0:
                x_mm, y_mm = (column - lens[2]) / lens[0] * z, (row - lens[3]) / lens[1] * z
                found[count] = x_mm, y_mm, np.float64(z)
                count += 1
    return found[:count]


@compiled
def _patches(depth: Array, lens: Array, places: Array, offsets: Array) -> Array:
    """No reading counts as far behind, as the wall round a head does."""
    patches = np.empty((len(places), len(offsets), len(offsets)), np.float32)
    for n in range(len(places)):
        x, y, z = places[n]
        level, length = np.hypot(x, z), np.sqrt(x * x + y * y + z * z)
        # The middle of a head lies further back than its nose, and so looks smaller.
        shrink = z / (z + _IN_FRONT_MM)
        for i in range(len(offsets)):
            down = offsets[i] * shrink / (level * length)
            x_row, y_row, z_row = x - down * x * y, y + down * level**2, z - down * y * z
            for j in range(len(offsets)):
                across = offsets[j] * shrink / level
                nearness = 1 / max(z_row - across * x, 1.0)
                column = int((x_row + across * z) * nearness * lens[0] + lens[2] + 0.5)
                row = int(y_row * nearness * lens[1] + lens[3] + 0.5)
                inside = 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1]
                reading = depth[row, column] if inside else 0
                behind = (reading * nearness - 1) * length if reading else _BEHIND_MM
                behind = min(max(behind, -_IN_FRONT_MM), _BEHIND_MM)
                patches[n, i, j] = behind / (_RELIEF_MM + abs(behind))
    return patches.reshape(len(places), -1)
