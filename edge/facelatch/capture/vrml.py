"""The faces and points of a VRML 1 or VRML 97 file, as scanners write them."""

import gzip
import io
import re
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from facelatch.arrays import Array
from facelatch.capture.frame import CaptureError
from facelatch.capture.geometry import Geometry, check_size

MAX_UNPACKED_BYTES = 100_000_000
MAX_NESTING, MAX_WORDS = 64, 200_000

_STRING_OR_COMMENT = re.compile(rb'"[^"]*"|#[^\r\n]*')
# A whole run of numbers is one token.
_TOKEN = re.compile(rb"([-+.0-9][-+.0-9eE\s]*(?![^\s{}]))|([{}]|[^\s{}]+)")
_TO_SPACES = bytes.maketrans(b",[]", b"   ")
_MOVES = ("Transform", "Translation", "Rotation", "Scale", "MatrixTransform")


@dataclass
class _Node:
    kind: str
    numbers: dict[str, Array] = field(default_factory=dict)
    children: list["_Node"] = field(default_factory=list)


@dataclass(frozen=True)
class _State:
    """What earlier nodes have set for later ones."""

    matrix: Array
    points: Array
    texture_points: Array | None = None


def parse_vrml(data: bytes) -> list[Geometry]:
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
        if len(data) > MAX_UNPACKED_BYTES:
            raise CaptureError(f"the mesh unpacks to over {MAX_UNPACKED_BYTES // 1_000_000} MB")
        data = data.removeprefix(b"\xef\xbb\xbf")
        if not data.startswith((b"#VRML", b"#Inventor")):
            raise CaptureError("it is no VRML file: it does not start with #VRML")
        collector = _Collector()
        collector.walk(_parse(data), _State(np.eye(4), np.zeros((0, 3))), 0)
    except (ValueError, IndexError, EOFError, OSError, zlib.error) as error:
        raise CaptureError(f"the mesh is damaged or cut off: {error}") from None
    return collector.parts


def _parse(data: bytes) -> _Node:
    open_nodes, named = [_Node("Separator")], {}
    words = ["", "", ""]
    text = _STRING_OR_COMMENT.sub(b" ", data).translate(_TO_SPACES)
    for count, token in enumerate(_TOKEN.finditer(text)):
        if count > MAX_WORDS or len(open_nodes) > MAX_NESTING:
            raise CaptureError(f"the file has over {MAX_WORDS:,} words or {MAX_NESTING} levels")
        if token[1]:
            open_nodes[-1].numbers[words[-1]] = np.fromstring(token[1], sep=" ")
            continue
        word = token[2].decode("latin-1")
        if word == "{":
            open_nodes[-1].children.append(node := _Node(words[-1]))
            open_nodes.append(node)
            if words[0] == "DEF":
                named[words[1]] = node
        elif word == "}":
            if len(open_nodes) == 1:
                raise ValueError("a brace closes that never opened")
            open_nodes.pop()
        elif words[-1] == "USE" and word in named:
            open_nodes[-1].children.append(named[word])
        words = [*words[1:], word]
    if len(open_nodes) > 1:
        raise ValueError("a brace never closes")
    return open_nodes[0]


class _Collector:
    """VRML 1 sets points and moves for the nodes that follow; VRML 97, for those within."""

    def __init__(self) -> None:
        self.parts: list[Geometry] = []
        self._nodes = self._vertices = self._triangles = 0

    def walk(self, node: _Node, state: _State, depth: int) -> _State:
        self._nodes += 1
        if self._nodes > MAX_WORDS or depth > MAX_NESTING:
            raise CaptureError("the file's nodes are used within each other too often")
        if node.kind in ("Coordinate", "Coordinate3"):
            return replace(state, points=node.numbers.get("point", np.zeros(0)).reshape(-1, 3))
        if node.kind in ("TextureCoordinate", "TextureCoordinate2"):
            points = node.numbers.get("point", np.zeros(0))
            return replace(state, texture_points=points.reshape(-1, 2))
        inner = state
        if node.kind in _MOVES:
            inner = replace(state, matrix=state.matrix @ _matrix(node.numbers))
        for child in node.children:
            inner = self.walk(child, inner, depth + 1)
        if node.kind in ("IndexedFaceSet", "PointSet"):
            self._add(node.numbers, inner)
        return state if node.children else inner

    def _add(self, numbers: dict[str, Array], state: _State) -> None:
        indices = numbers.get("coordIndex", np.zeros(0)).astype(np.int64)
        corners = _fan(indices)
        self._vertices += len(state.points)
        self._triangles += max(len(corners), len(indices) // 4)
        check_size(self._vertices, self._triangles)
        vertices = state.points @ state.matrix[:3, :3].T + state.matrix[:3, 3]
        if state.texture_points is None or not len(corners):
            self.parts.append(Geometry(vertices, indices[corners]))
            return
        # A vertex on a seam has two places in the texture, so it becomes two vertices.
        in_texture = numbers.get("texCoordIndex", numbers.get("textureCoordIndex", indices))
        pairs = np.column_stack([indices[corners.ravel()], in_texture[corners.ravel()]])
        pairs, triangles = np.unique(pairs.astype(np.int64), axis=0, return_inverse=True)
        texture_at = state.texture_points[pairs[:, 1]] * (1, -1) + (0, 1)
        self.parts.append(Geometry(vertices[pairs[:, 0]], triangles.reshape(-1, 3), texture_at))


def _fan(indices: Array) -> Array:
    """Positions (m, 3) in a list of polygons, each ended by -1, that cut them into triangles."""
    positions = np.arange(len(indices))
    firsts = np.maximum.accumulate(np.where(indices < 0, positions + 1, 0))
    lasts = np.flatnonzero(positions >= firsts + 2)
    return np.column_stack([firsts[lasts], lasts - 1, lasts])


def _matrix(numbers: dict[str, Array]) -> Array:
    if "matrix" in numbers:
        return numbers["matrix"].reshape(4, 4).T
    turn, stretch_axes = (
        Rotation.from_rotvec(v[:3] / (np.linalg.norm(v[:3]) or 1) * v[3]).as_matrix()
        for v in (numbers.get(name, np.zeros(4)) for name in ("rotation", "scaleOrientation"))
    )
    scale, centre = numbers.get("scale", numbers.get("scaleFactor", 1)), np.zeros(3)
    centre += numbers.get("center", 0)
    matrix = np.eye(4)
    matrix[:3, :3] = turn @ (stretch_axes * scale) @ stretch_axes.T
    matrix[:3, 3] = numbers.get("translation", 0) + centre - matrix[:3, :3] @ centre
    return matrix
