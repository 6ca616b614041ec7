"""Asymmetric 3D–2D recognition (S part 3): enrol shape and picture, identify from a photograph.

A photograph passes it, so it must never open a door.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import cv2
import numpy as np

from facelatch.arrays import Array, unit
from facelatch_trainer.methods.interface import Classifier, Descriptor, Panel, Scorer
from facelatch_trainer.methods.lbp import SCALES, histograms, lbp
from facelatch_trainer.methods.ogm import (
    DEGREES,
    PICTURE_RADIUS,
    RANGE_RADIUS,
    oriented_gradient_maps,
)
from facelatch_trainer.methods.portrait import RANGE_IMAGE, Portrait, evenly_lit
from facelatch_trainer.methods.sparse import Dictionary

Maps = Literal["gradient maps", "LBP", "pixels"]

_PATCH = (12, 12)
_MOST_COMPONENTS = 500
_RIDGE = 0.05


@dataclass(frozen=True, eq=False)
class Pair:
    """Both are (maps, length)."""

    ranges: Array
    pictures: Array


@dataclass(frozen=True, eq=False)
class Projection:
    mean: Array
    axes: Array

    def __call__(self, vectors: Array) -> Array:
        return np.asarray((vectors - self.mean) @ self.axes)


@dataclass(frozen=True)
class PictureHistograms(Descriptor):
    """The 2D–2D half: LBP histograms of the picture, or of its gradient maps."""

    maps: Literal["gradient maps", "LBP"]

    def describe(self, face: Portrait, learned: Any) -> list[Array] | None:
        counts = [histograms(codes, _PATCH, uniform=True) for codes in self._codes(face).values()]
        return [np.concatenate(counts)] if counts else None

    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        return [Panel(name, codes) for name, codes in self._codes(face).items()]

    def _codes(self, face: Portrait) -> dict[str, Array]:
        if face.photograph is None:
            return {}
        maps = _maps(self.maps, _lit(face.photograph), PICTURE_RADIUS)
        if self.maps == "LBP":
            return maps
        return {f"LBP of {name}": lbp(image, 2) for name, image in maps.items()}


@dataclass(frozen=True)
class MapPairs(Descriptor):
    """Each map as a vector: the range image's, which only enrolment may use, and the picture's."""

    maps: Maps

    def describe(self, face: Portrait, learned: Any) -> Pair | None:
        if face.photograph is None:
            return None
        halved = (
            [cv2.pyrDown(one.astype(np.float32)).ravel() for one in maps.values()]
            for maps in self._sides(face).values()
        )
        return Pair(*(np.array(side, np.float16) for side in halved))

    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        return [
            Panel(f"{side}, {name}", image)
            for side, maps in self._sides(face).items()
            for name, image in maps.items()
        ]

    def _sides(self, face: Portrait) -> dict[str, dict[str, Array]]:
        if face.photograph is None:
            return {}
        return {
            "range": _maps(self.maps, RANGE_IMAGE.cut(face.view.depth_mm), RANGE_RADIUS),
            "photograph": _maps(self.maps, _lit(face.photograph), PICTURE_RADIUS),
        }


@dataclass(frozen=True)
class ComponentSrc(Classifier):
    """The 2D–2D half of S's plainest baseline: SRC on the pictures' principal components."""

    pairwise: ClassVar[bool] = False

    def enrol(self, gallery: Sequence[Pair], learned: Any) -> Scorer:
        pictures = np.array([face.pictures.ravel() for face in gallery], np.float32)
        project = _principal(pictures)
        dictionary = Dictionary(project(pictures))
        return lambda probe: dictionary.explained(project(probe.pictures.ravel()))[None]


@dataclass(frozen=True)
class CanonicalCorrelation(Classifier):
    """The 3D–2D half. Each map's space is solved from the gallery's own pairs, as an ELM's outputs
    are. One learned from other people knows too little of how a picture follows from a shape."""

    pairwise: ClassVar[bool] = False

    def enrol(self, gallery: Sequence[Pair], learned: Any) -> Scorer:
        ranges = np.stack([face.ranges for face in gallery], axis=1, dtype=np.float32)
        pictures = np.stack([face.pictures for face in gallery], axis=1, dtype=np.float32)
        spaces = list(map(canonical_projections, ranges, pictures))
        enrolled = [unit(project(one)) for (project, _), one in zip(spaces, ranges, strict=True)]

        def score(probe: Pair) -> Array:
            maps = zip(enrolled, spaces, probe.pictures, strict=True)
            correlations = [faces @ unit(project(one)) for faces, (_, project), one in maps]
            return np.asarray(np.mean(correlations, axis=0))[None]

        return score


def canonical_projections(one: Array, other: Array) -> tuple[Projection, Projection]:
    """Canonical correlation analysis of paired rows, after PCA. Each pair of axes is scaled by
    its correlation, so that the weak ones add little noise."""
    first, second = _principal(one), _principal(other)
    left, correlations, right = np.linalg.svd(
        first(one).T @ second(other) / len(one), full_matrices=False
    )
    return (
        Projection(first.mean, first.axes @ left * correlations),
        Projection(second.mean, second.axes @ right.T * correlations),
    )


def _principal(rows: Array) -> Projection:
    """Whitened, but for a ridge."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    count = min(_MOST_COMPONENTS, max(len(rows) - 1, 1), rows.shape[1])
    squares, mixtures = np.linalg.eigh((centred @ centred.T).astype(np.float64))
    squares, mixtures = squares[-count:].clip(1e-12), mixtures[:, -count:]
    deviations = np.sqrt((squares + _RIDGE * squares.mean()) / len(rows))
    return Projection(
        mean, centred.T @ (mixtures / np.sqrt(squares) / deviations).astype(np.float32)
    )


def _lit(log_picture: Array) -> Array:
    return RANGE_IMAGE.cut(evenly_lit(log_picture))


def _maps(kind: Maps, image: Array, radius: float) -> dict[str, Array]:
    if kind == "gradient maps":
        maps = oriented_gradient_maps(image, radius)
        return {f"{angle}°": one for angle, one in zip(DEGREES, maps, strict=True)}
    if kind == "LBP":
        return {f"LBP, radius {scale.radius}": lbp(image, scale.radius) for scale in SCALES}
    return {"pixels": image}
