"""Find faces in a whole depth frame: propose heads, register the reference to each, and verify."""

from dataclasses import dataclass, field

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Frame
from facelatch.face.crop import HEAD_WIDTH_MM, Crop, crop_head
from facelatch.face.landmarks import LandmarkDetector
from facelatch.face.perceptron import Perceptron
from facelatch.face.pose import Pose
from facelatch.face.propose import SIDE, Proposer, thinned
from facelatch.face.reference import Reference
from facelatch.face.register import WITHIN_MM, Fit, Surface, register

_MAX_TURN_DEG = 65
# A head that is followed has moved less than this, and this share of it still fits.
_STILL_MM, _STILL_DEG, _STILL_SHARE = 12, 7, 0.8

# Logarithms of odds: the proposer's, and the verifier's of a head that cannot be read.
_WORTH_REGISTERING, _A_HEAD = -2.5, 2.0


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
    verifier: Perceptron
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
        proposals = self.proposer.propose(scene, _WORTH_REGISTERING, besides, within)
        heads: list[Pose] = []
        for proposal in proposals:
            if _is_new(proposal.pose, found):
                heads += self._try(frame, found, proposal.pose, proposal.log_odds)
        missed = (one for one in proposals if _would_be_nearest(one.pose, found))
        if self.landmarks and (likeliest := next(missed, None)):
            # The depth must still have a face's shape, or a photograph would pass.
            pose = self.landmarks.propose(frame, likeliest.pose.nose_mm)
            heads += self._try(frame, found, pose, likeliest.log_odds) if pose else []
        for pose in heads:
            if _is_new(pose, found):
                found.unreadable.append(pose)
        found.faces.sort(key=lambda head: head.pose.distance_mm)
        found.unreadable.sort(key=lambda pose: pose.distance_mm)
        return found

    def check(self) -> None:
        """Raises ValueError if a perceptron does not take what it would be given."""
        supple = self.reference.supple
        none = np.zeros(len(supple.weights))
        fit = Fit(Pose(np.eye(3), np.ones(3)), np.zeros(supple.modes.shape[1]), none, none + 1)
        self.verifier(fit_cues(fit, 0)).reshape(2)
        self.proposer.detector(np.zeros((1, SIDE**2))).item()
        self.proposer.locator(np.zeros((1, SIDE**2))).reshape(6)

    def _try(self, frame: Frame, found: Found, guess: Pose, log_odds: float) -> list[Pose]:
        """Adds a face to what is found, or returns the pose of what is a head all the same."""
        head = fit_head(frame, found.scene, self.reference, guess)
        if head is None or not _is_new(head.pose, found):
            return []
        a_face, a_head = self.verifier(fit_cues(head.fit, log_odds))
        if a_face > 0:
            found.faces.append(head)
            return []
        return [guess] if a_head > _A_HEAD else []


def follow_head(frame: Frame, surface: Surface, last: Pose) -> Head | None:
    """A known face, if it has barely moved since the last frame."""
    crop = crop_head(frame, last.nose_mm)
    fit = register(crop, surface, last)
    weights = surface.weights * fit.in_sight
    share = weights @ (np.abs(fit.gaps_mm) < WITHIN_MM) / max(weights.sum(), 1)
    still = fit.pose.apart_mm(last) < _STILL_MM and fit.pose.apart_deg(last) < _STILL_DEG
    return Head(crop, fit) if still and share > _STILL_SHARE else None


def fit_head(frame: Frame, scene: Crop, reference: Reference, guess: Pose) -> Head | None:
    rough = register(scene, reference.sparse, guess, 2 * WITHIN_MM).pose
    if not _is_possible(rough):
        return None
    crop = crop_head(frame, rough.nose_mm)
    fit = register(crop, reference.supple, rough)
    return Head(crop, fit) if _is_possible(fit.pose) else None


def fit_cues(fit: Fit, log_odds: float) -> Array:
    """What the verifier goes by: each point's gap or want of a reading, how the reference had to
    bend, and what the proposer thought."""
    read = np.isfinite(fit.gaps_mm)
    gaps = np.tanh(np.where(read, fit.gaps_mm, 0) / WITHIN_MM)
    cues = (gaps, np.abs(gaps), 2 * read - fit.in_sight, fit.shape, np.abs(fit.shape), [log_odds])
    return np.concatenate(cues, dtype=np.float32)


def _is_possible(pose: Pose) -> bool:
    return max(pose.turn_deg, pose.lean_deg) < _MAX_TURN_DEG and pose.nose_mm[2] > 0


def _would_be_nearest(pose: Pose, found: Found) -> bool:
    nearer = all(pose.distance_mm < head.pose.distance_mm for head in found.faces)
    return nearer and _is_new(pose, found)


def _is_new(pose: Pose, found: Found) -> bool:
    others = [*(head.pose for head in found.faces), *found.unreadable]
    return all(pose.apart_mm(other) > HEAD_WIDTH_MM for other in others)
