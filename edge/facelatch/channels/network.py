"""SFace, a pretrained face network, run on the registered picture."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np

from facelatch.arrays import Array, unit
from facelatch.channels.channel import CODE_STEP, blended, fisher_z
from facelatch.face import grid
from facelatch.face.face import Face

SIDE_PX, LENGTH = 112, 128
# The network's makers put the eyes here. On the grid they lie 35 mm above the nose tip.
EYES_PX = ((38.3, 51.7), (73.5, 51.5))
_EYES_MM, _PIXEL_MM = -35, 1.65
# Infrared is linear, and the network learned from photographs.
_GAMMA = {"infrared": 0.45, "color": 1.0}
_SKIN_GREY = 170
_SIDE_LIGHT_MM = 5


@dataclass(frozen=True, eq=False)
class NetworkChannel:
    """Its likeness is the embeddings' cosine, as Fisher's z."""

    name: ClassVar[str] = "network"
    needs_picture: ClassVar[bool] = True
    quick: ClassVar[bool] = False

    graph: bytes

    def __reduce__(self) -> tuple[type["NetworkChannel"], tuple[bytes]]:
        """A loaded network cannot travel to another process, but its graph can."""
        return NetworkChannel, (self.graph,)

    @property
    def record(self) -> np.dtype[np.void]:
        return np.dtype([("vector", "i1", (LENGTH,))])

    def extract(self, face: Face) -> Array:
        view = face.view
        assert view.picture is not None and view.kind
        # A face is nearly symmetric, so what broadly differs between its halves is the light.
        broad = grid.blur(view.picture, _SIDE_LIGHT_MM)
        evenly_lit = view.picture - (broad - broad[:, ::-1]) / 2
        grey = _SKIN_GREY * np.exp(_GAMMA[view.kind] * evenly_lit)
        step, (column, row) = _PIXEL_MM / grid.PITCH_MM, np.mean(EYES_PX, axis=0)
        left, top = (
            grid.NOSE_COLUMN - column * step,
            grid.NOSE_ROW + _EYES_MM / grid.PITCH_MM - row * step,
        )
        portrait = cv2.warpAffine(
            grey,
            np.array([[step, 0, left], [0, step, top]]),
            (SIDE_PX, SIDE_PX),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return self.embed(portrait)

    def embed(self, portrait: Array) -> Array:
        """A unit vector, from a grey picture of 0 to 255 with the eyes at `EYES_PX`."""
        planes = np.tile(portrait.clip(0, 255).astype(np.float32), (1, 3, 1, 1))
        self._network.setInput(planes, "data")
        return unit(self._network.forward()[0])

    def pack(self, face: Face) -> tuple[Array]:
        return (np.rint(self.extract(face) / CODE_STEP),)

    def recall(self, records: Array) -> Array:
        return unit(records["vector"].mean(axis=0, dtype=np.float32))

    def compare(self, features: Array, records: Array, blends: Array) -> dict[str, Array]:
        return {self.name: fisher_z(unit(blended(blends, records["vector"])) @ features)}

    @cached_property
    def _network(self) -> cv2.dnn.Net:
        """OpenCV fuses its PReLU layers, on which onnxruntime spends half its time."""
        return cv2.dnn.readNetFromONNX(np.frombuffer(self.graph, np.uint8))
