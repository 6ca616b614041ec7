"""A mesh or point cloud as a capture: one frame, as a scanner before the face would take it."""

import io
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facelatch.capture.frame import CaptureError, Frame
from facelatch.capture.geometry import Geometry, check_size
from facelatch.capture.scanner import scan
from facelatch.capture.upright import stand_upright
from facelatch.capture.vrml import parse_vrml

MAX_MESH_BYTES = 100_000_000
_VRML = (".wrl", ".vrml")
MESH_SUFFIXES = (".ply", ".obj", ".stl", ".gltf", ".glb", *_VRML)


def read_mesh(path: Path) -> Iterator[Frame]:
    """Shape alone is read: someone enrolled with a scanner's colours could never match at a door
    whose picture is infrared."""
    upright = stand_upright(load_geometry(path))
    if upright is None:
        raise CaptureError(
            "its units and orientation cannot be worked out: "
            "nothing in it has the shape and size of a face in mm, cm, inches or metres"
        )
    yield scan(upright)


def load_geometry(path: Path) -> Geometry:
    if path.stat().st_size > MAX_MESH_BYTES:
        raise CaptureError(f"the mesh is larger than {MAX_MESH_BYTES // 1_000_000} MB")
    with np.errstate(all="ignore"):
        if path.suffix.lower() in _VRML:
            return Geometry.join(parse_vrml(path.read_bytes()))
        return Geometry.join(_load_parts(path))


def _load_parts(path: Path) -> list[Geometry]:
    try:
        import trimesh
    except ImportError:
        raise CaptureError("reading a mesh needs Facelatch's `meshes` extra") from None
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    kind, data = path.suffix.lower()[1:], path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if kind in ("gltf", "glb") and (b"_draco_mesh_compression" in data or b"_meshopt_" in data):
        raise CaptureError("the mesh is compressed with Draco or meshopt: export it without")
    if kind == "ply" and _lacks_lines(data):
        raise CaptureError("the mesh is cut off: it has fewer lines than its header promises")
    if kind == "obj":  # its comments and names may be in any code page
        data = data.decode(errors="replace").encode()
    resolver = trimesh.resolvers.FilePathResolver(str(path))
    try:
        scene = trimesh.load_scene(
            io.BytesIO(data), kind, resolver, process=False, skip_materials=True
        )
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        parts = [(matrix, scene.geometry[name]) for matrix, name in placed]
        faces = [np.reshape(getattr(part, "faces", ()), (-1, 3)) for _, part in parts]
        check_size(sum(len(part.vertices) for _, part in parts), sum(map(len, faces)))
        return [
            Geometry(part.vertices @ matrix[:3, :3].T + matrix[:3, 3], triangles.astype(np.int64))
            for (matrix, part), triangles in zip(parts, faces, strict=True)
        ]
    except CaptureError:
        raise
    except FileNotFoundError as error:
        raise CaptureError(f"the mesh needs the file {error} beside it") from None
    except Exception as error:  # trimesh's parsers raise whatever they trip over
        cause = " ".join(str(error).split())[:200]
        raise CaptureError(f"the mesh is damaged or cut off: {cause}") from None


def _lacks_lines(ply: bytes) -> bool:
    """trimesh would take half of a text PLY file for the whole."""
    header, _, body = ply.partition(b"end_header")
    promised = sum(map(int, re.findall(rb"^element \S+ (\d{1,12})", header, re.MULTILINE)))
    return b"format ascii" in header and body.rstrip().count(b"\n") < promised
