"""The steps from a sample to its scores. Each is made once, by whichever process gets there."""

import hashlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from facelatch.arrays import Array
from facelatch.errors import FacelatchError
from facelatch_trainer.comparison.shelf import Shelf, digest
from facelatch_trainer.databases.degrade import degrade
from facelatch_trainer.databases.protocols import Trial
from facelatch_trainer.databases.samples import Sample
from facelatch_trainer.methods.door import ModelAt
from facelatch_trainer.methods.interface import Descriptor, Lesson, Matcher, Scorer
from facelatch_trainer.methods.portrait import Portrait, make_portrait


@dataclass(frozen=True)
class Shot:
    """A sample as one trial uses it."""

    sample: Sample
    enrol: bool = False
    degradation: str | None = None

    @cached_property
    def key(self) -> str:
        return digest(self)


@dataclass(frozen=True)
class Group:
    key: str
    shots: tuple[Shot, ...] = field(compare=False)

    @classmethod
    def of(cls, shots: Iterable[Shot]) -> "Group":
        shots = tuple(shots)
        return cls(digest([(shot.key, shot.sample.person) for shot in shots]), shots)


@dataclass(frozen=True, eq=False)
class Timed:
    """`value` is None where there was no face, or not what the method needs. `ms` is CPU time."""

    value: Any
    ms: float


@dataclass(frozen=True)
class Teachers:
    gallery: Group
    probes: Group

    @classmethod
    def of(cls, trial: Trial) -> "Teachers":
        return cls(*(Group.of(map(Shot, samples)) for samples in (trial.gallery, trial.probes)))


@dataclass(frozen=True)
class Bench:
    shelf: Shelf
    model: ModelAt
    teachers: Teachers | None

    def portrait_key(self, shot: Shot) -> tuple[str, str]:
        return f"portraits-{self._reference_key}", shot.key

    def features_key(self, descriptor: Descriptor, shot: Shot) -> tuple[str, str]:
        return f"features-{self._descriptor_key(descriptor)}", shot.key

    def learned_key(self, descriptor: Descriptor) -> tuple[str, str]:
        return "learned", self._descriptor_key(descriptor)

    def scores_key(self, matcher: Matcher, gallery: Group, probe: Shot) -> tuple[str, str]:
        parts = self._descriptor_key(matcher.descriptor), matcher.classifier, gallery.key
        return f"scores-{digest(*parts)}", probe.key

    def portrait(self, shot: Shot) -> Timed:
        def make() -> Timed:
            model, frames = self.model.load(), list(shot.sample.source.frames())
            for index, frame in enumerate(frames if shot.degradation else []):
                for head in model.finder.find(frame).faces[:1]:
                    frames[index] = degrade(frame, str(shot.degradation), head.pose.nose_mm)
            return _timed("portrait", lambda: make_portrait(frames, model, shot.enrol))

        return self.shelf.keep(self.portrait_key(shot), make)

    def learned(self, descriptor: Descriptor) -> Any:
        return _learned(self, descriptor) if descriptor.learns and self.teachers else None

    def features(self, descriptor: Descriptor, shot: Shot) -> Timed:
        def make() -> Timed:
            face, learned = self.portrait(shot).value, self.learned(descriptor)
            return _timed(descriptor, lambda: face and descriptor.describe(face, learned))

        return self.shelf.keep(self.features_key(descriptor, shot), make)

    def scores(self, matcher: Matcher, gallery: Group, probe: Shot) -> Timed:
        """(kinds, gallery), with NaN for a gallery face that could not be described."""

        def make() -> Timed:
            features = self.features(matcher.descriptor, probe)
            scorer, enrolled = _enrolled(self, matcher, gallery)
            if features.value is None or scorer is None:
                return Timed(None, 0)
            scored = _timed(matcher, lambda: scorer(features.value))
            scores = np.full((len(scored.value), len(enrolled)), np.nan, np.float32)
            scores[:, enrolled] = scored.value
            return replace(scored, value=scores)

        return self.shelf.keep(self.scores_key(matcher, gallery, probe), make)

    def lesson(self) -> Lesson:
        assert self.teachers
        gallery: dict[str, Portrait] = {
            shot.sample.person: face
            for shot in self.teachers.gallery.shots
            if (face := self.portrait(shot).value)
        }
        probes = [
            (face, list(gallery).index(shot.sample.person))
            for shot in self.teachers.probes.shots
            if shot.sample.person in gallery and (face := self.portrait(shot).value)
        ]
        if len(gallery) < 2 or not probes:
            raise FacelatchError("too few faces were found in the people to learn from")
        faces, mates = zip(*probes, strict=True)
        return Lesson(list(gallery.values()), faces, np.array(mates))

    @cached_property
    def _reference_key(self) -> str:
        reference = self.model.load().reference
        maps = reference.depth_mm, reference.modes_mm, reference.steadiness
        return digest(*(hashlib.sha256(one.tobytes()).digest() for one in maps))

    def _descriptor_key(self, descriptor: Descriptor) -> str:
        teachers = descriptor.learns and self.teachers
        taught = teachers and (teachers.gallery.key, teachers.probes.key)
        return digest(self._reference_key, descriptor, taught)


@lru_cache(maxsize=1)
def _learned(bench: Bench, descriptor: Descriptor) -> Any:
    return bench.shelf.keep(bench.learned_key(descriptor), lambda: descriptor.learn(bench.lesson()))


@lru_cache(maxsize=1)
def _enrolled(bench: Bench, matcher: Matcher, gallery: Group) -> tuple[Scorer | None, Array]:
    features = [bench.features(matcher.descriptor, shot).value for shot in gallery.shots]
    described = [one for one in features if one is not None]
    learned = bench.learned(matcher.descriptor)
    scorer = matcher.classifier.enrol(described, learned) if described else None
    return scorer, np.array([one is not None for one in features])


_warm: set[object] = set()


def _timed(kind: object, work: Callable[[], Any]) -> Timed:
    """The first work of a kind in a process is done twice, so that compiling is not counted."""
    if kind not in _warm:
        _warm.add(kind)
        work()
    start = time.thread_time()
    value = work()
    return Timed(value, 1000 * (time.thread_time() - start))
