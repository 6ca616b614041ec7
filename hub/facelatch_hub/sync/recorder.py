"""All that the doors' messages change at the hub, and what the hub sends besides pages."""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from threading import Event

from django.db import transaction
from django.db.models import BinaryField
from django.db.models.functions import Substr
from django.utils import timezone

from facelatch.errors import FacelatchError
from facelatch.fleet.seal import Forgery, Seal
from facelatch.messages import commands as wire
from facelatch.messages.alert import ALERTS
from facelatch.messages.directions import ToHub
from facelatch.messages.looks import LookOffer, TakenLook
from facelatch.messages.sealed import PublicKeys, SealedMessage, to_door
from facelatch.messages.upkeep import (
    FILE_PART_BYTES,
    Backfill,
    Certificate,
    Dismissal,
    FilePart,
    FileRequest,
    Hello,
    Renewal,
)
from facelatch.messages.walk_test import Sight
from facelatch_hub.access import lockdown
from facelatch_hub.alerts import notifier
from facelatch_hub.boot import current
from facelatch_hub.common.authorisation import SYSTEM, changing
from facelatch_hub.common.validation import storable
from facelatch_hub.credentials import enrolment, looks
from facelatch_hub.doors import broker_files, commands, networks, walk_tests
from facelatch_hub.models import Board, Command, EnrolmentSession, ModelRelease, Role, Site
from facelatch_hub.sync import heartbeats
from facelatch_hub.sync.comparison import Comparison
from facelatch_hub.sync.connection import Connection
from facelatch_hub.sync.gaps import Gaps
from facelatch_hub.sync.refusals import refuse

LOOK_S = 0.1
ROUNDS_EVERY_S = 1.0
SIGN_OF_LIFE_S = 10.0
MOST_WAITING = 5000  # the oldest give way; whoever lacks an answer asks again


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    heard: datetime


@dataclass(frozen=True)
class Received:
    board: Board
    message: ToHub


@dataclass(frozen=True)
class Misunderstood:
    board: Board


@dataclass(frozen=True)
class Gone:
    board: Board


Item = Compared | Received | Misunderstood | Gone


class Recorder:
    def __init__(self) -> None:
        self.connection = Connection([], self._on_open)
        self._inbox: deque[Item] = deque(maxlen=MOST_WAITING)
        self._arrived = Event()
        self._gaps = Gaps()
        self._dismissed: set[str] = set()
        self._rounds_at_s = self._sign_of_life_at_s = 0.0
        self.caught_up_s = time.monotonic()  # all that was heard before then is on record

    def put(self, *items: Item) -> None:
        """For any thread. It returns at once."""
        if items:
            self._inbox.extend(items)
            self._arrived.set()

    def turn(self) -> None:
        self._arrived.wait(LOOK_S)
        self._arrived.clear()
        self.connection.gather(0)
        self.record()
        self._send_commands()
        if time.monotonic() >= self._rounds_at_s:
            self._rounds_at_s = time.monotonic() + ROUNDS_EVERY_S
            self.make_rounds()

    def record(self) -> None:
        began_s, items = time.monotonic(), [self._inbox.popleft() for _ in range(len(self._inbox))]
        for _, run in groupby(items, type):
            some = list(run)
            if compared := [(e.comparison, e.heard) for e in some if isinstance(e, Compared)]:
                heartbeats.take(compared)
            if gone := [each.board.pk for each in some if isinstance(each, Gone)]:
                with changing(SYSTEM, Role.ADMINISTRATOR):
                    Board.objects.filter(pk__in=gone).update(connected=False)
            for item in some:
                self._take(item)
        self.caught_up_s = began_s

    def make_rounds(self) -> None:
        if time.monotonic() >= self._sign_of_life_at_s:
            self._sign_of_life_at_s = time.monotonic() + SIGN_OF_LIFE_S
            Site.objects.update(worker_seen=timezone.now())
        lockdown.adopt_notices()
        for command in Command.objects.filter(state__in=_UNFINISHED):
            commands.settled(command)
        for board, resend in self._gaps.look():
            self.connection.send_sealed(board, resend)
        self._dismiss(Board.objects.exclude(retired=None).select_related("door").defer("report"))
        notifier.carry("mqtt", lambda delivery: self._publish_alert(delivery.message))

    def _on_open(self) -> None:
        self._dismissed.clear()  # the broker may have forgotten what it retained
        self._sign_of_life_at_s = 0.0

    def _take(self, item: Item) -> None:
        match item:
            case Misunderstood(board):
                with changing(SYSTEM, Role.ADMINISTRATOR):
                    unclear = Board.objects.filter(pk=board.pk)
                    unclear.update(misunderstood=timezone.now(), in_step_revision=None)
            case Received(board, message):
                try:
                    self._receive(board, message)
                except FacelatchError as error:
                    refuse(board.door.name, error)

    def _receive(self, board: Board, message: ToHub) -> None:
        match message:
            case Hello():
                _welcome(board, message.keys)
            case wire.Answer():
                _take_answer(board, message)
            case wire.Coaching(sight=Sight() as sight):
                walk_tests.receive(board.door, message.id, sight)
            case wire.Coaching():
                EnrolmentSession.objects.filter(
                    command=message.id,
                    command__door=board.door,
                    state=EnrolmentSession.State.SITTING,
                ).update(hint=storable(message.hint), fraction=message.fraction)
            case LookOffer():
                if request := looks.answer(board.door, message):
                    self.connection.send_sealed(board, request)
            case TakenLook():
                looks.receive(board.door, message)
            case Backfill():
                if further := self._gaps.fill(board, message):
                    self.connection.send_sealed(board, further)
            case Renewal():
                pem = current().keys.authority.renew(board.username, message.request)
                self.connection.send_sealed(board, Certificate(pem=pem))
            case FileRequest(sha256=sha256, offset=offset):
                if data := networks.file_part(sha256, offset) or _model_part(sha256, offset):
                    self.connection.send_sealed(
                        board, FilePart(sha256=sha256, offset=offset, data=data)
                    )

    def _send_commands(self) -> None:
        waiting = Command.objects.filter(state=Command.State.WAITING)
        if not waiting.exists():  # which is far cheaper to ask, ten times a second
            return
        for command in waiting.select_related("door__board__door").order_by("created"):
            board = command.door.board
            report = board and board.latest
            if commands.settled(command).finished or not (board and report and board.last_seen):
                continue
            if waiting.filter(pk=command.pk).update(state=Command.State.SENT):  # one worker wins
                left_s = (command.expires - board.last_seen).total_seconds()
                fields = {key: getattr(command, key) for key in _COMMAND_KEYS}
                message = wire.Command(
                    **fields,
                    door=command.door.name,
                    connection=report.connection,
                    deadline_s=report.connected_s + left_s,
                )
                self.connection.send_sealed(board, message)

    def _dismiss(self, retired: Iterable[Board]) -> None:
        for board in retired:
            if board.pk not in self._dismissed and (seal := board.seal):
                topic, message = to_door(seal.door, seal.board), seal.close(Dismissal(), "to-door")
                if self.connection.deliver(topic, message, retain=True):
                    self._dismissed.add(board.pk)

    def _publish_alert(self, message: str) -> None:
        if not self.connection.deliver(ALERTS, message):
            raise OSError(f"the broker refuses {ALERTS}")


_BYTES: "BinaryField[bytes, bytes]" = BinaryField()
_COMMAND_KEYS = ("id", "action", "seconds", "sender", "expires")
_UNFINISHED = (Command.State.WAITING, Command.State.SENT)


def _model_part(sha256: str, offset: int) -> bytes | None:
    part = Substr("bundle", offset + 1, FILE_PART_BYTES, output_field=_BYTES)
    return ModelRelease.objects.filter(sha256=sha256).values_list(part, flat=True).first()


def _welcome(board: Board, keys: PublicKeys) -> None:
    if board.seal and board.seal.theirs == keys:  # a door says hello until it is answered
        return
    with changing(SYSTEM, Role.ADMINISTRATOR):
        board.refresh_from_db()
        if board.seal and board.seal.theirs == keys:  # an earlier one was waiting here too
            return
        if board.signing_key is not None or timezone.now() > board.invited_until:
            raise Forgery("its invitation is used or too old: make another with `replace-door`")
        board.signing_key, board.sealing_key = keys.signing, keys.sealing
        try:
            Seal(board.door.name, board.pk, current().keys.keyring, keys).close(
                SealedMessage(), "to-door"
            )
        except Exception:  # such a key would stop every round of pages, other doors' too
            raise Forgery("nothing can be encrypted for its key") from None
        board.joined = timezone.now()
        board.save()
        SYSTEM.record("door_joined", door=board.door)
        transaction.on_commit(broker_files.write_acl)  # its invitation is used


def _take_answer(board: Board, answer: wire.Answer) -> None:
    open_states = Command.State.SENT, Command.State.UNANSWERED
    asked = Command.objects.filter(pk=answer.id, door=board.door, state__in=open_states)
    with transaction.atomic():
        state = Command.State.DONE if answer.refusal is None else Command.State.REFUSED
        if not asked.update(
            state=state, detail=storable(answer.refusal or ""), card=answer.card or "", outline=""
        ):
            raise Forgery("it answers nothing that is being asked")
        if answer.face and (session := EnrolmentSession.objects.filter(command=answer.id).first()):
            enrolment.receive(session, answer.face)
