"""Verdicts and cards become decisions: ruled on, journalled, and only then acted on."""

import logging
import statistics
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from facelatch.config import Config
from facelatch.daemon.ipc import Look
from facelatch.daemon.journal_writer import JournalWriter
from facelatch.daemon.loop import DoorLoop, DoorStopped, Present, Show
from facelatch.door.clock import Clock, TrustedClock
from facelatch.door.machine import CARD_WAIT_S, CardShown, FailedVisit, Grant
from facelatch.door.rules import Ruling
from facelatch.gallery.findings import finding_of
from facelatch.gallery.person import Person
from facelatch.gallery.store import Gallery
from facelatch.matching.verdict import Verdict
from facelatch.messages.log import DecisionBody, Entry, EventBody, Finding, Method
from facelatch.messages.status import Timings
from facelatch.storage import StorageError

if TYPE_CHECKING:
    from facelatch.door.osdp.panel import CardRead

log = logging.getLogger(__name__)

LATE_S = 5.0  # after this, the door would open for whoever came next
UNJOURNALLED = "the journal cannot be written"
OUTDATED = "a removal from the hub cannot be stored"


@dataclass(frozen=True)
class Attempt:
    """One try at the door, before the rules have spoken."""

    finding: Finding
    person: Person | None
    method: Method
    since_s: float
    faces: int = 0

    def decided(self, ruling: Ruling) -> DecisionBody:
        keys = self.finding.model_dump()
        keys["reason"] = ruling.reason
        return DecisionBody(**keys, granted=ruling.granted, method=self.method, faces=self.faces)


@dataclass(frozen=True)
class Surroundings:
    """What an access controller asks and tells."""

    gallery: Gallery
    door: DoorLoop
    journal_writer: JournalWriter
    clock: Clock
    trusted: TrustedClock
    announce: Callable[[Entry], None]
    look: Callable[[Look], None]
    removal_unsaved: Callable[[], bool]


class AccessController:
    """The `on_` methods and `tick` return at once; the work is done in turn on one thread."""

    def __init__(self, config: Config, around: Surroundings, *, in_fleet: bool = False) -> None:
        self._in_fleet = in_fleet
        self.rules = config.rules
        self._through_panel = bool(config.osdp and config.osdp.role == "reader")
        # Captures played with nothing to open are a measurement, which a pause would falsify.
        self._counts_failures = config.camera.source is None or bool(config.lock or config.osdp)
        self._around = around
        self._door = around.door
        self._worker = ThreadPoolExecutor(1, "controller")
        self._awaiting_face: Attempt | None = None
        self._member_kept_waiting = False
        self._recent_ms: deque[float] = deque(maxlen=100)
        self.timings = Timings()
        self.gallery_problem: str | None = None  # until the next admission

    def stop(self) -> None:
        self._worker.shutdown()

    def on_verdict(self, verdict: Verdict) -> Future[None]:
        return self._queue(partial(self._judge_face, verdict, self._around.clock.monotonic()))

    def on_card(self, read: "CardRead") -> Future[None]:
        return self._queue(partial(self._judge_card, read, self._around.clock.monotonic()), "card")

    def on_coaching(self) -> None:
        self._door.post(Show("retry"))

    def tick(self) -> None:
        if self._awaiting_face or self._member_kept_waiting:
            self._queue(self._follow_up)

    def _queue(self, job: Callable[[], None], method: Method = "face") -> Future[None]:
        def guarded() -> None:
            try:
                job()
            except DoorStopped:
                pass
            except StorageError as error:
                self.gallery_problem = f"the gallery cannot be read: {error}"
                finding = Finding(outcome="unknown", reason="the gallery cannot be read")
                self._decide(Attempt(finding, None, method, 0), Ruling(False, finding.reason))
            except Exception:  # nobody is let in, and the next visitor is served
                log.exception("a decision failed")
                self._door.post(Show("denied"))

        return self._worker.submit(guarded)

    def _judge_face(self, verdict: Verdict, since_s: float) -> None:
        self._time(verdict.ms)
        door, self._awaiting_face = self._door.state, None
        finding, person = finding_of(verdict, self._around.gallery)
        ruling = Ruling(False, finding.reason)
        if person:
            ruling = self.rules.on_face(person.id, person.access, door, self._around.trusted.now())
        if ruling.granted:
            ruling = Ruling(True, finding.reason)
        method: Method = "card+face" if door.card_holder else "face"
        self._decide(Attempt(finding, person, method, since_s, verdict.faces), ruling)
        self._member_kept_waiting = bool(person and door.paused and not ruling.granted)
        impostor = person and door.card_holder not in (None, person.id)
        # A retry that was compared was a chance for a stranger, like any other.
        compared = finding.outcome == "retry" and finding.path is not None
        failed = impostor or compared or finding.outcome in ("unknown", "spoof")
        if self._counts_failures and failed:
            self._door.tell(FailedVisit())

    def _judge_card(self, read: "CardRead", since_s: float) -> None:
        person = self._around.gallery.holder_of(read.card) if read.card else None
        if person is None:
            # This is how an installer learns a number; but in a fleet it may open another door.
            number = f"ending in {(read.card or '')[-2:]}" if self._in_fleet else read.card
            reason = read.problem or f"unknown card {number}"
            finding = Finding(outcome="unknown", reason=reason)
            self._decide(Attempt(finding, None, "card", since_s), Ruling(False, reason))
            return
        ruling = self.rules.on_card(person.access, self._door.state, self._around.trusted.now())
        finding = Finding(outcome="match", person=person.name, person_id=person.id, reason="card")
        attempt = Attempt(finding, person, "card", since_s)
        if not ruling.needs_face:
            self._decide(attempt, ruling)
        elif person.face is None:
            self._decide(attempt, Ruling(False, "the card needs a face, and its holder has none"))
        else:
            if self._awaiting_face and self._awaiting_face.finding != finding:
                self._give_up_on_face()
            self._door.tell(CardShown(person.id))
            self._door.post(Show("waiting"))
            self._awaiting_face = attempt
            self._around.look(Look(CARD_WAIT_S))

    def _follow_up(self) -> None:
        door = self._door.state
        if door.card_holder is None:
            self._give_up_on_face()
        if self._member_kept_waiting and not door.paused:
            self._member_kept_waiting = False
            self._around.look(Look(0))

    def _give_up_on_face(self) -> None:
        if self._awaiting_face:
            attempt, self._awaiting_face = self._awaiting_face, None
            self._decide(attempt, Ruling(False, "no face followed the card"))

    def _decide(self, attempt: Attempt, ruling: Ruling) -> None:
        around, person = self._around, attempt.person
        if ruling.granted and around.removal_unsaved():  # it may be this very person's
            ruling = Ruling(False, OUTDATED)
        if person and ruling.granted and self._through_panel:
            ruling = self._ask_panel(attempt, person)
        entry = around.journal_writer.write(attempt.decided(ruling))
        if entry is None:
            if ruling.granted and not self._through_panel:
                ruling = Ruling(False, UNJOURNALLED)
            around.journal_writer.note(attempt.decided(ruling))
        elif self._late(attempt) and ruling.granted and not self._through_panel:
            around.journal_writer.note(
                EventBody(event="grant_too_late", person_id=attempt.finding.person_id)
            )
            ruling = Ruling(False, "too late")
        else:
            around.announce(entry)
        if person and ruling.granted:
            self._admit(person)
        else:
            self._door.post(Show("retry" if attempt.finding.outcome == "retry" else "denied"))

    def _ask_panel(self, attempt: Attempt, person: Person) -> Ruling:
        """The panel may open at once, so showing it the card is what must be journalled first."""
        if not self._around.journal_writer.write(
            EventBody(event="card_presented", person_id=person.id)
        ):
            return Ruling(False, UNJOURNALLED)
        if self._late(attempt):
            return Ruling(False, "the disk was too slow to show the card in time")
        try:
            answer = self._door.tell(Present(person.access.card))
        except DoorStopped as error:
            return Ruling(False, str(error))
        return Ruling(answer.granted, answer.reason)

    def _admit(self, person: Person) -> None:
        self._door.tell(Grant(person.access.longer_release))
        self._door.post(Show("granted"))
        now = self._around.trusted.now()
        time = now or self._around.clock.wall()
        try:
            self._around.gallery.note_admission(person.id, time, trusted=now is not None)
            self.gallery_problem = None
        except StorageError as error:
            self.gallery_problem = f"the gallery cannot be written: {error}"

    def _late(self, attempt: Attempt) -> bool:
        return self._around.clock.monotonic() - attempt.since_s > LATE_S

    def _time(self, ms: float) -> None:
        self._recent_ms.append(ms)
        self.timings = Timings(
            visits=self.timings.visits + 1,
            median_ms=round(statistics.median(self._recent_ms), 1),
            slowest_ms=round(max(self._recent_ms), 1),
        )
