"""Work out a mesh's units and orientation, by fitting a coarse face to whatever may be a nose."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from facelatch.arrays import Array
from facelatch.capture.geometry import Geometry

_UNITS_MM = (1, 10, 25.4, 1000)
_SPAN_MM = (90, 15_000)
_HEAD_MM = 300
_MAX_SAMPLES = 400_000
_NOSES, _ROLLS, _ROUGH_FITS, _FINE_FITS = 100, 18, 160, 12
# Most faces miss by 1 to 2 mm, a ball by 4, and the likeliest heap in an office by 2.9.
_SURE_MISFIT_MM, _MAX_MISFIT_MM = 2.0, 2.8

# ICT-FaceKit's mean face, in mm behind the nose tip: a row for every 10 mm from the forehead to
# the lips, and a column for every 10 mm from the middle outwards.
_HALF_FACE = np.array([
    [24, 24, 25, 28, 33, 42], [24, 25, 27, 30, 33, 39], [24, 31, 36, 35, 36, 43],
    [20, 31, 38, 36, 39, 47], [12, 22, 34, 36, 39, 45], [5, 13, 30, 34, 37, 41],
    [2, 10, 27, 31, 35, 41], [11, 19, 26, 30, 34, 42], [15, 17, 23, 30, 36, 45],
    [15, 17, 23, 30, 37, 49],
])  # fmt: skip
_HEIGHTS = -np.hstack([_HALF_FACE[:, :0:-1], _HALF_FACE]).astype(float)
_FACE = np.dstack([*np.meshgrid(range(-50, 51, 10), range(60, -31, -10)), _HEIGHTS]).reshape(-1, 3)
_DOWN, _RIGHT = np.gradient(_HEIGHTS, 10)
_NORMALS = np.dstack([-_RIGHT, _DOWN, np.ones_like(_DOWN)]).reshape(-1, 3)
_NORMALS /= np.linalg.norm(_NORMALS, axis=1, keepdims=True)
_FAR_MM = 8


@dataclass(frozen=True, eq=False)
class _Fit:
    turn: Array
    nose_mm: Array
    misfit_mm: float


def stand_upright(geometry: Geometry) -> Geometry | None:
    """In millimetres from the nose tip, with y up and z out of the face. None without a face."""
    span = float(np.linalg.norm(np.ptp(np.percentile(geometry.vertices, (1, 99), axis=0), axis=0)))
    units = [unit for unit in _UNITS_MM if _SPAN_MM[0] < span * unit < _SPAN_MM[1]]
    fits = []
    for unit in sorted(units, key=lambda unit: abs(np.log(span * unit / _HEAD_MM))):
        if fit := _fit_face(_sample(geometry.vertices * unit, geometry.triangles)):
            fits.append((fit, unit))
            if fit.misfit_mm < _SURE_MISFIT_MM:
                break
    fit, unit = min(fits, key=lambda pair: pair[0].misfit_mm, default=(None, 1))
    if fit is None or fit.misfit_mm > _MAX_MISFIT_MM:
        return None
    return replace(geometry, vertices=(geometry.vertices * unit - fit.nose_mm) @ fit.turn)


def _sample(vertices: Array, triangles: Array) -> Array:
    """About one point every 2 mm of a mesh, however large its triangles."""
    if not len(triangles):
        return vertices[:: len(vertices) // _MAX_SAMPLES + 1]
    a, b, c = (vertices[corner] for corner in triangles.T)
    areas = np.cumsum(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)
    count = int(min(areas[-1] / 3, _MAX_SAMPLES))
    chosen = np.searchsorted(areas, np.linspace(0, areas[-1], count, endpoint=False))
    u, v, w = np.random.default_rng(0).dirichlet(np.ones(3), count).T[..., None]
    return np.asarray(u * a[chosen] + v * b[chosen] + w * c[chosen])


def _fit_face(points: Array) -> _Fit | None:
    if len(points) < len(_FACE):
        return None
    noses, outwards = _bumps(_evened(points, 6))
    if not len(noses):
        return None
    tree = KDTree(_evened(points, 2.5))
    rolls = Rotation.from_rotvec(np.outer(np.arange(_ROLLS) * 2 * np.pi / _ROLLS, (0, 0, 1)))
    facing = [Rotation.align_vectors([outward], [[0, 0, 1]])[0] for outward in outwards]
    turns = np.vstack([(turn * rolls).as_matrix() for turn in facing])
    noses = noses.repeat(_ROLLS, axis=0)
    placed = _FACE[::4] @ turns.transpose(0, 2, 1) + noses[:, None]
    apart = tree.query(placed, distance_upper_bound=15)[0].clip(0, 15).mean(axis=1)
    likely = np.argsort(apart)[:_ROUGH_FITS]
    turns, noses, _ = _refine(turns[likely], noses[likely], tree, 6)
    turns, noses, misfits = _refine(turns[:_FINE_FITS], noses[:_FINE_FITS], tree, 12)
    misfits += [_clutter_mm(turn, nose, tree) for turn, nose in zip(turns, noses, strict=True)]
    best = misfits.argmin()
    return _Fit(turns[best], noses[best], float(misfits[best]))


def _clutter_mm(turn: Array, nose: Array, tree: KDTree) -> float:
    """A penalty for points in front of the face, since any shape fits inside a thicket."""
    x, y, z = ((tree.data[tree.query_ball_point(nose, 90)] - nose) @ turn).T
    ahead = z - map_coordinates(_HEIGHTS, [(60 - y) / 10, (x + 50) / 10], order=1, cval=np.inf)
    return _FAR_MM * float((ahead > 13).sum() / max((ahead > -10).sum(), 1))


def _evened(points: Array, cell_mm: float) -> Array:
    """The mean of the points in each cube."""
    cubes = ((points - np.median(points, axis=0)) // cell_mm).clip(-9999, 9999).astype(np.int64)
    _, owners, counts = np.unique(
        cubes @ (1, 20_000, 20_000**2), return_inverse=True, return_counts=True
    )
    return np.column_stack([np.bincount(owners, axis) / counts for axis in points.T])


def _bumps(points: Array) -> tuple[Array, Array]:
    """The places from which the surface falls away most on every side, and the way each points."""
    tree = KDTree(points)
    measured = [_peakedness(some, tree) for some in np.array_split(points, len(points) // 4000 + 1)]
    heights, outwards = (np.concatenate(column) for column in zip(*measured, strict=True))
    left = np.argsort(-heights)[: min(5000, (heights > 0).sum())]
    chosen: list[int] = []
    while len(left) and len(chosen) < _NOSES:
        chosen.append(left[0])
        left = left[np.linalg.norm(points[left] - points[left[0]], axis=1) > 12]
    # A nose may point 30° off the face's own direction, which the wider surface gives better.
    for index in chosen:
        around = points[tree.query_ball_point(points[index], 55)]
        normal = np.linalg.eigh(np.cov(around.T))[1][:, 0]
        outwards[index] += 2 * normal * (normal @ outwards[index])
    return points[chosen], outwards[chosen]


def _peakedness(points: Array, tree: KDTree) -> tuple[Array, Array]:
    apart, around = tree.query(points, 96, distance_upper_bound=30)
    near = np.isfinite(apart)[..., None]
    offsets = (tree.data.take(around, axis=0, mode="clip") - points[:, None]) * near
    mean = offsets.sum(axis=1) / near.sum(axis=1)
    outwards = -mean / (np.linalg.norm(mean, axis=1, keepdims=True) + 1e-9)
    falls = -(offsets @ outwards[..., None])[..., 0] / (apart + 1e-9)
    gentlest = np.where(near[..., 0] & (apart > 15), falls, 1).min(axis=1)
    # The corner of a sheet and the end of a streak fall away too, but have no thickness.
    spread = offsets.transpose(0, 2, 1) @ offsets / near.sum(axis=1)[..., None]
    thinnest = np.linalg.eigvalsh(spread - mean[:, :, None] * mean[:, None])[:, 0]
    return gentlest.clip(max=0.4) * thinnest.clip(0), outwards


def _refine(turns: Array, noses: Array, tree: KDTree, steps: int) -> tuple[Array, Array, Array]:
    """Point-to-plane ICP from many starts at once. Returns them best first, with their misfits."""
    motion = np.hstack([np.cross(_FACE, _NORMALS), _NORMALS])
    for tolerance in np.geomspace(15, 6, steps):
        placed = _FACE @ turns.transpose(0, 2, 1) + noses[:, None]
        apart, nearest = tree.query(placed, distance_upper_bound=25)
        gaps = ((tree.data.take(nearest, axis=0, mode="clip") - placed) @ turns * _NORMALS).sum(-1)
        weighted = motion.T / (1 + (apart[:, None] / tolerance) ** 2) ** 2
        step = np.linalg.solve(weighted @ motion + np.eye(6), weighted @ gaps[..., None])
        noses = noses + (turns @ step[:, 3:])[..., 0]
        turns = turns @ Rotation.from_rotvec(step[:, :3, 0]).as_matrix()
    misfits = np.maximum(np.abs(gaps), apart - 3).clip(0, _FAR_MM).mean(axis=1)
    order = np.argsort(misfits)
    return turns[order], noses[order], misfits[order]
