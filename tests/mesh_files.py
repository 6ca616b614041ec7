"""Faces as geometry, and writers for the formats that no library writes."""

import struct

import numpy as np

from facelatch.capture.geometry import Geometry
from facelatch.face import grid


def face_points(depth_mm):
    """(rows, columns, 3), with y up and z out of the face."""
    return np.dstack([grid.X_MM, -grid.Y_MM, -depth_mm]).astype(float)


def mean_face(reference):
    index = np.arange(grid.ROWS * grid.COLUMNS).reshape(grid.SIZE)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
    triangles = np.vstack([np.dstack(corners).reshape(-1, 3) for corners in ((a, c, b), (b, c, d))])
    return Geometry(face_points(reference.depth_mm).reshape(-1, 3), triangles)


def vrml_97(vertices, triangles, texture_at=None):
    def rows(array, end=""):
        return ",\n".join(" ".join(f"{value:.7g}" for value in row) + end for row in array)

    texture = ""
    if texture_at is not None:
        texture = f"texCoord TextureCoordinate {{ point [{rows(texture_at * (1, -1) + (0, 1))}] }}"
    return f"""#VRML V2.0 utf8
        Shape {{ geometry IndexedFaceSet {{
            coord Coordinate {{ point [{rows(vertices)}] }} {texture}
            coordIndex [{rows(triangles, " -1")}]
        }} }}"""


def abs_file(points, valid):
    header = f"{len(points)} rows\r\n{points.shape[1]} columns\r\npixels (flag X Y Z):\r\n"
    axes = np.where(valid, points.transpose(2, 0, 1), -999999)
    lines = (" ".join(f"{value:g}" for value in line.ravel()) for line in (valid * 1, *axes))
    return (header + "\r\n".join(lines)).encode()


def bnt_file(points, valid):
    rows, columns = valid.shape
    down, across = (np.indices(valid.shape) + 0.5) / np.reshape(valid.shape, (2, 1, 1))
    values = np.dstack([np.where(valid[..., None], points, -1e9), across, down])[::-1]
    header = struct.pack("<HHdH5sI", rows, columns, -1e9, 5, b"a.png", values.size)
    return header + values.reshape(-1, 5).T.astype("<f8").tobytes()
