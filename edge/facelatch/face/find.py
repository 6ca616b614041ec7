"""Find faces in a whole depth frame: propose heads, register the reference to each, and verify."""

from dataclasses import dataclass, field

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Frame
from facelatch.face import grid
from facelatch.face.crop import Crop, crop_face, crop_head
from facelatch.face.landmarks import LandmarkDetector
from facelatch.face.perceptron import Perceptron
from facelatch.face.pose import Pose
from facelatch.face.propose import HEAD_WIDTH_MM, NEAREST_MM, SIDE, Proposer, thinned
from facelatch.face.reference import Reference
from facelatch.face.register import WITHIN_MM, Fit, Surface, register

_MAX_TURN_DEG, _MAX_LEAN_DEG = 65, 53
_ROUGHLY_MM = 8
# A head that is followed has moved less than this, and this share of it still fits.
_STILL_MM, _STILL_DEG, _STILL_SHARE = 12, 7, 0.8

# All are logarithms of odds: the proposer's, the face verifier's, and the head verifier's.
_WORTH_A_PICTURE, _WORTH_REGISTERING = -4.0, -2.5
_A_FACE, _A_FACE_IF_PICTURED = 0.0, -2.5
_A_HEAD = 2.0
_MAX_PICTURED = 2

_CLOSE_MM, _LOOSE_MM = 3, 12
_ZONES = np.select(
    [
        (np.abs(grid.X_MM) < 17) & (np.abs(grid.Y_MM + 6) < 22),  # nose
        grid.Y_MM < -22,  # eyes
        (grid.Y_MM < 18) & (np.abs(grid.X_MM) < 36),  # beside the nose
        grid.Y_MM < 18,  # cheeks
    ],
    range(4),
    4,  # mouth and chin
)
_RELIEF = grid.UPPER_FACE & (np.abs(grid.X_MM) < 45)
_MIN_RELIEF_POINTS = 60


@dataclass(frozen=True, eq=False)
class Head:
    """A face in a frame. `fit` is of the reference's supple surface, or of the one followed."""

    crop: Crop
    fit: Fit

    @property
    def pose(self) -> Pose:
        return self.fit.pose


@dataclass(frozen=True, eq=False)
class Found:
    """Nearest first. `unreadable` are heads on which no face fits, such as one behind a mask.
    `scene` is the frame, thinned."""

    scene: Crop
    faces: list[Head] = field(default_factory=list)
    unreadable: list[Pose] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Finder:
    """Depth alone is enough. `landmarks` gives a second try to the nearest head, by its picture."""

    reference: Reference
    proposer: Proposer
    face_verifier: Perceptron
    head_verifier: Perceptron
    landmarks: LandmarkDetector | None = None

    def find(
        self,
        frame: Frame,
        known: Head | None = None,
        scene: Crop | None = None,
        within: Array | None = None,
    ) -> Found:
        """A face that is `known` is not looked for again. `scene` is the frame, thinned, and
        `within` a mask of where in it to look."""
        scene = scene or thinned(frame)
        found = Found(scene, [known] if known else [])
        besides = known.pose if known else None
        proposals = self.proposer.propose(scene, _WORTH_A_PICTURE, besides, within)
        heads: list[Pose] = []
        for proposal in proposals:
            if proposal.log_odds > _WORTH_REGISTERING and _is_new(proposal.pose, found):
                heads += self._try(frame, found, proposal.pose, proposal.log_odds, _A_FACE)
        for proposal in proposals[: _MAX_PICTURED if self.landmarks and frame.picture else 0]:
            wanted = self.landmarks if _would_be_nearest(proposal.pose, found) else None
            if wanted and (pose := wanted.propose(frame, proposal.pose.nose_mm)):
                # The depth must still have a face's shape, or a photograph would pass.
                heads += self._try(frame, found, pose, proposal.log_odds, _A_FACE_IF_PICTURED)
        for pose in heads:
            if _is_new(pose, found):
                found.unreadable.append(pose)
        found.faces.sort(key=lambda head: head.pose.distance_mm)
        found.unreadable.sort(key=lambda pose: pose.distance_mm)
        return found

    def check(self) -> None:
        """Raises ValueError if a perceptron does not take what it would be given."""
        supple = self.reference.supple
        none = np.zeros(len(supple.cells))
        fit = Fit(Pose(np.eye(3), np.ones(3)), np.zeros(supple.modes.shape[1]), none, none + 1)
        for verifier in (self.face_verifier, self.head_verifier):
            verifier(measure_fit(fit, supple, 0)[None]).item()
        self.proposer.detector(np.zeros((1, SIDE**2))).item()
        self.proposer.locator(np.zeros((1, SIDE**2))).reshape(5)

    def _try(
        self, frame: Frame, found: Found, guess: Pose, log_odds: float, least_log_odds: float
    ) -> list[Pose]:
        """Adds a face to what is found, or returns the pose of what is a head all the same."""
        head = fit_head(frame, found.scene, self.reference, guess)
        if head is None or not _is_new(head.pose, found):
            return []
        measures = measure_fit(head.fit, self.reference.supple, log_odds)[None]
        if self.face_verifier(measures).item() > least_log_odds:
            found.faces.append(head)
            return []
        return [guess] if self.head_verifier(measures).item() > _A_HEAD else []


def follow_head(frame: Frame, surface: Surface, last: Pose) -> Head | None:
    """A known face, if it has barely moved since the last frame."""
    crop = crop_face(frame, last)
    fit = register(crop, surface, last)
    weights = surface.weights * fit.in_sight
    share = weights @ (np.abs(fit.gaps_mm) < WITHIN_MM) / max(weights.sum(), 1)
    still = fit.pose.apart_mm(last) < _STILL_MM and fit.pose.apart_deg(last) < _STILL_DEG
    return Head(crop, fit) if still and share > _STILL_SHARE else None


def fit_head(frame: Frame, scene: Crop, reference: Reference, guess: Pose) -> Head | None:
    rough = register(scene, reference.sparse, guess, _ROUGHLY_MM).pose
    possible = rough.lean_deg < _MAX_LEAN_DEG and rough.turn_deg < _MAX_TURN_DEG
    if not (possible and rough.nose_mm[2] > NEAREST_MM):
        return None
    crop = crop_head(frame, rough.nose_mm)
    return Head(crop, register(crop, reference.supple, rough))


def measure_fit(fit: Fit, surface: Surface, log_odds: float) -> Array:
    """What the verifier goes by: zone by zone, how much was read and how well it fits; how the
    reference had to bend; and how like a face the relief is."""
    zones = _ZONES.take(surface.cells)[fit.in_sight]
    gaps_mm = fit.gaps_mm[fit.in_sight]
    read = np.isfinite(gaps_mm)
    gaps_mm = np.where(read, gaps_mm, 0).clip(-_LOOSE_MM, _LOOSE_MM)
    sizes = np.bincount(zones, minlength=_ZONES.max() + 1)
    measures = (read, read & (np.abs(gaps_mm) < _CLOSE_MM), gaps_mm, np.abs(gaps_mm))
    by_zone = [np.bincount(zones, each, len(sizes)) / sizes.clip(1) for each in measures]
    roughness_mm = np.median(np.abs(np.diff(gaps_mm[read]))) if read.sum() > 1 else _LOOSE_MM
    overall = [roughness_mm, np.linalg.norm(fit.shape), fit.pose.turn_deg, np.tanh(log_odds / 4)]
    return np.concatenate(
        [*by_zone, fit.shape, _relief(fit, surface), np.array(overall)], dtype=np.float32
    )


def _relief(fit: Fit, surface: Surface) -> tuple[float, float]:
    """How nose, eyes and brow correlate with the reference's once the overall curve is taken out,
    and their height as a share of its. A ball or a bent sheet has that curve and nothing more."""
    x, y, expected = surface.points_mm.T
    used = (np.abs(fit.gaps_mm) < _LOOSE_MM) & _RELIEF.take(surface.cells)
    if used.sum() < _MIN_RELIEF_POINTS:
        return 0, 0
    measured = surface.bent(fit.shape).points_mm[:, 2] + fit.gaps_mm / surface.normals[:, 2]
    x, y = x[used] / np.float64(HEAD_WIDTH_MM), y[used] / np.float64(HEAD_WIDTH_MM)
    curve = np.column_stack([np.ones(len(x)), x, y, x * x, x * y, y * y])
    both = np.column_stack([expected[used], measured[used]])
    both -= curve @ np.linalg.solve(curve.T @ curve + 1e-9 * np.eye(6), curve.T @ both)
    (own, shared), (_, theirs) = both.T @ both
    return shared / np.sqrt(own * theirs + 1e-6), shared / (own + 1e-6)


def _would_be_nearest(pose: Pose, found: Found) -> bool:
    nearer = all(pose.distance_mm < head.pose.distance_mm for head in found.faces)
    return nearer and _is_new(pose, found)


def _is_new(pose: Pose, found: Found) -> bool:
    others = [*(head.pose for head in found.faces), *found.unreadable]
    return all(pose.apart_mm(other) > HEAD_WIDTH_MM for other in others)
