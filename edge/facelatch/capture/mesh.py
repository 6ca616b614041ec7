"""A mesh as a capture: one frame, as a scanner in front of it would take it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import CaptureError, Frame, Lens
from facelatch.capture.raster import rasterise

MAX_MESH_BYTES = 100_000_000
_LENS = Lens(640, 640, 700, 700, 319.5, 319.5)
_DISTANCE_MM = 600
_UNIT_MM = 0.05
_MAX_OVERDRAW = 200


def read_mesh(path: Path) -> Iterator[Frame]:
    """The mesh is in millimetres, centimetres or metres, with y up and z out of the face."""
    vertices, triangles = _load(path)
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    height = high[1] - low[1]
    scale = next((mm for mm in (1, 10, 1000) if 120 <= height * mm <= 700), None)
    if scale is None:
        raise CaptureError(f"the mesh is {height:g} units tall: no head in mm, cm or m")
    front = np.array([(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, high[2]])
    x, y, z = ((vertices - front) * scale * (1, -1, -1) + (0, 0, _DISTANCE_MM)).T
    # The reciprocal of depth, unlike depth, is linear across a triangle's image.
    corners = np.column_stack([x / z * _LENS.fx + _LENS.cx, y / z * _LENS.fy + _LENS.cy, -1 / z])
    boxes = np.ptp(corners[triangles, :2].clip(0, _LENS.width), axis=1).prod(axis=1)
    if boxes.sum() > _MAX_OVERDRAW * _LENS.width * _LENS.height:
        raise CaptureError("the mesh is no single surface: its triangles overlap too often")
    depth_mm = -1 / rasterise(corners, triangles, (_LENS.height, _LENS.width))[..., 0]
    depth_mm[depth_mm > 2 * _DISTANCE_MM] = 0
    yield Frame(np.rint(depth_mm / _UNIT_MM).astype(np.uint16), _UNIT_MM, _LENS)


def _load(path: Path) -> tuple[Array, Array]:
    try:
        import trimesh
    except ImportError:
        raise CaptureError("reading a mesh needs Facelatch's `meshes` extra") from None
    if path.stat().st_size > MAX_MESH_BYTES:
        raise CaptureError(f"the mesh is larger than {MAX_MESH_BYTES // 1_000_000} MB")
    try:
        mesh = trimesh.load_mesh(path, skip_materials=True)
    except Exception as error:  # trimesh's parsers raise whatever they trip over
        raise CaptureError(f"the mesh is damaged: {error}") from None
    if not len(mesh.faces):
        raise CaptureError("the file holds no triangles")
    return np.asarray(mesh.vertices), np.asarray(mesh.faces)
