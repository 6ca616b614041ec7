"""Commands from the hub. Each names one connection of one door, so none outlives a restart."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from uuid import UUID

from facelatch.config import HubSettings
from facelatch.control.requests import ControlError, Progress
from facelatch.errors import FacelatchError
from facelatch.fleet.door_control import DoorControl
from facelatch.fleet.packing import pack
from facelatch.messages.commands import Answer, Coaching, Command
from facelatch.messages.log import EventBody
from facelatch.messages.sync import Action

log = logging.getLogger(__name__)

COACH_EVERY_S = 0.3
LONGEST_SESSION_S = 300
_ALLOWED_WITH: dict[Action, Action] = {"resume_hours": "hold_open", "walk_test": "enrol"}


class RemoteCommands:
    def __init__(
        self,
        door: str,
        limits: HubSettings,
        door_control: DoorControl,
        send: Callable[[Answer | Coaching], None],
    ) -> None:
        self._door, self._limits, self._door_control, self._send = door, limits, door_control, send
        self._cancelled = threading.Event()
        self.begin_connection()

    @property
    def allowed(self) -> tuple[Action, ...]:
        switches: dict[Action, bool] = {
            "unlock": self._limits.allow_unlock,
            "hold_open": self._limits.allow_hold_open,
            "enrol": self._limits.allow_enrolment,
            "read_card": self._limits.allow_enrolment,
        }
        return tuple(action for action, on in switches.items() if on)

    @property
    def connected_s(self) -> float:
        return time.monotonic() - self._connected_at_s

    def begin_connection(self) -> None:
        self.connection = secrets.token_hex(16)
        self._connected_at_s = time.monotonic()
        self._seen: set[UUID] = set()

    def stop(self) -> None:
        self._cancelled.set()

    def obey(self, command: Command) -> None:
        ours = (command.door, command.connection) == (self._door, self.connection)
        if not ours or command.id in self._seen:
            log.debug("a command is ignored: it is a repeat, or from before the last connection")
            return
        self._seen.add(command.id)
        try:
            if command.action == "hold_open" and not command.seconds:
                self._end_hold(command)
                return
            self._check(command)
            if not self._door_control.record(EventBody(event="command", detail=_told(command))):
                raise ControlError("the door's journal cannot be written")
            self._check(command)  # the disk may have been slow
            self._do(command)
        except FacelatchError as error:
            self._refuse(command, error)

    def _end_hold(self, command: Command) -> None:
        """Locking needs no permission, no journal and no right time."""
        self._door_control.note(EventBody(event="command", detail=_told(command)))
        self._do(command)

    def _check(self, command: Command) -> None:
        action, limits, now = command.action, self._limits, self._door_control.trusted.now()
        needed = _ALLOWED_WITH.get(action, action)
        if needed not in (*self.allowed, "cancel"):
            switch = "enrolment" if needed in ("enrol", "read_card") else needed
            raise ControlError(f"its config does not allow this: set hub.allow_{switch} = true")
        if action == "hold_open" and command.seconds > limits.max_hold_open_s:
            raise ControlError(f"its hub.max_hold_open_s is {limits.max_hold_open_s:g}")
        if self.connected_s > command.deadline_s or (now and now > command.expires):
            raise ControlError("the command came too late, or the door's clock is ahead")

    def _do(self, command: Command) -> None:
        match command.action:
            case "unlock":
                self._door_control.unlock()
            case "hold_open":
                self._door_control.hold_open(command.seconds)
            case "resume_hours":
                self._door_control.resume_hours()
            case "cancel":
                self._cancelled.set()
                self._door_control.stop_own_scan()
            case "enrol" | "walk_test":
                self._cancelled.clear()
                threading.Thread(target=self._sit, args=[command], daemon=True).start()
                return
            case "read_card":
                threading.Thread(target=self._read_card, args=[command], daemon=True).start()
                return
        self._send(Answer(id=command.id))

    def _read_card(self, command: Command) -> None:
        try:
            card = self._door_control.read_card(min(command.seconds, LONGEST_SESSION_S))
            self._send(Answer(id=command.id, card=card))
        except FacelatchError as error:
            self._refuse(command, error)

    def _sit(self, command: Command) -> None:
        told_at_s = 0.0

        def coach(progress: Progress) -> None:
            nonlocal told_at_s
            if self._cancelled.is_set():
                raise ConnectionAbortedError("cancelled")
            if progress.sight or time.monotonic() - told_at_s >= COACH_EVERY_S:
                told_at_s = time.monotonic()
                self._send(Coaching(id=command.id, **dict(progress)))

        limit_s = min(command.seconds, LONGEST_SESSION_S)
        try:
            if command.action == "walk_test":
                self._door_control.walk_test(max(limit_s, 1), coach)
                self._send(Answer(id=command.id))
                return
            enrolment = self._door_control.scan(limit_s, coach)
            self._send(Answer(id=command.id, face=pack(enrolment, self._door_control.clock.wall())))
        except (FacelatchError, OSError) as error:
            self._refuse(command, error)

    def _refuse(self, command: Command, why: Exception) -> None:
        self._door_control.note(
            EventBody(event="command_refused", detail=f"{_told(command)}: {why}")
        )
        self._send(Answer(id=command.id, refusal=str(why)[:1000]))


def _told(command: Command) -> str:
    length = f" for {command.seconds:g} s" if command.action == "hold_open" else ""
    return f"{command.action}{length}, sent by {command.sender}"
