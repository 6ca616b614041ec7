"""A visit: one person's stay before the camera, a bounded number of looks, and one verdict."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from facelatch.capture.frame import Frame
from facelatch.face.face import make_face
from facelatch.face.reference import Reference
from facelatch.face.sighting import Sighting
from facelatch.matching.calibration import LOOKS_AT
from facelatch.matching.probe import Probe
from facelatch.matching.verdict import Verdict
from facelatch.tracking.track import Track

_MAX_SIGHTINGS = 150
_ESTABLISHED = 3


def settles(verdict: Verdict) -> bool:
    """Whether it ends a visit without a further look."""
    return verdict.outcome in ("match", "spoof")


def prevailing(earlier: Verdict | None, later: Verdict) -> Verdict:
    """A stranger cannot take back a refusal by covering up or stepping away."""
    if earlier is None or later.outcome != "retry":
        return later
    uncompared = earlier.path is not None and later.path is None
    return earlier if earlier.outcome == "unknown" or uncompared else later


class Visit:
    def __init__(
        self, track: Track, reference: Reference, judge: Callable[[Probe], Verdict]
    ) -> None:
        self.over = False
        self._reference = reference
        self._judge = judge
        self._track = track
        self._sightings = 0
        self._looked_at = 0
        self._verdict: Verdict | None = None
        self._never_read = False
        self._ms = 0.0

    @property
    def head_changed(self) -> bool:
        """Whether someone else has taken this visitor's place. After a visitor who could never be
        read, any readable face counts."""
        return self._track.head_changed or (self._never_read and bool(self._track.views))

    def play(self, frames: Iterable[Frame]) -> Verdict:
        """Every frame is read, so that a damaged capture is an error wherever the damage is."""
        for frame in frames:
            if not self.over:
                self.see(frame)
        return self.conclude()

    def see(self, frame: Frame) -> Sighting | None:
        if self.over:
            return None
        track = self._track
        with self._timed():
            sighting = track.see(frame)
            self._sightings += sighting is not None
            if track.head_changed and len(track.views) < _ESTABLISHED:
                track.start_afresh()
            if any(self._looked_at < count <= len(track.views) for count in LOOKS_AT):
                self._look()
        self.over = (
            (self._verdict is not None and settles(self._verdict))
            or self._looked_at >= LOOKS_AT[-1]
            or self._sightings >= _MAX_SIGHTINGS
            or track.head_changed
            or (track.frozen and self._sightings >= LOOKS_AT[0])
        )
        return sighting

    def watch(self, frame: Frame) -> Sighting | None:
        """After the verdict, while the visitor may still stand there."""
        return self._track.watch(frame)

    def conclude(self) -> Verdict:
        """Ends the visit, with a last look if frames have come since the one before."""
        self.over = True
        track = self._track
        with self._timed():
            track.settle()
            self._look()
        self._never_read = not track.views
        if track.frozen:
            verdict = Verdict("spoof", "the same frame repeats: the camera is frozen or replayed")
        elif self._verdict:
            verdict = self._verdict
        elif track.problems:
            verdict = Verdict("retry", track.problems.most_common(1)[0][0])
        else:
            verdict = Verdict("no_face", "nothing in view has the shape of a face")
        return replace(verdict, faces=track.most_faces, ms=self._ms)

    def _look(self) -> None:
        views = self._track.views
        if len(views) > self._looked_at:
            self._looked_at = len(views)
            face = make_face(views, self._reference)
            verdict = (
                Verdict("retry", face.problem) if face.problem else self._judge(Probe.of(face))
            )
            self._verdict = prevailing(self._verdict, verdict)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._ms += 1000 * (time.perf_counter() - start)
