"""Captures as the door follows and fuses them. This is the slow part of training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from facelatch.capture.frame import Frame
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import laid_on
from facelatch.face.find import Finder
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.view import View
from facelatch.matching.probe import Probe
from facelatch.tracking.track import Track
from facelatch_trainer.subjects import Subject

_MAX_VIEWS = 150


@dataclass(frozen=True, eq=False)
class Takes:
    """Each of the `visits` is the fused views of its looks."""

    name: str
    enrolment: Enrolment | None
    visits: list[list[View]]


def gather_takes(finder: Finder, looks_at: Sequence[int], subject: Subject) -> Takes:
    """A visit has a look after each of `looks_at` frames, and one at its end."""
    reference = finder.reference
    enrolled = _follow(subject.enrolment() or (), finder)
    visits = []
    for views in filter(None, (_follow(frames, finder) for frames in subject.visits().values())):
        counts = [*(count for count in looks_at if count < len(views)), len(views)]
        visits.append([fuse(views[:count], reference.depth_mm) for count in counts])
    return Takes(subject.name, Enrolment.of(enrolled, reference) if enrolled else None, visits)


def probes_of(views: Iterable[View], reference: Reference) -> list[Probe]:
    """From a visit's fused views, without those that cannot be read."""
    faces = (laid_on(view, reference.supple, reference) for view in views)
    return [Probe.of(face) for face in faces if not face.problem]


def _follow(frames: Iterable[Frame], finder: Finder) -> list[View]:
    track = Track(finder, None)
    for frame in frames:
        track.see(frame)
        if len(track.views) == _MAX_VIEWS:
            break
    return track.views
