"""Messages in and out."""

import logging
import time
from collections.abc import Iterable

from django.db import transaction
from django.db.models import BinaryField
from django.db.models.functions import Substr
from django.utils import timezone

from facelatch.errors import FacelatchError
from facelatch.fleet.seal import Forgery, Seal, read_envelope
from facelatch.messages import commands as wire
from facelatch.messages.alert import ALERTS
from facelatch.messages.directions import TO_HUB, ToDoor, ToHub
from facelatch.messages.sealed import Envelope, PublicKeys, SealedMessage, to_door
from facelatch.messages.sync import Report
from facelatch.messages.upkeep import (
    MODEL_PART_BYTES,
    Backfill,
    Certificate,
    Dismissal,
    Hello,
    ModelPart,
    ModelRequest,
    Renewal,
)
from facelatch_hub.boot import current
from facelatch_hub.models import Board, Command, ModelRelease, Role, Site, Sitting
from facelatch_hub.services import commands, enrolment
from facelatch_hub.services.acting import SYSTEM, changing
from facelatch_hub.services.checking import storable
from facelatch_hub.worker import notify, pages, reports
from facelatch_hub.worker.connection import Connection, Heard
from facelatch_hub.worker.gaps import Gaps
from facelatch_hub.worker.ingest import boards_of
from facelatch_hub.worker.refusals import refuse

log = logging.getLogger(__name__)

LOOK_S = 0.1
ROUNDS_EVERY_S = 1.0
SIGN_OF_LIFE_S = 10.0


class DoorGateway:
    def __init__(self) -> None:
        self.connection = Connection(["to-hub", "availability"], self._on_open)
        self._gaps = Gaps()
        self._dismissed: set[str] = set()
        self._busy = False
        self._rounds_at_s = self._sign_of_life_at_s = 0.0

    def turn(self) -> None:
        self._hear(self.connection.gather(0 if self._busy else LOOK_S))
        self._send_commands()
        self._busy = pages.send_due(self._send)
        if time.monotonic() >= self._rounds_at_s:
            self._rounds_at_s = time.monotonic() + ROUNDS_EVERY_S
            self._make_rounds()

    def _on_open(self) -> None:
        log.info("connected to the broker")
        self._dismissed.clear()  # the broker may have forgotten what it retained
        self._sign_of_life_at_s = 0.0

    def _send(self, board: Board, message: ToDoor) -> None:
        if seal := board.seal:
            self.connection.send(to_door(seal.door, seal.board), seal.close(message, "to-door"))

    def _hear(self, heard: list[Heard]) -> None:
        boards = boards_of(heard)
        fresh: list[tuple[str, Report]] = []
        gone: set[str] = set()
        for door, leaf, payload in heard:
            try:
                if (board := boards.get(door)) is None:
                    raise Forgery("there is no such door")
                if leaf == "availability":  # unsigned, so it is only a hint until the next report
                    (gone.add if b'"offline"' in payload else gone.discard)(board.pk)
                elif isinstance(message := _opened(board, read_envelope(payload)), Report):
                    fresh.append((board.pk, message))
                else:
                    self._take(board, message)
            except FacelatchError as error:
                refuse(door, error)
        if fresh:
            reports.take(fresh)
        if gone:
            with changing(SYSTEM, Role.ADMINISTRATOR):
                Board.objects.filter(pk__in=gone).update(connected=False)

    def _take(self, board: Board, message: ToHub) -> None:
        match message:
            case Hello():
                _welcome(board, message.keys)
            case wire.Answer():
                _take_answer(board, message)
            case wire.Coaching():
                Sitting.objects.filter(
                    command=message.id, command__door=board.door, state=Sitting.State.SITTING
                ).update(hint=storable(message.hint), fraction=message.fraction)
            case Backfill():
                if further := self._gaps.fill(board, message):
                    self._send(board, further)
            case Renewal():
                pem = current().keys.authority.renew(board.username, message.request)
                self._send(board, Certificate(pem=pem))
            case ModelRequest():
                part = Substr("bundle", message.offset + 1, MODEL_PART_BYTES, output_field=_BYTES)
                release = ModelRelease.objects.filter(pk=storable(message.id))
                if data := release.values_list(part, flat=True).first():
                    self._send(board, ModelPart(id=message.id, offset=message.offset, data=data))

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
                self._send(board, message)

    def _make_rounds(self) -> None:
        if time.monotonic() >= self._sign_of_life_at_s:
            self._sign_of_life_at_s = time.monotonic() + SIGN_OF_LIFE_S
            Site.objects.update(worker_seen=timezone.now())
        for command in Command.objects.filter(state__in=_UNFINISHED):
            commands.settled(command)
        for board, resend in self._gaps.look():
            self._send(board, resend)
        self._dismiss(Board.objects.exclude(retired=None).select_related("door").defer("report"))
        notify.carry("mqtt", self._publish_alert)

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


def _opened(board: Board, envelope: Envelope) -> ToHub:
    """The invitation's key can sign a hello, and nothing else."""
    if envelope.board != board.pk:
        raise Forgery("it is from a board that was replaced")
    key = bytes(board.invitation_key)
    invited = PublicKeys(signing=key, sealing=key)
    by_invitation = Seal(board.door.name, board.pk, current().keys.keyring, invited)
    if seal := board.seal:
        try:
            return seal.open(envelope, "to-hub", TO_HUB)
        except Forgery:
            if not by_invitation.signed(envelope, "to-hub"):
                raise
    if isinstance(message := by_invitation.open(envelope, "to-hub", TO_HUB), Hello):
        return message
    raise Forgery("an invitation signs only a hello")


def _welcome(board: Board, keys: PublicKeys) -> None:
    if board.seal and board.seal.theirs == keys:  # a door says hello until it is answered
        return
    with changing(SYSTEM, Role.ADMINISTRATOR):
        board.refresh_from_db()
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


def _take_answer(board: Board, answer: wire.Answer) -> None:
    open_states = Command.State.SENT, Command.State.UNANSWERED
    asked = Command.objects.filter(pk=answer.id, door=board.door, state__in=open_states)
    with transaction.atomic():
        state = Command.State.DONE if answer.refusal is None else Command.State.REFUSED
        if not asked.update(state=state, detail=storable(answer.refusal or "")):
            raise Forgery("it answers nothing that is being asked")
        if answer.face and (sitting := Sitting.objects.filter(command=answer.id).first()):
            enrolment.receive(sitting, answer.face)
