"""S's tests of worse probes: noise, fewer points, and holes."""

import zlib
from dataclasses import replace

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import Frame
from facelatch.capture.raster import rasterise
from facelatch.capture.scanner import join_points
from facelatch.errors import FacelatchError

DEGRADATIONS = (
    *(f"noise-{mm}" for mm in (0.2, 0.4, 0.8)),
    *(f"decimation-{factor}" for factor in (2, 4, 8)),
    *(f"holes-{count}" for count in (1, 2, 3)),
)
_HOLE_MM = 10
_FACE_MM, _HEAD_MM = 80, 160


def degradations_named(names: list[str]) -> list[str]:
    """A name may also be `noise`, `decimation`, `holes` or `all`."""
    chosen = []
    for name in names:
        found = [one for one in DEGRADATIONS if name in ("all", one, one.partition("-")[0])]
        if not found:
            raise FacelatchError(
                f"there is no degradation {name!r}: choose from all, {', '.join(DEGRADATIONS)}"
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def degrade(frame: Frame, name: str, nose_mm: Array) -> Frame:
    """The same frame is always spoiled in the same way."""
    rng = np.random.default_rng(zlib.crc32(frame.depth.tobytes()))
    kind, _, amount = name.partition("-")
    depth_mm, points = frame.depth * frame.unit_mm, _points(frame)
    from_nose_mm = np.linalg.norm(points - nose_mm, axis=2)
    if kind == "noise":
        depth_mm += rng.normal(0, float(amount), depth_mm.shape)
    elif kind == "decimation":
        kept = (from_nose_mm < _HEAD_MM) & (rng.random(depth_mm.shape) < 1 / int(amount))
        depth_mm = _resampled(depth_mm, kept)
    else:
        for centre in rng.permutation(points[from_nose_mm < _FACE_MM])[: int(amount)]:
            depth_mm[np.linalg.norm(points - centre, axis=2) < _HOLE_MM] = 0
    depth = np.rint(depth_mm / frame.unit_mm).clip(0, 65_535) * (frame.depth > 0)
    return replace(frame, depth=depth.astype(np.uint16))


def _points(frame: Frame) -> Array:
    lens, (rows, columns) = frame.lens, np.indices(frame.depth.shape)
    rays = np.dstack([(columns - lens.cx) / lens.fx, (rows - lens.cy) / lens.fy, rows * 0 + 1])
    return np.asarray(rays * (frame.depth * frame.unit_mm)[..., None])


def _resampled(depth_mm: Array, kept: Array) -> Array:
    """The surface through the points that are left."""
    rows, columns = np.nonzero(kept)
    corners = np.column_stack([columns, rows, depth_mm[kept]])
    drawn = rasterise(corners, join_points(corners[:, :2]), (len(depth_mm), depth_mm.shape[1]))
    return np.nan_to_num(drawn[..., 0], posinf=0)
