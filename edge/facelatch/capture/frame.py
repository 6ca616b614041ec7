"""What a depth camera shows of one moment."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facelatch.errors import FacelatchError

MAX_SIDE_PX = 4096
MAX_PIXELS = 4_000_000

PictureKind = Literal["infrared", "color"]


class CaptureError(FacelatchError):
    """A capture cannot be read, or describes no possible camera."""


@dataclass(frozen=True)
class Lens:
    """A pinhole camera, in pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        sides = (self.width, self.height)
        if min(sides) < 32 or max(sides) > MAX_SIDE_PX or self.width * self.height > MAX_PIXELS:
            raise CaptureError(
                f"an image of {self.width}×{self.height} is outside the limits "
                f"(32 to {MAX_SIDE_PX} pixels a side, {MAX_PIXELS:,} in all)"
            )
        if not (100 <= self.fx <= 10_000 and 0.8 <= self.fy / self.fx <= 1.25):
            raise CaptureError(
                f"focal lengths of {self.fx:g} and {self.fy:g} fit no depth camera "
                "(expected 100 to 10,000 pixels, and nearly equal)"
            )
        if not (0 < self.cx < self.width and 0 < self.cy < self.height):
            raise CaptureError(
                f"the principal point ({self.cx:g}, {self.cy:g}) lies outside the image"
            )


@dataclass(frozen=True, eq=False)
class Picture:
    """Brightness (height, width), aligned with the depth. Colour arrives here as grey."""

    pixels: NDArray[np.uint8] | NDArray[np.uint16]
    kind: PictureKind


@dataclass(frozen=True, eq=False)
class Frame:
    """Upright depth (height, width) in the camera's own units; 0 is no reading."""

    depth: NDArray[np.uint16]
    unit_mm: float
    lens: Lens
    picture: Picture | None = None
    nearest_mm: float = 0  # closer than this its camera measures nothing; 0 if unknown
    notice: str | None = None  # what is wrong with its camera, which still gives frames

    def __post_init__(self) -> None:
        check_unit(self.unit_mm)
        size = (self.lens.height, self.lens.width)
        if self.depth.shape != size or (self.picture and self.picture.pixels.shape != size):
            raise CaptureError(f"the image is not the lens's {size[1]}×{size[0]}")


def check_unit(unit_mm: float) -> None:
    if not 0.01 <= unit_mm <= 2:
        raise CaptureError(
            f"a depth unit of {unit_mm:g} mm fits no depth camera (expected 0.01 to 2 mm)"
        )
