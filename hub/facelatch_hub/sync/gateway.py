"""Hearing the doors, and answering their reports.

This thread only reads the database, so no long change can hold up a lockdown.
Whatever must be written goes to the `recorder`.
"""

import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from facelatch.errors import FacelatchError
from facelatch.fleet.seal import Forgery, NotUnderstood, Seal, read_envelope
from facelatch.messages.directions import TO_HUB, ToHub
from facelatch.messages.policy import Policy
from facelatch.messages.sealed import Envelope, PublicKeys
from facelatch.messages.sync import Page, Report
from facelatch.messages.upkeep import Hello
from facelatch_hub.access import policy
from facelatch_hub.boot import current
from facelatch_hub.doors import networks
from facelatch_hub.models import Board, Revision, Site
from facelatch_hub.sync import pages
from facelatch_hub.sync.comparison import Comparison, compare
from facelatch_hub.sync.connection import Connection, Heard
from facelatch_hub.sync.desired_state import DesiredState, Overtaken
from facelatch_hub.sync.door_states import DoorState, DoorStates, Run
from facelatch_hub.sync.ingest import boards_of
from facelatch_hub.sync.recorder import Compared, Gone, Misunderstood, Received, Recorder
from facelatch_hub.sync.refusals import refuse

log = logging.getLogger(__name__)

LOOK_S = 0.1
HELD_S = 40.0  # by then the door has reported again, perhaps to another worker
HELLO_WAIT_S = 2.0
ON_ITS_WAY_S = 15.0
LOCKING_S = 2.0
DOORS_A_TURN = 200  # heard, and answered; then it looks for a lockdown again
PAUSE_A_DOOR_S = 1e-4  # in a large fleet, reports are left to gather: a turn's queries cost most
# Large pages go to a few doors at a time, so that none queues at the broker before a lockdown.
BULK_AT_ONCE, BULK_TURN_S = 4, 1.0
BULK_PAUSE_A_PAGE_S, BULK_PAUSE_S = 0.005, 3.0  # they also give way to a burst of urgent pages
RECEIPT_WAIT_A_DOOR_S, RECEIPT_WAIT_S = 0.002, 2.0  # so that they follow a burst of reports

_UNUSED = (  # by a comparison; dates and JSON are slow to read
    *("report", "past_runs", "invited_until", "joined", "last_seen", "behind_since"),
    *("setup", "setup_changed", "trusted_setup", "trusted_settings", "door__added"),
)


@dataclass
class _Held:
    """A door's latest report. Its nonce lets the hub push a change without being asked."""

    board: Board
    report: Report
    heard_s: float
    heard: datetime | None  # until the recorder has been told
    answered_at: DoorState | None = None  # the state of its door then
    compared_version: int = 0  # its door's, then
    # Or when it was first heard. It orders the queue, and asking again does not change it.
    answered_s: float = 0.0
    told_to_lock: bool = False
    receipt: Page | None = None  # an answer that says nothing new, and so can wait
    wants_bulk: bool = False
    bulk_sent_s: float | None = None


class DoorGateway:
    def __init__(self, recorder: Recorder) -> None:
        self.connection = Connection(["to-hub", "availability"], _note_connection)
        self._recorder = recorder
        self._held: dict[Run, _Held] = {}
        self._early: deque[tuple[float, Heard]] = deque(maxlen=200)
        self._boards: dict[str, Board] = {}  # by door, as of their latest comparison
        self._states, self._desired = DoorStates(), DesiredState()
        self._compared: list[Compared] = []
        self._busy = self._fetching = False
        self._bulk_at_s = self._locking_until_s = 0.0
        self._networks: tuple[str, ...] = ()

    def turn(self) -> None:
        pause_s = 0 if self._busy else min(LOOK_S, len(self._boards) * PAUSE_A_DOOR_S)
        time.sleep(pause_s / 4 if self._fetching else pause_s)
        heard = self.connection.gather(0 if self._busy else LOOK_S - pause_s, DOORS_A_TURN)
        self.hear(heard)
        self.answer(more_to_hear=len(heard) >= DOORS_A_TURN)

    def hear(self, heard: list[Heard]) -> None:
        now_s = time.monotonic()
        others = (each for each in heard if not self._took_report(each))
        arrivals = [*self._early, *((now_s, each) for each in others)]
        self._early.clear()
        boards = boards_of([each for _, each in arrivals])
        for since_s, each in arrivals:
            board = boards.get(each.door)
            try:
                if board is None:
                    raise Forgery("there is no such door")
                if each.leaf == "to-hub":
                    self._take(board, _opened(board, read_envelope(each.payload)))
                elif b'"offline"' in each.payload:  # unsigned: only a hint until the next report
                    self._gone(board)
            except NotUnderstood as error:
                refuse(each.door, error)
                if board and board.seal:
                    self._recorder.put(Misunderstood(board))
            except FacelatchError as error:
                if board and not board.seal and now_s - since_s < HELLO_WAIT_S:
                    self._early.append((since_s, each))  # its hello may be with the recorder
                else:
                    refuse(each.door, error)

    def _took_report(self, heard: Heard) -> bool:
        """Without a query. If the board has been retired since, `_compare` drops the report."""
        if heard.leaf == "to-hub" and (board := self._boards.get(heard.door)):
            with suppress(FacelatchError):
                if isinstance(message := _opened(board, read_envelope(heard.payload)), Report):
                    self._take(board, message)
                    return True
        self._boards.pop(heard.door, None)  # so that its later messages stay behind this one
        return False

    def answer(self, *, more_to_hear: bool = False) -> None:
        """Each new report, and each earlier one whose door the hub has since changed."""
        self._busy, self._fetching = more_to_hear, False
        if not self._held:
            return
        self._states.refresh()
        self._forget_stale_reports()
        self._networks = networks.offered()
        self._lock_down()
        # A door whose report crossed its lockdown on the way is in that queue, and not yet locked.
        if not (more_to_hear and time.monotonic() < self._locking_until_s):
            self._answer_some()
            self._send_receipts()

    def _answer_some(self) -> None:
        states = self._states.by_door
        due = [key for key, e in self._held.items() if e.answered_at != states[e.board.door_id]]
        due.sort(key=lambda key: self._held[key].answered_s)
        waiting = [key for key, held in self._held.items() if held.wants_bulk]
        room = BULK_AT_ONCE - sum(_sent_within(e, BULK_TURN_S) for e in self._held.values())
        in_turn = [] if self.in_a_burst else waiting[: max(room, 0)]
        self._fetching = bool(waiting) and not self.in_a_burst
        if len(due) > DOORS_A_TURN:
            self._busy, in_turn = True, in_turn[:1]
        if keys := list(dict.fromkeys([*due[:DOORS_A_TURN], *in_turn])):
            try:
                self._compare(keys, in_turn)
            except Overtaken:
                self._busy = True
            finally:
                self._recorder.put(*self._compared)  # together, since each of its turns costs
                self._compared.clear()

    def _forget_stale_reports(self) -> None:
        """Those that are old, and those that a later one, at another worker, has made useless."""
        since_s, serials = time.monotonic() - HELD_S, self._states.serials
        self._held = {
            run: held
            for run, held in self._held.items()
            if held.heard_s > since_s and (held.heard or held.report.serial >= serials.get(run, 0))
        }

    def _send_receipts(self) -> None:
        wait_s = min(RECEIPT_WAIT_S, (len(self._held) - 1) * RECEIPT_WAIT_A_DOOR_S)
        due_s = time.monotonic() - wait_s
        due = [e for e in self._held.values() if e.receipt and e.answered_s <= due_s]
        for held in due[:DOORS_A_TURN]:
            assert held.receipt
            self._send(held.board, held.receipt)
            held.receipt = None
        self._busy |= len(due) > DOORS_A_TURN

    def _lock_down(self) -> None:
        """Before any comparison, since a thousand of those take a while."""
        for held in self._held.values():
            state = self._states.by_door[held.board.door_id]
            if not state.locked_down or held.report.policy.lockdown:
                continue
            if not held.told_to_lock:
                self._send(held.board, pages.lockdown_page(held.board, held.report))
                held.told_to_lock, held.receipt = True, None
                self._locking_until_s = time.monotonic() + LOCKING_S
                self._put_off_bulk()
            if not held.heard:  # that page uses its nonce up, so it will report again
                held.answered_at, held.wants_bulk = state, False

    def _compare(self, keys: list[Run], in_turn: list[Run]) -> None:
        serving = Board.objects.filter(retired=None).select_related("door__sides__inner")
        boards = serving.defer(*_UNUSED).in_bulk({board_id for board_id, _ in keys})
        site, offers = Site.objects.get(), policy.offers()
        self._desired.follow(site)
        revisions = {self._held[key].report.position.stamp for key in keys}
        known = {"", *Revision.objects.filter(pk__in=revisions).values_list("pk", flat=True)}
        for key in keys:
            held, board = self._held[key], boards.get(key[0])
            if board is None:
                del self._held[key]
                self._boards.pop(held.board.door.name, None)
                continue
            held.board = self._boards[board.door.name] = board
            # First, so that one that fails holds up no others.
            held.answered_at = state = self._states.by_door[board.door_id]
            held.told_to_lock &= state.locked_down
            board.door.lockdown |= state.locked_down
            held.answered_s = time.monotonic()
            wished = policy.policy_of(board.door, site, offers)
            if key not in in_turn and self._just_waits(held, wished):
                continue
            unknown = held.report.position.stamp not in known
            found = compare(board, held.report, wished, self._desired, lost_future=unknown)
            try:
                self._send_page(held, found, bulk=key in in_turn and not self.in_a_burst)
            except Overtaken:
                held.answered_at = None
                raise
            held.compared_version = board.door.version

    def _just_waits(self, held: _Held, wished: Policy) -> bool:
        """For its turn, with nothing new to be told first, as after each step of an import."""
        if held.heard or not held.wants_bulk or held.board.review or wished != held.report.policy:
            return False
        news = self._desired.withdrawals(held.board.door_id, held.compared_version)
        return not any(each.urgent or each.telling for each in news)

    def _send_page(self, held: _Held, found: Comparison, *, bulk: bool) -> None:
        owed, held.receipt, held.wants_bulk = held.heard or held.receipt, None, False
        if held.heard:
            self._compared.append(Compared(found, held.heard))
            held.heard = None
        page = pages.urgent_page(found, self._desired)
        if pages.is_urgent(found, page):
            self._put_off_bulk()
        elif found.fresh and pages.has_bulk(found):
            if bulk:
                page = pages.bulk_page(found, self._desired, page)
                held.bulk_sent_s = time.monotonic()
                self._send(found.board, page)
                return
            # A door on a slow link asks again while its page is on the way. Copies would bury it.
            if not _sent_within(held, ON_ITS_WAY_S):
                held.wants_bulk = self._busy = True
        if not pages.says_nothing(found, page):
            self._send(found.board, page)
        elif owed:
            held.receipt = page

    @property
    def in_a_burst(self) -> bool:
        """Of lockdowns or removals, to which all other work gives way."""
        return time.monotonic() < self._bulk_at_s

    def _put_off_bulk(self) -> None:
        now_s = time.monotonic()
        later_s = max(self._bulk_at_s, now_s) + BULK_PAUSE_A_PAGE_S
        self._bulk_at_s = min(later_s, now_s + BULK_PAUSE_S)

    def _send(self, board: Board, page: Page) -> None:
        self.connection.send_sealed(board, page.model_copy(update={"networks": self._networks}))

    def _take(self, board: Board, message: ToHub) -> None:
        if not isinstance(message, Report):
            self._recorder.put(Received(board, message))
            return
        before = self._held.get((board.pk, message.run))
        newest = before.report.serial if before else board.serial * (board.run == message.run)
        if message.serial <= newest:
            return
        held = _Held(board, message, time.monotonic(), timezone.now())
        held.answered_s = before.answered_s if before else held.heard_s
        if before and before.report.nonce == message.nonce:
            held.bulk_sent_s = before.bulk_sent_s
        if before and not before.wants_bulk:  # one that is waiting keeps its place in the queue
            del self._held[board.pk, message.run]
        self._held[board.pk, message.run] = held

    def _gone(self, board: Board) -> None:
        if any(e.heard for key, e in self._held.items() if key[0] == board.pk):
            self.answer()  # so that the recorder hears of its reports first
        self._held = {key: held for key, held in self._held.items() if key[0] != board.pk}
        self._recorder.put(Gone(board))


def _note_connection() -> None:
    log.info("connected to the broker")


def _sent_within(held: _Held, seconds: float) -> bool:
    return held.bulk_sent_s is not None and time.monotonic() - held.bulk_sent_s < seconds


def _opened(board: Board, envelope: Envelope) -> ToHub:
    """The invitation's key can sign a hello, and nothing else."""
    if envelope.board != board.pk:
        raise Forgery("it is from a board that was replaced")
    if seal := board.seal:
        with suppress(Forgery):
            return seal.open(envelope, "to-hub", TO_HUB)
    key = bytes(board.invitation_key)
    invited = PublicKeys(signing=key, sealing=key)
    by_invitation = Seal(board.door.name, board.pk, current().keys.keyring, invited)
    with suppress(NotUnderstood):
        if isinstance(message := by_invitation.open(envelope, "to-hub", TO_HUB), Hello):
            return message
    raise Forgery("an invitation signs only a hello")
