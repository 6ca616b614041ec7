"""From exposures to frames: depth needs the projector's dots, and a picture must lack them."""

from dataclasses import dataclass
from functools import cached_property

from facelatch.arrays import Array
from facelatch.capture.dots import is_more
from facelatch.capture.exposure import Inspected
from facelatch.capture.frame import Frame, Picture, PictureKind
from facelatch.capture.motion import head_motion, moved

MAX_APART = 2  # exposures; a picture further than this from its depth shows another moment
DOTLESS = 12  # after so many exposures without dots, they are lost in the sun, or too far off


@dataclass(frozen=True, eq=False)
class Pair:
    """The exposures that make one frame. They may be the same one."""

    depth: Inspected
    picture: Inspected
    kind: PictureKind | None

    @cached_property
    def motion(self) -> Array | None:
        """Of the head, from the picture to the depth."""
        head, pixels = self.depth.head, self.picture.exposure.infrared
        if self.picture is self.depth or head is None or pixels is None:
            return None
        return head_motion(pixels, self.depth.exposure, head)

    @property
    def too_early(self) -> bool:
        """Whether the picture was taken before the head came into view."""
        return bool(self.depth.head) and not self.picture.head and self.motion is None

    def frame(self) -> Frame:
        exposure, pixels = self.depth.exposure, None
        if self.kind == "color" and exposure.color:
            pixels = exposure.color()
        elif self.kind == "infrared":
            pixels = self.picture.exposure.infrared
            if pixels is not None and self.depth.head and self.motion is not None:
                pixels = moved(pixels, self.motion, self.depth.head)
        picture = Picture(pixels, self.kind) if self.kind and pixels is not None else None
        return Frame(exposure.depth, exposure.unit_mm, exposure.lens, picture)


class Pairer:
    """The projector does not alternate regularly, and exposures get lost, so each one's own pixels
    decide what it is good for. No depth is used twice."""

    def __init__(self, kind: PictureKind | None, *, expect_dots: bool = True) -> None:
        self._kind, self._expect_dots = kind, expect_dots
        self._dotless = 0 if expect_dots else DOTLESS
        self._had_head = False
        self._depth: Inspected | None = None
        self._picture: Inspected | None = None

    def add(self, new: Inspected) -> Pair | None:
        """The pair that this exposure completes, if any."""
        if self._kind != "infrared":
            whole = self._kind is None or new.exposure.color is not None
            return Pair(new, new, self._kind) if whole else None
        came, self._had_head = new.head and not self._had_head, bool(new.head)
        self._dotless = 0 if new.dotted or (came and self._expect_dots) else self._dotless + 1
        if self._dotless > DOTLESS:
            return self._without_clear_dots(new)
        if new.dotted:
            self._depth = new
        else:
            self._picture = new
        depth, picture = self._depth, self._picture
        if depth and picture and _together(depth, picture) and is_more(depth.spots, picture.spots):
            self._depth = None
            return Pair(depth, picture, self._kind)
        return None

    def _without_clear_dots(self, new: Inspected) -> Pair | None:
        """Of two exposures, the more spotted is the likelier to have had them."""
        if not self._expect_dots:
            self._picture = new
            return Pair(new, new, self._kind)
        last, self._picture = self._picture, new
        if last is None or not _together(last, new):
            return None
        self._picture = None
        picture, depth = sorted((last, new), key=lambda each: each.spots)
        return Pair(depth, picture, self._kind)


def _together(one: Inspected, other: Inspected) -> bool:
    return abs(one.exposure.number - other.exposure.number) <= MAX_APART
