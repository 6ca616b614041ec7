"""One exposure of a stereo camera, and what its pixels say: who is there, and whether dots are."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from facelatch.arrays import Array
from facelatch.capture.dots import has_dots, spottiness
from facelatch.capture.frame import Lens
from facelatch.capture.head import Box, Head, nearest_head

HELD = 12  # exposures for which a head is taken to be where it last had depth
_FACE_MM, _MIDDLE_PX = (50, 75), 60


@dataclass(frozen=True, eq=False)
class Exposure:
    """Upright images (height, width) of one moment. `number` counts the dropped ones too."""

    number: int
    depth: Array
    unit_mm: float
    lens: Lens
    infrared: Array | None = None
    color: Callable[[], Array] | None = None  # grey and aligned with the depth, which takes time
    said_dotted: bool | None = None  # by its metadata, which only `doctor` listens to


@dataclass(frozen=True, eq=False)
class Inspected:
    """`spots` is the `spottiness` of the face, or with nobody there, of the middle of the view."""

    exposure: Exposure
    head: Head | None
    spots: float
    dotted: bool

    @property
    def subject(self) -> Box:
        return _subject(self.head, self.exposure.lens)


class Inspector:
    """A face loses its depth without dots, or when it burns out, so its place is remembered."""

    def __init__(self) -> None:
        self._head: Head | None = None
        self._found_at = 0
        self._spots: deque[float] = deque(maxlen=5)

    def inspect(self, exposure: Exposure) -> Inspected:
        before = self._head
        if head := nearest_head(exposure.depth, exposure.unit_mm, exposure.lens):
            self._head, self._found_at = head, exposure.number
        elif exposure.number - self._found_at > HELD:
            self._head = None
        if exposure.infrared is None:
            return Inspected(exposure, self._head, 0.0, False)
        if bool(before) != bool(self._head):
            self._spots.clear()
        self._spots.append(spottiness(exposure.infrared[_subject(self._head, exposure.lens)]))
        dotted = has_dots(self._spots, self._head.distance_mm if self._head else None)
        return Inspected(exposure, self._head, self._spots[-1], dotted)


def _subject(head: Head | None, lens: Lens) -> Box:
    return head.box(*_FACE_MM) if head else Head(lens.cx, lens.cy, 0, 1).box(_MIDDLE_PX, _MIDDLE_PX)
