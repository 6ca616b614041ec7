"""A visit: one person's stay before the camera, a bounded number of looks, and one verdict."""

import math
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
from facelatch.matching.verdict import Conditions, Verdict
from facelatch.tracking.track import RUN, Track

_MAX_SIGHTINGS = 150
# Whoever may be a member is cued from this look on, and has the last look after heeding it.
_CUED_FROM = LOOKS_AT[1]


def is_over(verdict: Verdict, frames: int) -> bool:
    """Whether a visit ends with this verdict on so many frames."""
    undecided = verdict.outcome == "retry" and verdict.path is not None
    return verdict.outcome == "match" or frames >= LOOKS_AT[-1 if undecided else -2]


def prevailing(earlier: Verdict | None, later: Verdict) -> Verdict:
    """A stranger cannot take back a try by covering up. A later look, with more frames, stands."""
    if earlier is None or later.outcome != "retry":
        return later
    return earlier if earlier.path is not None and later.path is None else later


class Visit:
    def __init__(
        self, track: Track, reference: Reference, judge: Callable[[Probe], Verdict]
    ) -> None:
        self.over = False
        self._reference = reference
        self._judge = judge
        self.track = track
        self._sightings = 0
        self._looked_at = 0
        self.verdict: Verdict | None = None
        self._conditions: Conditions | None = None
        self._never_read = False
        self._ms = 0.0

    @property
    def head_changed(self) -> bool:
        """Whether someone else has taken this visitor's place. After a visitor who could never be
        read, any readable face counts."""
        return self.track.head_changed or (self._never_read and bool(self.track.views))

    @property
    def cue(self) -> str | None:
        """What the visitor should do, once a few looks have been in vain."""
        verdict = self.verdict
        wanted = verdict and verdict.outcome == "retry" and self._looked_at >= _CUED_FROM
        return verdict.reason if verdict and wanted else None

    def play(self, frames: Iterable[Frame]) -> Verdict:
        """Every frame is read, so that a damaged capture is an error wherever the damage is."""
        for frame in frames:
            if not self.over:
                self.see(frame)
        return self.conclude()

    def see(self, frame: Frame) -> Sighting | None:
        if self.over:
            return None
        track = self.track
        with self._timed():
            sighting = track.see(frame)
            self._sightings += sighting is not None
            if sighting and not self._looked_at:
                turn_deg = math.hypot(sighting.yaw_deg, sighting.pitch_deg)
                self._conditions = Conditions(sighting.distance_mm, turn_deg, None, None, 0)
            if track.head_changed and len(track.views) < RUN:
                track.start_afresh()
            if any(self._looked_at < count <= len(track.views) for count in LOOKS_AT):
                self._look()
        self.over = (
            (self.verdict is not None and is_over(self.verdict, self._looked_at))
            or self._sightings >= _MAX_SIGHTINGS
            or track.head_changed
            or (track.frozen and self._sightings >= _CUED_FROM)
        )
        return sighting

    def watch(self, frame: Frame, views_wanted: int = 0) -> Sighting | None:
        """After the verdict, while the visitor may still stand there."""
        return self.track.watch(frame, views_wanted)

    def conclude(self) -> Verdict:
        """Ends the visit, with a last look if frames have come since the one before."""
        self.over = True
        track = self.track
        with self._timed():
            track.settle()
            self._look()
        self._never_read = not track.views
        if track.frozen:
            verdict = Verdict("spoof", "the same frame repeats: the camera is frozen or replayed")
        elif self.verdict:
            verdict = self.verdict
        elif track.problems:
            verdict = Verdict("retry", track.problems.most_common(1)[0][0])
        else:
            verdict = Verdict("no_face", "nothing in view has the shape of a face")
        return replace(verdict, faces=track.most_faces, ms=self._ms, conditions=self._conditions)

    def _look(self) -> None:
        views = self.track.views
        if len(views) > self._looked_at:
            self._looked_at = len(views)
            face = make_face(views, self._reference)
            verdict = (
                Verdict("retry", face.problem) if face.problem else self._judge(Probe.of(face))
            )
            self.verdict = prevailing(self.verdict, verdict)
            view = face.view
            self._conditions = Conditions(
                view.distance_mm, view.turn_deg, view.brightness, face.noise_mm, len(views)
            )

    @contextmanager
    def _timed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._ms += 1000 * (time.perf_counter() - start)
