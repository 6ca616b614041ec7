"""Hearing the doors, and answering their reports.

This thread only reads the database, so no long change can hold up a lockdown or another notice.
Whatever must be written goes to the `recorder`.
"""

import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from facelatch.errors import FacelatchError
from facelatch.fleet.seal import Forgery, NotUnderstood, Seal, read_envelope
from facelatch.messages.commands import Answer, Command
from facelatch.messages.directions import TO_HUB, ToDoor, ToHub
from facelatch.messages.sealed import Envelope, PublicKeys, to_door
from facelatch.messages.sync import Report
from facelatch.messages.upkeep import Hello
from facelatch_hub.boot import current
from facelatch_hub.models import Board, Door, Site
from facelatch_hub.services import lockdown, notices, policy
from facelatch_hub.worker import pages
from facelatch_hub.worker.comparison import Comparison, Wanted, compare
from facelatch_hub.worker.connection import Connection, Heard
from facelatch_hub.worker.ingest import boards_of
from facelatch_hub.worker.recorder import Compared, Gone, Misunderstood, Received, Recorder
from facelatch_hub.worker.refusals import refuse

log = logging.getLogger(__name__)

LOOK_S = 0.1
HELD_S = 40.0  # by then the door has reported again, perhaps to another worker
HELLO_WAIT_S = 2.0
ON_ITS_WAY_S = 15.0
HOLD_ENDS_KEPT = 1000
# Large pages go to a few doors at a time, so that none queues at the broker before a lockdown.
BULK_AT_ONCE, BULK_TURN_S = 4, 1.0


@dataclass
class _Held:
    """A door's latest report. Its nonce lets the hub push a change without being asked."""

    door_id: int
    report: Report
    heard_s: float
    heard: datetime | None  # until the recorder has been told
    answered_at: object = None  # the state of its door then
    wants_bulk: bool = False
    bulk_sent_s: float | None = None


class DoorGateway:
    def __init__(self, recorder: Recorder) -> None:
        self.connection = Connection(["to-hub", "availability"], _note_connection)
        self._recorder = recorder
        self._held: dict[tuple[str, str], _Held] = {}  # by board and run
        self._early: deque[tuple[float, Heard]] = deque(maxlen=200)
        self._wanted: Wanted | None = None
        self._busy = False
        self._holds_ended: deque[UUID] = deque(maxlen=HOLD_ENDS_KEPT)

    def turn(self) -> None:
        self.hear(self.connection.gather(0 if self._busy else LOOK_S))
        self.answer()

    def hear(self, heard: list[Heard]) -> None:
        now_s = time.monotonic()
        arrivals = [*self._early, *((now_s, each) for each in heard)]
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

    def answer(self) -> None:
        """Each new report, and each earlier one whose door the hub has since changed."""
        now_s, self._busy = time.monotonic(), False
        self._held = {key: e for key, e in self._held.items() if now_s - e.heard_s < HELD_S}
        if not self._held:
            return
        lockdowns, waiting = lockdown.notices(), notices.waiting()
        bars = [each for each in waiting.values() if isinstance(each, notices.Bar)]
        for each in waiting.values():
            if isinstance(each, notices.HoldEnd):
                self._end_hold(each)
        stamps = dict(Door.objects.values_list("pk", "stamp"))
        states = {key: (stamps.get(e.door_id), bars, *lockdowns) for key, e in self._held.items()}
        due = [key for key, held in self._held.items() if held.answered_at != states[key]]
        room = BULK_AT_ONCE - sum(_sent_within(e, BULK_TURN_S) for e in self._held.values())
        queued = [key for key, held in self._held.items() if held.wants_bulk and key not in due]
        due += queued[: max(room, 0)]
        if not due:
            return
        serving = Board.objects.filter(retired=None).select_related("door").defer("report")
        boards = serving.in_bulk({board_id for board_id, _ in due})
        site, offers = Site.objects.get(), policy.offers()
        version = site.epoch, site.version
        if self._wanted is None or (self._wanted.version, self._wanted.bars) != (version, bars):
            self._wanted = Wanted(site, bars)
        for key in due:
            if (board := boards.get(key[0])) is None:
                del self._held[key]
                continue
            held = self._held[key]
            board.door.lockdown |= any(each.covers(board.door) for each in lockdowns.values())
            held.answered_at = states[key]  # first, so that one that fails holds up no others
            found = compare(board, held.report, site, self._wanted, offers)
            if held.heard:
                self._recorder.put(Compared(found, held.heard))
                held.heard = None
            self._send_page(held, found, self._wanted, bulk=key in queued)

    def _end_hold(self, notice: notices.HoldEnd) -> None:
        """The command itself follows once it is stored, and it is that one's answer that counts."""
        if notice.id in self._holds_ended or timezone.now() > notice.expires:
            return
        serving = Board.objects.filter(retired=None).select_related("door").defer("report")
        for (board_id, _), held in self._held.items():
            if held.door_id == notice.door_id and (board := serving.filter(pk=board_id).first()):
                command = Command(
                    id=notice.id,
                    door=board.door.name,
                    action="hold_open",
                    sender=notice.actor,
                    expires=notice.expires,
                    connection=held.report.connection,
                    deadline_s=0,  # a door ends a hold however late it is told
                )
                self._send(board, command)
                self._holds_ended.append(notice.id)

    def _send_page(self, held: _Held, found: Comparison, wanted: Wanted, *, bulk: bool) -> None:
        page = pages.urgent_page(found, wanted)
        held.wants_bulk = False
        if found.fresh and pages.has_bulk(found) and not pages.is_urgent(found, page):
            if bulk:
                page, held.bulk_sent_s = pages.bulk_page(found, wanted, page), time.monotonic()
            # A door on a slow link asks again while its page is on the way. Copies would bury it.
            elif not _sent_within(held, ON_ITS_WAY_S):
                held.wants_bulk = self._busy = True
        self._send(found.board, page)

    def _send(self, board: Board, message: ToDoor) -> None:
        if seal := board.seal:
            self.connection.send(to_door(seal.door, seal.board), seal.close(message, "to-door"))

    def _take(self, board: Board, message: ToHub) -> None:
        if isinstance(message, Answer) and message.id in self._holds_ended:
            return
        if not isinstance(message, Report):
            self._recorder.put(Received(board, message))
            return
        before = self._held.get((board.pk, message.run))
        newest = before.report.serial if before else board.serial * (board.run == message.run)
        if message.serial <= newest:
            return
        held = _Held(board.door_id, message, time.monotonic(), timezone.now())
        if before and before.report.nonce == message.nonce:
            held.bulk_sent_s = before.bulk_sent_s
        if before and not before.wants_bulk:  # one that is waiting keeps its place in the queue
            del self._held[board.pk, message.run]
        self._held[board.pk, message.run] = held

    def _gone(self, board: Board) -> None:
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
