"""A sample: one capture of a known person, and where its frames come from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Protocol

from facelatch.capture.frame import Frame
from facelatch.capture.reader import read_capture
from facelatch.errors import FacelatchError
from facelatch_trainer.databases.formats import SCAN_SUFFIXES, read_scan
from facelatch_trainer.simulator.appearance import STUDIO
from facelatch_trainer.simulator.sensor import SENSORS
from facelatch_trainer.subjects import FolderSubject, Heads, Recipe, Subject, in_folder, simulated

MAX_FRAMES = 150
_ENROLMENT = frozenset({"enrolment"})


class Source(Protocol):
    """Its repr names its results in the work folder, so it must change when the frames do."""

    def frames(self) -> Iterable[Frame]: ...


@dataclass(frozen=True)
class OnDisk:
    path: Path
    stamp: tuple[int, int]

    @classmethod
    def at(cls, path: Path) -> "OnDisk":
        files = [file.stat() for file in (path, *path.rglob("*")) if file.is_file()]
        stamp = sum(one.st_size for one in files), sum(one.st_mtime_ns for one in files)
        return cls(path.resolve(), stamp)

    def frames(self) -> Iterable[Frame]:
        if self.path.name.lower().endswith(SCAN_SUFFIXES):
            return [read_scan(self.path)]
        return islice(read_capture(self.path), MAX_FRAMES)


@dataclass(frozen=True)
class Filmed:
    """A simulated subject's enrolment (take 0) or one of their visits."""

    subject: Subject
    take: int

    def frames(self) -> Iterable[Frame]:
        return [self.subject.enrolment() or (), *self.subject.visits().values()][self.take]


@dataclass(frozen=True)
class Sample:
    """`tags` are what protocols choose by, such as an expression or a semester."""

    source: Source
    person: str = field(repr=False)
    tags: frozenset[str] = field(default=frozenset(), repr=False)


def in_folders(folder: Path) -> list[Sample]:
    """From enroll/ and visits/, as `facelatch-trainer evaluate` takes them."""
    samples = []
    for subject in in_folder(folder):
        assert isinstance(subject, FolderSubject)
        if subject.enrolment_path:
            samples.append(Sample(OnDisk.at(subject.enrolment_path), subject.name, _ENROLMENT))
        samples += [Sample(OnDisk.at(path), subject.name) for path in subject.visit_paths.values()]
    return samples


def filmed(heads: Path, sensor: str, people: int, use: int) -> list[Sample]:
    """An enrolment, a neutral probe and a probe with an expression, of each simulated person.
    A scanner takes one frame. A camera takes 15 to enrol, and 6 a visit."""
    if sensor not in SENSORS:
        raise FacelatchError(f"there is no sensor {sensor!r}: choose from {', '.join(SENSORS)}")
    to_enrol, a_visit = (1, 1) if sensor == "scanner" else (15, 6)
    recipe = Recipe(
        SENSORS[sensor], STUDIO, to_enrol, visits=2, visit_frames=a_visit, elevation_deg=0
    )
    calm, lively = (
        simulated(Heads(heads), replace(recipe, expressive=e), people, 0, use) for e in (0, 1)
    )
    samples = []
    for one, other in zip(calm, lively, strict=True):
        samples += [
            Sample(Filmed(one, 0), one.name, _ENROLMENT),
            Sample(Filmed(one, 1), one.name, frozenset({"neutral"})),
            Sample(Filmed(other, 2), one.name, frozenset({"non-neutral"})),
        ]
    return samples
