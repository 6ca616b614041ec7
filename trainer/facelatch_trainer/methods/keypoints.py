"""SIFT keypoints, and the matching of one map's keypoints against a whole gallery's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from facelatch.arrays import Array, compiled
from facelatch_trainer.methods.interface import Classifier, Panel, Scorer

# Faces are registered, so a keypoint's match is sought this near only. That is 20 times quicker.
REACH_PX = 16
_CELL_PX, _CELLS = 4, 48
_RATIO = 0.7
_LENGTH = 128


@dataclass(frozen=True, eq=False)
class Keypoints:
    """`places` (n, 3) holds column, row and size; `descriptors` is (n, length)."""

    places: Array
    descriptors: Array


@dataclass(frozen=True, eq=False)
class Matches:
    """For each gallery keypoint: the most alike of the probe's nearby, or -1; their squared
    distance; and whether it is clearly nearer than the next."""

    nearest: Array
    distances: Array
    accepted: Array


class KeypointGallery:
    """One map's keypoints of all faces, end to end. Face i's run from `starts[i]`."""

    def __init__(self, faces: Sequence[Keypoints]) -> None:
        self.places = np.concatenate([face.places for face in faces])
        self.descriptors = np.concatenate([face.descriptors for face in faces])
        self.starts = np.cumsum([0, *(len(face.places) for face in faces)])
        columns, rows = (self.places[:, :2] // _CELL_PX).astype(np.int32).T
        used, self._cells = np.unique(rows * _CELLS + columns, return_inverse=True)
        self._centres = (np.column_stack([used % _CELLS, used // _CELLS]) + 0.5) * _CELL_PX

    def match(self, probe: Keypoints) -> Matches:
        cells, nearby = np.nonzero(cdist(self._centres, probe.places[:, :2]) < REACH_PX)
        firsts = np.searchsorted(cells, np.arange(len(self._centres) + 1))
        nearest, best, second = _two_nearest(
            self.descriptors, self._cells, probe.descriptors, nearby.copy(), firsts
        )
        return Matches(nearest, best, (best < _RATIO**2 * second) & np.isfinite(second))

    def count(self, matched: Array) -> Array:
        """How many of each face's keypoints."""
        so_far: Array = np.append(0, np.cumsum(matched))
        return np.asarray(np.diff(so_far[self.starts]))


@dataclass(frozen=True)
class MatchCount(Classifier):
    """One score a map: how many keypoints match."""

    def enrol(self, gallery: Sequence[list[Keypoints]], learned: Any) -> Scorer:
        maps = [KeypointGallery(faces) for faces in zip(*gallery, strict=True)]
        return lambda probe: np.array(
            [
                one.count(one.match(keypoints).accepted)
                for one, keypoints in zip(maps, probe, strict=True)
            ]
        )


def sift(image: Array, mask: Array | None = None) -> Keypoints:
    """Of an 8-bit image."""
    found, descriptors = cv2.SIFT.create().detectAndCompute(image, mask)
    places = np.array([(*point.pt, point.size) for point in found], np.float32).reshape(-1, 3)
    return Keypoints(places, np.array(descriptors if found else [], np.uint8).reshape(-1, _LENGTH))


def to_bytes(image: Array, low: float, high: float) -> Array:
    return np.asarray(((image - low) / (high - low)).clip(0, 1) * 255 + 0.5, np.uint8)


def with_keypoints(maps: dict[str, Array], features: Sequence[Keypoints]) -> list[Panel]:
    return [
        Panel(name, image, keypoints.places)
        for (name, image), keypoints in zip(maps.items(), features, strict=True)
    ]


@compiled
def _two_nearest(
    gallery: Array, cells: Array, probe: Array, nearby: Array, firsts: Array
) -> tuple[Array, Array, Array]:
    nearest = np.full(len(gallery), -1, np.int32)
    bests, seconds = np.empty(len(gallery), np.float32), np.empty(len(gallery), np.float32)
    for i in range(len(gallery)):
        best = second = np.inf
        for k in range(firsts[cells[i]], firsts[cells[i] + 1]):
            j, total = nearby[k], np.int32(0)
            # Narrow types and a fixed length let this run in vector lanes.
            for n in range(_LENGTH):
                gap = np.int16(np.int16(gallery[i, n]) - np.int16(probe[j, n]))
                total = np.int32(total + np.int32(np.int32(gap) * np.int32(gap)))
            distance = float(total)
            if distance < best:
                nearest[i] = j
            best, second = min(best, distance), min(second, max(best, distance))
        bests[i], seconds[i] = best, second
    return nearest, bests, seconds
