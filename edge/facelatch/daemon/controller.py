"""Verdicts and cards become decisions: ruled on, journalled, and only then acted on."""

import logging
import statistics
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial

from facelatch.config import Config
from facelatch.control.requests import ControlError
from facelatch.daemon.attempt import Attempt
from facelatch.daemon.ipc import Look, LookTaken, Pause
from facelatch.daemon.journal_writer import JournalWriter
from facelatch.daemon.look_offers import LookOffers
from facelatch.daemon.loop import DoorLoop, DoorStopped, Present, Show
from facelatch.daemon.passage import PassageMonitor
from facelatch.daemon.pin_pad import KEYPAD_TAKEN, WRONG_PIN, PinPad
from facelatch.door.cards import stored_forms
from facelatch.door.clock import Clock, TrustedClock
from facelatch.door.machine import CARD_WAIT_S, CardShown, FailedVisit, Grant, Ring
from facelatch.door.readers import CardRead, Direction, KeyPress, Read
from facelatch.door.rules import Ruling
from facelatch.door.signals import Cue
from facelatch.gallery.findings import finding_of
from facelatch.gallery.person import Person
from facelatch.gallery.store import Gallery
from facelatch.gallery.tries import Tries
from facelatch.matching.verdict import Verdict
from facelatch.messages.log import Entry, EventBody, Finding, Method
from facelatch.messages.status import Timings
from facelatch.storage import StorageError

log = logging.getLogger(__name__)

LATE_S = 5.0  # after this, the door would open for whoever came next
UNJOURNALLED = "the journal cannot be written"
OUTDATED = "a change from the hub has yet to be stored"


@dataclass(frozen=True)
class Surroundings:
    """What an access controller asks and tells."""

    gallery: Gallery
    door: DoorLoop
    journal_writer: JournalWriter
    clock: Clock
    trusted: TrustedClock
    announce: Callable[[Entry], None]
    look: Callable[[Look | Pause], None]
    barred: Callable[[], bool]  # the gallery may hold what the hub has taken away
    hub_in_touch: Callable[[], bool]
    look_offers: LookOffers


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
        self._card_shown = ""
        self._awaiting_new_card: Future[str] | None = None
        self._member_kept_waiting = self._threshold_raised = False
        self._config = config
        self._tries = Tries(around.gallery, around.clock.monotonic())
        self._pin_pad = PinPad(around.gallery, self._tries, around.journal_writer.note)
        self._passage = PassageMonitor(
            around.journal_writer, around.hub_in_touch if in_fleet else None
        )
        self._recent_ms: deque[float] = deque(maxlen=100)
        self.timings = Timings()
        self.gallery_problem: str | None = None  # until the next admission

    def stop(self) -> None:
        self._worker.shutdown()

    def on_verdict(self, verdict: Verdict) -> Future[None]:
        return self._queue(partial(self._judge_face, verdict, self._around.clock.monotonic()))

    def on_read(self, read: Read) -> Future[None]:
        now_s = self._around.clock.monotonic()
        if isinstance(read, CardRead):
            return self._queue(partial(self._judge_card, read, now_s), "card")
        return self._queue(partial(self._take_key, read, now_s), "card")

    def on_occupancy(self, ages_s: Mapping[str, float], heard_seq: int, sure: bool) -> Future[None]:
        """The hub's word on how long each person inside has been there."""
        now_s = self._around.clock.monotonic()
        return self._queue(partial(self._passage.learn, ages_s, heard_seq, sure, now_s))

    def forgive(self, person_id: str | None) -> None:
        """Let this person, or everyone, go in again without having come out."""
        if self._in_fleet:
            raise ControlError("the hub knows who is inside: use `facelatch-hub forgive`")
        self._queue(partial(self._passage.forgive, person_id)).result()

    def read_new_card(self, limit_s: float) -> str:
        """Wait for a card that nobody here holds. Other cards work as usual meanwhile."""
        if not self._config.card_readers:
            raise ControlError("this door has no card reader")
        self._awaiting_new_card = shown = Future[str]()
        wait([shown], limit_s)
        if shown.cancel():
            raise ControlError(f"no new card was shown within {limit_s:g} s")
        return shown.result()

    def on_coaching(self) -> None:
        self._door.post(Show("retry"))

    def on_no_card(self) -> None:
        if not (self._door.state.released or self._pin_pad.entry):
            self._around.journal_writer.note(EventBody(event="no_card"))

    def on_look(self, taken: LookTaken) -> None:
        self._around.look_offers.on_look(taken)

    def tick(self) -> None:
        waiting = self._awaiting_face or self._pin_pad.entry or self._member_kept_waiting
        if waiting or self._threshold_raised or self._passage.busy:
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
        if person and (entry := self._pin_pad.entry):  # the keypad is taken
            if entry.attempt.finding.person_id == person.id:  # their PIN is still to decide
                self._around.journal_writer.note(
                    EventBody(event="seen_typing", person_id=person.id)
                )
            else:
                self._keep_waiting(Attempt(finding, person, "face", since_s, verdict.faces))
            return
        ruling = Ruling(False, finding.reason)
        if person:
            now = self._around.trusted.now()
            ruling = self.rules.on_face(person.id, person.access_at(now), door, now, verdict.clear)
        if ruling.granted:
            ruling = Ruling(True, finding.reason)
        method: Method = "card+face" if door.card_holder else "face"
        self._decide(Attempt(finding, person, method, since_s, verdict.faces), ruling)
        impostor = person and door.card_holder not in (None, person.id)
        # A retry that was compared was a chance for a stranger, like any other.
        compared = finding.outcome == "retry" and finding.path is not None
        failed = impostor or compared or finding.outcome in ("unknown", "spoof")
        self._member_kept_waiting = (
            door.paused and (compared or bool(person)) and not ruling.granted
        )
        if self._counts_failures and failed:
            self._door.tell(FailedVisit())
            self._follow_pause()
        if door.card_holder and failed:
            self._tries.failed(door.card_holder, self._card_shown, since_s)
        elif door.card_holder and ruling.granted:
            self._tries.succeeded(door.card_holder, self._card_shown)
        if finding.outcome == "unknown" and self._config.door.strangers_ring:
            self._door.post(Ring())

    def _keep_waiting(self, attempt: Attempt) -> None:
        """With no cue, which whoever is typing would take for the answer to their PIN."""
        self._member_kept_waiting = True
        refusal = attempt.decided(Ruling(False, KEYPAD_TAKEN))
        if entry := self._around.journal_writer.write(refusal):
            self._around.announce(entry)
        else:
            self._around.journal_writer.note(refusal)

    def _judge_card(self, read: CardRead, since_s: float) -> None:
        forms = self._forms_of(read.card) if read.card else []
        if not (holders := self._holders_of(forms)):
            self._unknown_card(read, since_s)
            return
        losers = [each for each in holders if {*forms} & {*each.access.lost_cards}]
        person = (losers or holders)[0]
        finding = Finding(outcome="match", person=person.name, person_id=person.id, reason="card")
        attempt = Attempt(finding, person, "card", since_s, direction=read.direction)
        if losers:
            ruling = Ruling(False, "the card was reported lost")
        elif read.direction == "out":
            ruling = self.rules.on_exit_card(person.access)
        else:
            self._give_up_on_pin()
            now = self._around.trusted.now()
            ruling = self.rules.on_card(person.access_at(now), self._door.state, now)
        if not ruling.needs_face:
            self._decide(attempt, ruling)
        elif person.face is None:
            self._decide(attempt, Ruling(False, "the card needs a face, and its holder has none"))
        elif minutes := self._tries.minutes_to_wait(person.id, forms[0], since_s):
            refusal = f"too many failed faces with this card: wait {minutes} min"
            self._decide(attempt, Ruling(False, refusal))
        else:
            if self._awaiting_face and self._awaiting_face.finding != finding:
                self._give_up_on_face()
            self._door.tell(CardShown(person.id))
            self._door.post(Show("waiting"))
            self._awaiting_face, self._card_shown = attempt, forms[0]
            self._around.look(Look(CARD_WAIT_S))

    def _forms_of(self, card: str) -> list[str]:
        exact = self._around.gallery.exact_cards
        return stored_forms(card, () if exact else self._config.card_formats)

    def _holders_of(self, forms: list[str]) -> list[Person]:
        return [each for each in map(self._around.gallery.holder_of, forms) if each]

    def _unknown_card(self, read: CardRead, since_s: float) -> None:
        wanted, self._awaiting_new_card = self._awaiting_new_card, None
        if read.card is None:
            self._awaiting_new_card = wanted
        elif wanted and wanted.set_running_or_notify_cancel():
            wanted.set_result(read.card)
            self._around.journal_writer.note(EventBody(event="card_read"))
            self._door.post(Show("waiting", read.direction))
            return
        # In a fleet the number may open another door.
        number = f"ending in {(read.card or '')[-2:]}" if self._in_fleet else read.card
        hint = read.hint(lambda card: self._holders_of(self._forms_of(card)))
        reason = read.problem or f"unknown card {number}"
        finding = Finding(outcome="unknown", reason=reason + hint)
        attempt = Attempt(finding, None, "card", since_s, direction=read.direction)
        self._decide(attempt, Ruling(False, finding.reason))

    def _take_key(self, press: KeyPress, now_s: float) -> None:
        if press.direction == "in" and not self._pin_pad.entry:
            self._around.look_offers.on_key(press.key, now_s)
        elif press.direction == "in" and (
            outcome := self._pin_pad.press(press.key, self.rules, now_s)
        ):
            attempt, ruling = outcome
            if ruling.granted and self._door.state.lockdown:
                ruling = Ruling(False, "the door is in lockdown")
            # They are still before the camera, which would not look at them again.
            self._member_kept_waiting |= (attempt.method, ruling.reason) == ("face+pin", WRONG_PIN)
            self._conclude(attempt, ruling)

    def _give_up_on_pin(self) -> None:
        if attempt := self._pin_pad.abandon():
            self._conclude(attempt, Ruling(False, "no PIN followed"))

    def _follow_up(self) -> None:
        door = self._door.state
        self._passage.watch(door)
        if self._pin_pad.entry and door.now_s >= self._pin_pad.entry.until_s:
            self._give_up_on_pin()
        if door.card_holder is None:
            self._give_up_on_face()
        self._follow_pause()
        if self._member_kept_waiting and not (door.paused or self._pin_pad.entry):
            self._member_kept_waiting = False
            self._around.look(Look(0))

    def _follow_pause(self) -> None:
        """A face after its own card has a limit of its own, and keeps the usual threshold."""
        raised = self._door.state.paused and self.rules.mode != "card-and-face"
        if raised != self._threshold_raised:
            self._threshold_raised = raised
            self._around.look(Pause(raised))

    def _give_up_on_face(self) -> None:
        if self._awaiting_face:
            attempt, self._awaiting_face = self._awaiting_face, None
            self._decide(attempt, Ruling(False, "no face followed the card"))

    def _decide(self, attempt: Attempt, ruling: Ruling) -> None:
        """What a granted way in must still get past: anti-passback, and then the PIN."""
        person = attempt.person
        if person and ruling.granted and attempt.direction == "in":
            if self._passage.violation(person.id, self.rules, self._door.state) == "hard":
                ruling = Ruling(False, "anti-passback: they went in, and have not come out")
            elif self.rules.require_pin:
                now_s = self._around.clock.monotonic()
                if not (refusal := self._pin_pad.ask(attempt, ruling, self.rules, now_s)):
                    self._door.post(Show("waiting"))
                    return
                ruling = refusal
        self._conclude(attempt, ruling)

    def _conclude(self, attempt: Attempt, ruling: Ruling) -> None:
        around, person = self._around, attempt.person
        if ruling.granted and attempt.direction == "in" and around.barred():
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
            self._follow_passage(attempt, person, entry)
            self._admit(person, attempt.direction)
            if attempt.direction == "in":
                around.look_offers.on_admission(person, by_card="card" in attempt.method)
            return
        if attempt.method != "card" and attempt.finding.outcome != "no_face":
            self._passage.refused(attempt.faces, self._door.state)
        cue: Cue = "retry" if attempt.finding.outcome == "retry" else "denied"
        self._door.post(Show(cue, attempt.direction))

    def _follow_passage(self, attempt: Attempt, person: Person, entry: Entry | None) -> None:
        door = self._door.state
        self._passage.watch(door)
        if attempt.direction == "in":
            if self._passage.violation(person.id, self.rules, door) != "off":
                self._around.journal_writer.note(EventBody(event="passback", person_id=person.id))
            if self._counts_failures:
                self._passage.admitted(person.id, attempt.faces, door)
        if entry and (self.rules.anti_passback != "off" or "out" in self._config.card_readers):
            self._passage.passing(person.id, attempt.direction, entry.seq, door)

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

    def _admit(self, person: Person, direction: Direction) -> None:
        self._door.tell(Grant(person.access.longer_release, leaving=direction == "out"))
        self._door.post(Show("granted", direction))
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
