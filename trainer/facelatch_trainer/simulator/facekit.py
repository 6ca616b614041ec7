"""ICT-FaceKit's statistical head model, from a checkout or from a packed .npz file."""

import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from facelatch.arrays import Array
from facelatch.errors import FacelatchError

_CHECKOUT_VERTICES = 26_719
# Everything but gums, tongue, lashes and tear film.
_KEPT = np.r_[:14_062, 17_039:24_591]
FACE_VERTICES, SKIN_VERTICES = 6_706, 11_248


@dataclass(frozen=True, eq=False)
class FaceKit:
    """Millimetres from the mean nose tip, in face coordinates. Modes are (k, vertices, 3)."""

    mean: Array
    triangles: Array
    identity: Array
    expression: Array
    expression_names: tuple[str, ...]


@cache
def load_facekit(path: Path) -> FaceKit:
    try:
        parts = _read_checkout(path) if path.is_dir() else dict(np.load(path))
        mean, identity, expression = (
            np.asarray(parts[name], np.float32) * np.array([1, -1, -1], np.float32)
            for name in ("mean", "identity", "expression")
        )
        names = tuple(map(str, parts["expression_names"]))
        triangles = parts["triangles"].astype(np.int32)
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise FacelatchError(
            f"{path} is neither an ICT-FaceKit checkout nor its .npz pack: {error}"
        ) from None
    if mean.shape != (len(_KEPT), 3):
        raise FacelatchError(f"{path} does not hold ICT-FaceKit's {len(_KEPT):,} vertices")
    return FaceKit(mean - mean[mean[:, 2].argmin()], triangles, identity, expression, names)


def _read_checkout(path: Path) -> dict[str, Array]:
    folder = path / "FaceXModel" if (path / "FaceXModel").is_dir() else path
    neutral = folder / "generic_neutral_mesh.obj"
    mean = _read_vertices_mm(neutral)
    identities = sorted(folder.glob("identity[0-9]*.obj"))
    expressions = sorted(set(folder.glob("[!.]*.obj")) - {neutral, *identities})
    renumbered = np.full(_CHECKOUT_VERTICES, -1)
    renumbered[_KEPT] = np.arange(len(_KEPT))
    triangles = renumbered[_read_triangles(neutral)]
    return {
        "mean": mean,
        "triangles": triangles[(triangles >= 0).all(axis=1)],
        "identity": np.stack([_read_vertices_mm(file) - mean for file in identities]),
        "expression": np.stack([_read_vertices_mm(file) - mean for file in expressions]),
        "expression_names": np.array([file.stem for file in expressions]),
    }


# Mesh libraries split and reorder vertices at texture seams, and the modes need them in order.
def _read_vertices_mm(path: Path) -> Array:
    lines = [line for line in path.read_bytes().splitlines() if line.startswith(b"v ")]
    if len(lines) != _CHECKOUT_VERTICES:
        raise ValueError(f"{path.name} has {len(lines):,} vertices, not {_CHECKOUT_VERTICES:,}")
    vertices: Array = np.loadtxt(lines, np.float32, usecols=(1, 2, 3))[_KEPT] * 10
    return vertices


def _read_triangles(path: Path) -> Array:
    triangles = []
    for line in path.read_bytes().splitlines():
        if line.startswith(b"f "):
            corners = [int(corner.split(b"/")[0]) - 1 for corner in line.split()[1:]]
            triangles += [(corners[0], *corners[i : i + 2]) for i in range(1, len(corners) - 1)]
    return np.array(triangles)
