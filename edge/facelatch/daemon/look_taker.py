"""A look at whoever stood before the camera as they were admitted, if they were surely alone.

It is made of the views that their visits have gathered anyway, so it holds nobody up.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from uuid import UUID

from facelatch.capture.frame import Frame
from facelatch.daemon import ipc
from facelatch.daemon.visit_detector import Hint, VisitDetector
from facelatch.face.enrolment import PoorCapture
from facelatch.matching.verdict import Verdict
from facelatch.messages.looks import OFFER_S
from facelatch.tracking.look import look_of, shows_one_person
from facelatch.tracking.session import MOST_VIEWS
from facelatch.tracking.visit import Visit

# Any other head from this long before the admission until this long after it is company.
BEFORE_S, AFTER_S = 3.0, 5.0
# They may look down at the reader, and up again. Whoever comes into view later is a follower.
GLANCED_AWAY_S, FACES_WITHIN_S = 1.0, 2.0


@dataclass
class _Stay:
    """One place before the camera, from a head's arrival there until it has gone."""

    number: int
    began_s: float
    seen_s: float
    crowded_s: set[int] = field(default_factory=set)  # each second that showed a second face
    # With the time since which a head had been followed into each, and when it was last seen.
    visits: dict[Visit, tuple[float, float]] = field(default_factory=dict)


@dataclass
class _Mark:
    person_id: str
    at_s: float
    wanted: bool = False


class LookTaker:
    """It stands in for the detector's `see` and `waits_in_vain`. Time is passed in."""

    def __init__(self, detector: VisitDetector) -> None:
        self._detector = detector
        self._stays: list[_Stay] = []
        self._marks: dict[UUID, _Mark] = {}
        self._unbroken_since_s = math.inf

    def mark(self, offer: UUID, person_id: str, now_s: float) -> None:
        self._marks[offer] = _Mark(person_id, now_s)

    def want(self, offer: UUID) -> None:
        if mark := self._marks.get(offer):
            mark.wanted = True

    def interrupt(self) -> None:
        """Frames are about to go unseen, and so might company."""
        self._marks.clear()

    def see(self, frame: Frame, now_s: float) -> Verdict | Hint | None:
        before = self._detector.visit
        seen = self._detector.see(frame, now_s, self._views_wanted)
        self._note(before, now_s)
        return seen

    def waits_in_vain(self, frame: Frame, now_s: float) -> bool:
        in_vain = self._detector.waits_in_vain(frame, now_s, self._views_wanted)
        self._note(None, now_s)
        return in_vain

    def due(self, now_s: float) -> Iterator[ipc.LookTaken]:
        """Those that are wanted, once nobody is waiting for a verdict."""
        for offer, mark in list(self._marks.items()):
            if now_s > mark.at_s + OFFER_S:
                del self._marks[offer]
            elif mark.wanted and now_s > mark.at_s + AFTER_S and not self._detector.busy:
                del self._marks[offer]
                yield self._take(offer, mark)

    @property
    def _views_wanted(self) -> int:
        return MOST_VIEWS if self._marks else 0

    def _note(self, visit_before: Visit | None, now_s: float) -> None:
        detector, oldest_s = self._detector, now_s - OFFER_S - BEFORE_S
        self._stays = [stay for stay in self._stays if stay.seen_s > oldest_s]
        if (sighting := detector.sighting) is None:
            self._unbroken_since_s = math.inf
            return
        if not self._stays or self._stays[-1].number != detector.departures:
            self._stays.append(_Stay(detector.departures, now_s, now_s))
            self._unbroken_since_s, visit_before = now_s, None
        stay, self._unbroken_since_s = self._stays[-1], min(self._unbroken_since_s, now_s)
        stay.seen_s = now_s
        stay.visits = {visit: times for visit, times in stay.visits.items() if times[1] > oldest_s}
        if sighting.faces > 1:
            stay.crowded_s = {each for each in stay.crowded_s if each > oldest_s} | {round(now_s)}
        if visit := detector.visit or visit_before:
            since_s = max(self._unbroken_since_s, now_s - FACES_WITHIN_S)
            stay.visits[visit] = stay.visits.get(visit, (since_s,))[0], now_s

    def _take(self, offer: UUID, mark: _Mark) -> ipc.LookTaken:
        first_s, last_s = mark.at_s - BEFORE_S, mark.at_s + AFTER_S
        model = self._detector.recognizer.model
        stays = [stay for stay in self._stays if stay.began_s <= last_s and stay.seen_s >= first_s]
        spans = {
            visit: (since_s, until_s)
            for stay in stays
            for visit, (since_s, until_s) in stay.visits.items()
            if since_s <= last_s and until_s >= first_s
        }
        verdicts = [visit.verdict for visit in spans if visit.verdict]
        test = model.one_head_test(quick=False)
        if (
            any(first_s <= each <= last_s for stay in stays for each in stay.crowded_s)
            or (len(stays) > 1 and not all(any(e.track.views for e in s.visits) for s in stays))
            or any(verdict.person_id not in (None, mark.person_id) for verdict in verdicts)
            or not shows_one_person([visit.track for visit in spans], test)
        ):
            return ipc.LookTaken(offer, company=True)
        there = [
            visit.track
            for visit, (since_s, until_s) in spans.items()
            if since_s <= mark.at_s <= until_s + GLANCED_AWAY_S
        ]
        if not there or any(verdict.outcome == "spoof" for verdict in verdicts):
            return ipc.LookTaken(offer)
        try:
            look = look_of(max(there, key=lambda track: len(track.views)), model.reference)
        except PoorCapture:
            return ipc.LookTaken(offer)
        return ipc.LookTaken(offer, look.to_bytes())
