"""MakeHuman's face targets (CC0), carried over to ICT-FaceKit's vertices.

Artists made them, so they reach the round, flat and heavy faces that the scans mostly lack.
"""

import gzip
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from facelatch.arrays import Array
from facelatch.errors import FacelatchError
from facelatch_trainer.simulator.facekit import FACE_VERTICES, FaceKit

_BODY_VERTICES, _MESH_VERTICES = 13_380, 19_158
_HEAD_HEIGHT_MM = 290
_TO_FACE_MM = np.array([100, -100, -100], np.float32)  # from decimetres, y up and z forward
_PARTS = ("cheek", "chin", "eyebrows", "eyes", "forehead", "head", "mouth", "nose")
_MOVES_THE_WHOLE_HEAD = re.compile("head-(trans|angle|back)")
_NEIGHBOURS, _SMOOTHING_MM = 10, 3.0
_ALIGNMENT_ROUNDS = 12
_FEATURES_A_FACE = 30
_MAX_FEATURE_MOVE_MM = 5.0


@dataclass(frozen=True, eq=False)
class Targets:
    """Moves (k, MakeHuman's head vertices, 3) in mm, and the matrix that carries them to the
    kit's vertices. A build is a whole face of one origin, sex and age."""

    builds: Array
    features: Array
    carry: csr_array

    def draw(self, rng: Generator) -> Array:
        mix = rng.dirichlet(np.full(len(self.builds), 0.15)) * rng.uniform(0.3, 1.5)
        chosen = rng.choice(len(self.features), _FEATURES_A_FACE, replace=False)
        moves = np.tensordot(mix, self.builds, 1)
        moves += np.tensordot(rng.uniform(0, 0.6, len(chosen)), self.features[chosen], 1)
        return np.asarray(self.carry @ moves, np.float32)


@cache
def load_targets(folder: Path, kit: FaceKit) -> Targets:
    """`folder` is MPFB2's data: `3dobjs/base.obj` and `targets/`."""
    try:
        lines = (folder / "3dobjs" / "base.obj").read_bytes().splitlines()
        vertices = [line for line in lines if line.startswith(b"v ")][:_BODY_VERTICES]
        base = np.loadtxt(vertices, np.float32, usecols=(1, 2, 3)) * _TO_FACE_MM
        head = np.flatnonzero(base[:, 1] < base[:, 1].min() + _HEAD_HEIGHT_MM)
        adults = folder.glob("targets/macrodetails/[ac]*ale-[yo]*.target.gz")
        builds = np.stack([_read_moves(path)[head] for path in sorted(adults)])
        features = np.stack([moves[head] for moves in _both_sides(folder / "targets")])
    except (OSError, ValueError, IndexError, EOFError) as error:
        raise FacelatchError(f"{folder} is not MakeHuman's data folder: {error}") from None
    usual = base[head] + builds.mean(axis=0)
    usual -= usual[usual[:, 2].argmin()]
    front = usual[:, 2] < kit.mean[:FACE_VERTICES, 2].max()
    # A build also changes the body's height, and so moves the whole head.
    builds -= builds.mean(axis=0)
    builds -= builds[:, front].mean(axis=1, keepdims=True)
    largest_mm = np.linalg.norm(features, axis=2).max(axis=1)
    features *= np.minimum(1, _MAX_FEATURE_MOVE_MM / (largest_mm + 1e-6))[:, None, None]
    return Targets(builds, features, _carrying(_laid_on(usual, kit), kit.mean))


def _both_sides(targets: Path) -> list[Array]:
    """Left and right halves of a feature, added up."""
    features: dict[str, Array] = defaultdict(lambda: np.zeros((_MESH_VERTICES, 3), np.float32))
    for path in sorted(path for part in _PARTS for path in targets.glob(f"{part}/*.target.gz")):
        if not _MOVES_THE_WHOLE_HEAD.match(path.name):
            features[re.sub("^[lr]-", "", path.name)] += _read_moves(path)
    return list(features.values())


def _read_moves(path: Path) -> Array:
    rows = np.array(gzip.decompress(path.read_bytes()).split(), np.float32).reshape(-1, 4)
    moves = np.zeros((_MESH_VERTICES, 3), np.float32)
    moves[rows[:, 0].astype(int)] = rows[:, 1:] * _TO_FACE_MM
    return moves


def _laid_on(head: Array, kit: FaceKit) -> Array:
    """By affine ICP from the kit's face."""
    face, laid = kit.mean[:FACE_VERTICES], head
    extended = np.column_stack([head, np.ones(len(head))])
    for _ in range(_ALIGNMENT_ROUNDS):
        nearest = KDTree(laid).query(face)[1]
        laid = extended @ np.linalg.lstsq(extended[nearest], face, rcond=None)[0]
    return laid


def _carrying(head: Array, vertices: Array) -> csr_array:
    apart_mm, nearest = KDTree(head).query(vertices, _NEIGHBOURS)
    weights = np.exp((apart_mm[:, :1] ** 2 - apart_mm**2) / (2 * _SMOOTHING_MM**2))
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(len(vertices) + 1) * _NEIGHBOURS
    return csr_array((weights.ravel(), nearest.ravel(), starts), (len(vertices), len(head)))
