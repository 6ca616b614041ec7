"""An imaginary scanner: one frame of a mesh or point cloud."""

import cv2
import numpy as np
from scipy.spatial import Delaunay, QhullError

from facelatch.arrays import Array
from facelatch.capture.frame import CaptureError, Frame, Lens, Picture
from facelatch.capture.geometry import Geometry
from facelatch.capture.raster import rasterise

_LENS = Lens(640, 640, 700, 700, 319.5, 319.5)
_DISTANCE_MM = 600
_IN_FRONT_MM, _BEHIND_MM = 100, 300
_UNIT_MM = 0.05
_MAX_OVERDRAW = 200
# Points are joined across gaps of up to this many times the usual one.
_LONGEST_EDGE = 5
# A point this far behind its surroundings shows through a gap of up to this width.
_HIDDEN_MM, _GAP_PX = 3, 9


def scan(geometry: Geometry, texture: Array | None = None) -> Frame:
    """The geometry is in millimetres, with y up. The scanner looks at its origin along −z."""
    x, y, z = (geometry.vertices * (1, -1, -1) + (0, 0, _DISTANCE_MM)).T
    in_range = (z > _DISTANCE_MM - _IN_FRONT_MM) & (z < _DISTANCE_MM + _BEHIND_MM)
    z = z.clip(1)
    # The reciprocal of depth, unlike depth, is linear across a triangle's image.
    corners = np.column_stack([x / z * _LENS.fx + _LENS.cx, y / z * _LENS.fy + _LENS.cy, -1 / z])
    textured = texture is not None and geometry.texture_at is not None
    if geometry.texture_at is not None and textured:
        corners = np.hstack([corners, geometry.texture_at])
    if len(geometry.triangles):
        triangles = geometry.triangles[in_range[geometry.triangles].all(axis=1)]
        boxes = np.ptp(corners[triangles, :2].clip(0, _LENS.width), axis=1).prod(axis=1)
        if boxes.sum() > _MAX_OVERDRAW * _LENS.width * _LENS.height:
            raise CaptureError("the mesh is no single surface: its triangles overlap too often")
    else:
        corners = _in_sight(corners[in_range])
        triangles = join_points(corners[:, :2])
    drawn = rasterise(corners, triangles, (_LENS.height, _LENS.width))
    depth = np.rint(-1 / drawn[..., 0] / _UNIT_MM).astype(np.uint16)
    if texture is None or not textured:
        return Frame(depth, _UNIT_MM, _LENS)
    places = (drawn[..., 1:] * texture.shape[::-1] - 0.5).astype(np.float32)
    pixels: Array = cv2.remap(texture, places[..., 0], places[..., 1], cv2.INTER_LINEAR)
    return Frame(depth, _UNIT_MM, _LENS, Picture(pixels, "color"))


def join_points(pixels: Array) -> Array:
    """Triangles between points (n, 2) in an image. Holes and outlines stay open."""
    try:
        triangles: Array = Delaunay(pixels).simplices
    except (QhullError, ValueError):  # too few points, or all on a line
        return np.zeros((0, 3), np.int32)
    corners = pixels[triangles]
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    return np.asarray(triangles[longest < _LONGEST_EDGE * np.median(longest)])


def _in_sight(corners: Array) -> Array:
    """At most one point a pixel, without those that show through the gaps of a nearer surface."""
    columns, rows = np.rint(corners[:, :2].clip(-1, _LENS.width)).astype(int).T
    inside = (np.minimum(columns, rows) >= 0) & (np.maximum(columns, rows) < _LENS.width)
    corners, cells = corners[inside], (rows * _LENS.width + columns)[inside]
    depth_mm = -1 / corners[:, 2]
    nearest = np.full((_LENS.height, _LENS.width), 1e6)
    np.minimum.at(nearest.ravel(), cells, depth_mm)
    # Unlike an erosion, an opening fills the gaps and leaves slopes and outlines where they are.
    front = cv2.morphologyEx(nearest, cv2.MORPH_OPEN, np.ones((_GAP_PX, _GAP_PX), np.uint8))
    seen = depth_mm < front.take(cells) + _HIDDEN_MM
    _, owners, counts = np.unique(cells[seen], return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(owners, axis) / counts for axis in corners[seen].T])
