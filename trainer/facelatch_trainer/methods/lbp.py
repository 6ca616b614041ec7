"""Local binary patterns, their extension to four layers (S part 1), and their histograms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from facelatch.arrays import Array
from facelatch.features.lndp import BINS, Scale
from facelatch_trainer.methods.interface import Descriptor, Panel
from facelatch_trainer.methods.portrait import RANGE_IMAGE, Portrait

SCALES = (Scale(2, (12, 12)), Scale(3, (20, 16)), Scale(5, (40, 32)))
# Clockwise from top left, as rows down and columns right.
NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))

# The 58 patterns with at most two changes round the circle get a bin each; the rest share one.
_IS_UNIFORM = np.array([(c ^ (c >> 1 | (c & 1) << 7)).bit_count() <= 2 for c in range(BINS)])
_UNIFORM_BIN = np.where(_IS_UNIFORM, np.cumsum(_IS_UNIFORM), 0)


def neighbours(image: Array, radius: int) -> Iterator[Array]:
    """The image as each neighbour has it. Its edges go on for ever."""
    padded = np.pad(image, radius, "edge")
    for down, right in NEIGHBOURS:
        top, left = radius * (1 + down), radius * (1 + right)
        yield padded[top : top + image.shape[0], left : left + image.shape[1]]


def to_byte(bits: Iterator[Array]) -> Array:
    """The first neighbour's bit goes highest."""
    codes = next(bits).astype(np.uint8)
    for bit in bits:
        codes += codes + bit
    return codes


def lbp(image: Array, radius: int) -> Array:
    return to_byte(other >= image for other in neighbours(image, radius))


def extended_lbp(image: Array, radius: int, layer: int) -> Array:
    """Layer 1 is the LBP. Layers 2 to 4 are the bits, lowest first, of each neighbour's absolute
    difference, capped at 7."""
    if layer == 1:
        return lbp(image, radius)
    gaps = (
        np.abs(other - image).clip(0, 7).astype(np.uint8) for other in neighbours(image, radius)
    )
    return to_byte(gap >> (layer - 2) & 1 for gap in gaps)


def histograms(codes: Array, patch: tuple[int, int], uniform: bool = False) -> Array:
    """Counts (patches, bins), with the patches row by row."""
    codes, bins = (_UNIFORM_BIN[codes], _UNIFORM_BIN.max() + 1) if uniform else (codes, BINS)
    rows, columns = np.ogrid[: len(codes), : codes.shape[1]]
    patches = rows // patch[0] * (codes.shape[1] // patch[1]) + columns // patch[1]
    counts = np.bincount((patches * bins + codes).ravel(), minlength=(patches.max() + 1) * bins)
    return counts.reshape(-1, bins).astype(np.uint16)


@dataclass(frozen=True)
class LbpHistograms(Descriptor):
    """Of the range image, at the same scales as the derivative patterns."""

    def describe(self, face: Portrait, learned: Any) -> list[Array]:
        depth_mm = RANGE_IMAGE.cut(face.view.depth_mm)
        return [histograms(lbp(depth_mm, scale.radius), scale.patch) for scale in SCALES]

    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        depth_mm = RANGE_IMAGE.cut(face.view.depth_mm)
        return [Panel(f"LBP, radius {s.radius}", lbp(depth_mm, s.radius)) for s in SCALES]
