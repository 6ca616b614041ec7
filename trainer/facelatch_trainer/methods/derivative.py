"""Multiscale derivative patterns: MsLNDP on the normals (T ch. 5), MsDLDP on depth (T ch. 4)."""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np

from facelatch.arrays import Array
from facelatch.features.lndp import lndp_histograms
from facelatch_trainer.methods.interface import Descriptor, Panel
from facelatch_trainer.methods.lbp import SCALES, neighbours, to_byte
from facelatch_trainer.methods.portrait import RANGE_IMAGE, Portrait

_PLANE_REACH = 3
# Patches that start below this row hold the mouth.
_MOUTH_ROW = 80


@dataclass(frozen=True)
class DerivativePatterns(Descriptor):
    """Features are counts (patches, directions × bins), for each scale and then each map."""

    of: Literal["normals", "depth"]
    order: int = 3
    mouth: bool = True

    def describe(self, face: Portrait, learned: Any = None) -> list[Array]:
        maps = np.stack(list(self.maps(face).values()))
        features: list[Array] = []
        for scale in SCALES:
            rows = RANGE_IMAGE.rows if self.mouth else _MOUTH_ROW
            patches = -(-rows // scale.patch[0]) * (RANGE_IMAGE.columns // scale.patch[1])
            features += list(lndp_histograms(maps, scale, self.order)[:, :patches])
        return features

    def draw(self, face: Portrait, learned: Any = None) -> list[Panel]:
        panels = []
        rows = RANGE_IMAGE.rows if self.mouth else _MOUTH_ROW
        for name, image in self.maps(face).items():
            panels.append(Panel(name, image[:rows]))
            for scale in SCALES:
                codes = pattern_at_0_degrees(image, scale.radius, self.order)
                panels.append(Panel(f"order {self.order}, radius {scale.radius}, 0°", codes[:rows]))
        return panels

    def maps(self, face: Portrait) -> dict[str, Array]:
        depth_mm = RANGE_IMAGE.cut(face.view.depth_mm)
        if self.of == "depth":
            return {"depth": cv2.blur(depth_mm, (3, 3))}
        normals = plane_normals(depth_mm, RANGE_IMAGE.pitch_mm)
        return {f"normal {axis}": image for axis, image in zip("xyz", normals, strict=True)}


def plane_normals(depth_mm: Array, pitch_mm: float) -> Array:
    """Unit normals (3, rows, columns) of the least-squares plane around each pixel."""
    steps = np.arange(-_PLANE_REACH, _PLANE_REACH + 1) * pitch_mm
    slope, mean = steps / (steps @ steps), np.full(len(steps), 1 / len(steps))
    along_x, along_y = (
        cv2.sepFilter2D(depth_mm, cv2.CV_32F, across, down, borderType=cv2.BORDER_REPLICATE)
        for across, down in ((slope, mean), (mean, slope))
    )
    normals = np.stack([along_x, along_y, -np.ones_like(along_x)])
    return np.asarray(normals / np.linalg.norm(normals, axis=0))


def pattern_at_0_degrees(image: Array, radius: int, order: int) -> Array:
    """Each pixel's byte, for showing. The door's kernel counts them without keeping them."""
    margin = order * radius
    derivative = np.pad(image, margin, "edge")
    for _ in range(order - 1):
        derivative = derivative - np.roll(derivative, -radius, axis=1)
    codes = to_byte(derivative * other <= 0 for other in neighbours(derivative, radius))
    return codes[margin:-margin, margin:-margin]
