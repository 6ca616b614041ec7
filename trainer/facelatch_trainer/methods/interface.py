"""Portrait ─describe─▶ features ─classify─▶ scores ─fuse─▶ one score for each gallery face.

The parts are frozen dataclasses without state. Their repr names their results in the work folder,
so methods that share a part share its work.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from facelatch.arrays import Array
from facelatch_trainer.methods.portrait import Portrait

Scorer = Callable[[Any], Array]
"""A probe's features in; scores (kinds of score, gallery) out, higher for more alike."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """Other people than those measured. `mates[i]` is the gallery face of probe i's person."""

    gallery: Sequence[Portrait]
    probes: Sequence[Portrait]
    mates: Array


@dataclass(frozen=True, eq=False)
class Panel:
    """An image to show, perhaps with keypoints (n, 3) as column, row and size."""

    title: str
    image: Array
    keypoints: Array | None = None
    is_weights: bool = False


class Descriptor(ABC):
    learns: ClassVar[bool] = False

    def learn(self, lesson: Lesson) -> Any:
        """What `describe` and `draw` are given as `learned`."""
        return None

    @abstractmethod
    def describe(self, face: Portrait, learned: Any) -> Any:
        """None if the face lacks what is needed, such as a picture."""

    @abstractmethod
    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        """This also works with nothing learned."""


class Classifier(ABC):
    # Whether a pair's score is the same whoever else is enrolled.
    pairwise: ClassVar[bool] = True

    @abstractmethod
    def enrol(self, gallery: Sequence[Any], learned: Any) -> Scorer: ...


class Fusion(ABC):
    learns: ClassVar[bool] = False

    def learn(self, scores: Array, mates: Array) -> Any:
        """From other people's scores (probes, kinds, gallery)."""
        return None

    @abstractmethod
    def fuse(self, scores: Array, learned: Any) -> Array:
        """From one probe's (kinds, gallery) to (gallery)."""


@dataclass(frozen=True)
class Matcher:
    descriptor: Descriptor
    classifier: Classifier


@dataclass(frozen=True)
class Method:
    """The matchers' scores are stacked, in order, for the fusion."""

    name: str
    title: str
    matchers: tuple[Matcher, ...]
    fusion: Fusion

    @property
    def learns(self) -> bool:
        return self.fusion.learns or any(matcher.descriptor.learns for matcher in self.matchers)

    @property
    def pairwise(self) -> bool:
        return all(matcher.classifier.pairwise for matcher in self.matchers)
