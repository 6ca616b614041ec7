"""Multi-scale extended LBP maps with hybrid matching of their SIFT keypoints (S part 1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch_trainer.methods.interface import Classifier, Descriptor, Panel, Scorer
from facelatch_trainer.methods.keypoints import (
    REACH_PX,
    KeypointGallery,
    Keypoints,
    sift,
    with_keypoints,
)
from facelatch_trainer.methods.lbp import extended_lbp
from facelatch_trainer.methods.portrait import RANGE_IMAGE, Portrait

RADII = range(2, 9)
_STEP_MM = 1.0
_SIFT_LENGTH = 512


@dataclass(frozen=True)
class ElbpKeypoints(Descriptor):
    """One layer of the range image's extended LBP, at every radius."""

    layer: int

    def describe(self, face: Portrait, learned: Any) -> list[Keypoints]:
        return [sift(image) for image in self._maps(face).values()]

    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        return with_keypoints(self._maps(face), self.describe(face, learned))

    def _maps(self, face: Portrait) -> dict[str, Array]:
        steps = RANGE_IMAGE.cut(face.view.depth_mm) / _STEP_MM
        return {
            f"layer {self.layer}, radius {r}": extended_lbp(steps, r, self.layer) for r in RADII
        }


@dataclass(frozen=True)
class HybridMatching(Classifier):
    """Three scores, each summed over the maps: the count of matches, the likeness of components,
    and the agreement of the matches' configuration."""

    def enrol(self, gallery: Sequence[list[Keypoints]], learned: Any) -> Scorer:
        maps = [KeypointGallery(faces) for faces in zip(*gallery, strict=True)]
        components = [_components(one.places) for one in maps]

        def score(probe: list[Keypoints]) -> Array:
            scores = np.zeros((3, len(gallery)))
            for one, own, keypoints in zip(maps, components, probe, strict=True):
                found = one.match(keypoints)
                theirs = np.append(_components(keypoints.places), -1)[found.nearest]
                cosines = np.where(theirs == own, 1 - found.distances / (2 * _SIFT_LENGTH**2), 0)
                partners = np.where(found.accepted, found.nearest, -1)
                scores[0] += one.count(found.accepted)
                scores[1] += _component_likeness(cosines, own, one.starts)
                scores[2] -= configuration_error(one.places, keypoints.places, partners, one.starts)
            return scores

        return score


def _components(places: Array) -> Array:
    """Which cell of a 3×3 grid each keypoint lies in."""
    column, row = (places[:, :2] * 3 // (RANGE_IMAGE.columns, RANGE_IMAGE.rows)).astype(int).T
    return np.asarray(3 * row + column)


@compiled
def _component_likeness(cosines: Array, components: Array, starts: Array) -> Array:
    """For each face, the mean over the components of the best pair within each."""
    best = np.zeros((len(starts) - 1, 9))
    for face in range(len(best)):
        for i in range(starts[face], starts[face + 1]):
            best[face, components[i]] = max(best[face, components[i]], cosines[i])
    return np.asarray(best.sum(axis=1) / 9)


@compiled
def configuration_error(places: Array, probe: Array, partners: Array, starts: Array) -> Array:
    """For each face, the mean error in its matched points' positions plus that in their mutual
    distances. With under two matches both are as bad as they can be."""
    errors = np.full(len(starts) - 1, 2.0 * REACH_PX)
    for face in range(len(errors)):
        matched = np.flatnonzero(partners[starts[face] : starts[face + 1]] >= 0) + starts[face]
        count, nodes, edges = len(matched), 0.0, 0.0
        for a in range(count):
            i = matched[a]
            nodes += _apart(places, i, probe, partners[i])
            for j in matched[:a]:
                edges += abs(
                    _apart(places, i, places, j) - _apart(probe, partners[i], probe, partners[j])
                )
        if count > 1:
            errors[face] = nodes / count + edges / (count * (count - 1) / 2)
    return errors


@compiled
def _apart(one: Array, i: int, other: Array, j: int) -> float:
    return float(np.sqrt((one[i, 0] - other[j, 0]) ** 2 + (one[i, 1] - other[j, 1]) ** 2))
