"""Structural context (T ch. 3): a keypoint is described by where the other keypoints lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from scipy.signal import wiener
from scipy.spatial import KDTree

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch_trainer.methods.curvature import ShapeMap, pyramidal_shape_map, shape_map
from facelatch_trainer.methods.interface import Classifier, Descriptor, Panel, Scorer
from facelatch_trainer.methods.keypoints import (
    KeypointGallery,
    Keypoints,
    sift,
    to_bytes,
    with_keypoints,
)
from facelatch_trainer.methods.portrait import Portrait, Window, equalised

_WINDOW = Window(176, 152, 1.0, -96)
_CROP_MM = 100
_RINGS, _SECTORS = 5, 12
_OUTLYING = 1.3
_CONTRAST, _EDGE = 0.01, 30
_REACH_MM, _SIZE_RATIO, _MOST_CHI_SQUARE = 2.5, 1.22, 0.3


@dataclass(frozen=True)
class StructuralContext(Descriptor):
    """On the picture, or on a pyramidal shape map. T turns the histograms to the keypoints'
    dominant orientation, but that changes from scan to scan, and the faces are upright already."""

    of: ShapeMap | Literal["picture"]
    turned: bool = False

    def describe(self, face: Portrait, learned: Any) -> list[Keypoints] | None:
        if (image := self._map(face)) is None:
            return None
        detector = cv2.SIFT.create(contrastThreshold=_CONTRAST, edgeThreshold=_EDGE)
        found = detector.detect(image, _crop(face))
        points = np.array([(*one.pt, one.size, one.angle) for one in found], np.float32)
        return [structural_context(points.reshape(-1, 4), self.turned)]

    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        image, name = self._map(face), self.of if self.of == "picture" else f"pyramidal {self.of}"
        maps = {} if image is None else {name: image}
        return with_keypoints(maps, self.describe(face, learned) or [])

    def _map(self, face: Portrait) -> Array | None:
        if self.of == "picture":
            if face.view.picture is None:
                return None
            return to_bytes(_WINDOW.cut(equalised(face.view.picture)), 0, 1)
        summed = pyramidal_shape_map(_denoised(face), _WINDOW.pitch_mm, self.of)
        low, high = np.percentile(summed[_crop(face) > 0], (2, 98))
        return to_bytes(summed, low, high + 1e-12)


@dataclass(frozen=True)
class ContextMatches(Classifier):
    """How many keypoints have one of like context and size at the same place. The count is over
    the root of the gallery face's keypoints, or a rough face would match everyone."""

    def enrol(self, gallery: Sequence[list[Keypoints]], learned: Any) -> Scorer:
        enrolled = KeypointGallery([maps[0] for maps in gallery])
        tree, counts = KDTree(enrolled.places[:, :2]), np.diff(enrolled.starts)

        def score(maps: list[Keypoints]) -> Array:
            probe = maps[0]
            near = tree.sparse_distance_matrix(
                KDTree(probe.places[:, :2]), _REACH_MM / _WINDOW.pitch_mm, output_type="ndarray"
            )
            ratios = enrolled.places[near["i"], 2] / probe.places[near["j"], 2]
            near = near[np.maximum(ratios, 1 / ratios) < _SIZE_RATIO]
            a, b = enrolled.descriptors[near["i"]], probe.descriptors[near["j"]]
            chi_square = ((a - b) ** 2 / (a + b + 1e-9)).sum(axis=1)
            matched = np.zeros(len(enrolled.places), bool)
            matched[near["i"][chi_square < _MOST_CHI_SQUARE * (a + b).sum(axis=1)]] = True
            return np.asarray(enrolled.count(matched) / np.sqrt(counts.clip(1)))[None]

        return score


@dataclass(frozen=True)
class ShapeIndexKeypoints(Descriptor):
    """S's baseline: plain SIFT on the shape index at one scale."""

    def describe(self, face: Portrait, learned: Any) -> list[Keypoints]:
        return [sift(self._map(face), _crop(face))]

    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        return with_keypoints({"shape index": self._map(face)}, self.describe(face, learned))

    def _map(self, face: Portrait) -> Array:
        return to_bytes(shape_map(_denoised(face), _WINDOW.pitch_mm, "shape index"), 0, 1)


def structural_context(points: Array, turned: bool) -> Keypoints:
    """From SIFT's points (n, 4): column, row, size and angle in degrees."""
    if len(points) < 3:
        return Keypoints(points[:0, :3], np.zeros((0, _RINGS * _SECTORS), np.float32))
    by_angle = np.bincount((points[:, 3] // 10).astype(int) % 36, points[:, 2])
    dominant = np.radians(10 * by_angle.argmax()) * turned
    # SIFT repeats a point for each of its orientations.
    places = np.unique(points[:, :3], axis=0)
    at = places[:, 0] + 1j * places[:, 1]
    apart = np.abs(at - at[:, None])
    kept = apart.mean(axis=1) <= _OUTLYING * apart.mean()
    places, at, apart = places[kept], at[kept], apart[np.ix_(kept, kept)]

    # The rings end at 1/8, 1/4, 1/2, 1 and 2 times the mean distance.
    rings = np.searchsorted(2.0 ** np.arange(2 - _RINGS, 2) * apart.mean(), apart)
    sectors = ((np.angle(at - at[:, None]) - dominant) // (2 * np.pi / _SECTORS)).astype(int)
    own, other = np.nonzero((rings < _RINGS) & (apart > 0))
    bins = (own * _RINGS + rings[own, other]) * _SECTORS + sectors[own, other] % _SECTORS
    sizes = places[:, 2]
    sums = np.bincount(bins, sizes[other], len(places) * _RINGS * _SECTORS)
    histograms = sums.reshape(len(places), -1) * (sizes / sizes.max())[:, None]
    return Keypoints(places, histograms.astype(np.float32))


def _denoised(face: Portrait) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):  # where the surface is quite flat
        return np.asarray(wiener(_WINDOW.cut(face.view.depth_mm).astype(np.float64), 5))


def _crop(face: Portrait) -> Array:
    view = face.view
    near = np.sqrt(grid.X_MM**2 + grid.Y_MM**2 + view.depth_mm**2) < _CROP_MM
    return (_WINDOW.cut(near) > 0.5).astype(np.uint8)
