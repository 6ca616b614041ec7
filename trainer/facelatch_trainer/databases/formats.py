"""The databases' scans as frames. Written from public descriptions, never tried on originals."""

import gzip
import re
import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from facelatch.arrays import Array
from facelatch.capture.frame import CaptureError, Frame
from facelatch.capture.geometry import Geometry
from facelatch.capture.mesh import MAX_MESH_BYTES, load_geometry
from facelatch.capture.scanner import scan
from facelatch.capture.upright import stand_upright

SCAN_SUFFIXES = (".abs", ".abs.gz", ".bnt", ".wrl")

_ABS_HEADER = re.compile(rb"\s*(\d+)\s+rows\s+(\d+)\s+columns\s+pixels \(flag X Y Z\):")
_BNT_HEADER = struct.Struct("<HHdH")


def read_scan(path: Path) -> Frame:
    try:
        geometry, picture = _read(path)
        # A profile or a covered face may show no face to turn by. Then the scanner's own axes
        # serve: millimetres, y up and z towards it.
        upright = stand_upright(geometry) or _centred(geometry)
        return scan(upright, _read_picture(picture) if picture.is_file() else None)
    except (CaptureError, OSError, EOFError, zlib.error, Image.DecompressionBombError) as error:
        raise CaptureError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def parse_abs(data: bytes) -> Geometry:
    """FRGC and 3D-TEC: three lines of header, then every pixel's flag, every x, every y, every z.
    The picture lies on the same grid."""
    if not (header := _ABS_HEADER.match(data)):
        raise CaptureError("it does not start with rows, columns and 'pixels (flag X Y Z):'")
    rows, columns = map(int, header.groups())
    try:
        flags, *axes = np.fromstring(data[header.end() :], sep=" ").reshape(4, rows, columns)
    except ValueError:
        raise CaptureError(f"it does not hold 4 × {rows} × {columns} numbers") from None
    row, column = np.nonzero(flags)
    texture_at = (np.column_stack([column, row]) + 0.5) / (columns, rows)
    return Geometry.join([Geometry.cloud(np.dstack(axes)[row, column], texture_at)])


def parse_bnt(data: bytes) -> Geometry:
    """Bosphorus: rows, columns, the background's z, the picture's name, a count, and then as
    doubles every x, y and z, and every place across and down the picture."""
    try:
        rows, columns, background, name_length = _BNT_HEADER.unpack_from(data)
        start = _BNT_HEADER.size + name_length + 4
        values = np.frombuffer(data, "<f8", offset=start).reshape(5, rows * columns).T
    except (struct.error, ValueError):
        raise CaptureError("it is damaged or cut off: its size does not fit its header") from None
    values = values[values[:, 2] != background]
    return Geometry.join([Geometry.cloud(values[:, :3], values[:, 3:])])


def _read(path: Path) -> tuple[Geometry, Path]:
    """The geometry, and where its picture would be."""
    name = path.name.lower()
    if name.endswith(".wrl"):
        return load_geometry(path), path.with_suffix(".bmp")
    with gzip.open(path) if name.endswith(".gz") else path.open("rb") as file:
        data = file.read(MAX_MESH_BYTES + 1)
    if len(data) > MAX_MESH_BYTES:
        raise CaptureError(f"it holds more than {MAX_MESH_BYTES // 1_000_000} MB")
    if name.endswith(".bnt"):
        return parse_bnt(data), path.with_suffix(".png")
    # The picture of 02463d548.abs is 02463d549.ppm.
    following = re.sub(r"\d+$", lambda shot: str(int(shot[0]) + 1), name.partition(".")[0])
    return parse_abs(data), path.with_name(f"{following}.ppm")


def _read_picture(path: Path) -> Array:
    with Image.open(path) as image:
        return np.array(image.convert("L"))


def _centred(geometry: Geometry) -> Geometry:
    front = np.percentile(geometry.vertices[:, 2], 98)
    near = geometry.vertices[geometry.vertices[:, 2] > front - 60]
    return replace(geometry, vertices=geometry.vertices - (*np.median(near[:, :2], axis=0), front))
