"""The daemon's answers to the local socket."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from facelatch.control.registrar import Registrar
from facelatch.control.requests import (
    Coach,
    ControlError,
    GetStatus,
    HoldDoorOpen,
    Reply,
    Request,
    SetLockdown,
    Sit,
    TryMatch,
)
from facelatch.daemon.loop import DoorLoop
from facelatch.daemon.scribe import Scribe
from facelatch.daemon.supervisor import Supervisor
from facelatch.door.lockdown import remember_lockdown
from facelatch.door.machine import HoldOpen, Lockdown
from facelatch.gallery.findings import finding_of
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch.messages.status import Status


@dataclass(frozen=True)
class Operator:
    home: Home
    gallery: Gallery
    registrar: Registrar
    scribe: Scribe
    door: DoorLoop
    camera: Supervisor
    status: Callable[[], Status]
    _commanding: threading.Lock = field(default_factory=threading.Lock)

    def handle(self, request: Request, coach: Coach) -> Reply:
        match request:
            case GetStatus():
                pass
            case SetLockdown(active=active):
                with self._commanding:
                    self._set_lockdown(active)
            case HoldDoorOpen(seconds=seconds):
                with self._commanding:
                    self._hold_open(seconds)
            case Sit():
                return Reply(enrolment=self.camera.run_errand(request, coach))
            case TryMatch():
                verdict = self.camera.run_errand(request, coach)
                return Reply(finding=finding_of(verdict, self.gallery)[0])
            case _:
                return self.registrar.handle(request)
        return Reply(status=self.status())

    def _set_lockdown(self, active: bool) -> None:
        """Ordered so that a failing disk leaves the door in lockdown either way."""
        if active:
            self.door.tell(Lockdown(True))
        try:
            remember_lockdown(self.home, active)
        except OSError as error:
            raise ControlError(
                f"the door is in lockdown, but the change cannot be saved: {error.strerror}"
            ) from None
        if not active:
            self.door.tell(Lockdown(False))

    def _hold_open(self, seconds: float) -> None:
        if self.status().lock == "none":
            raise ControlError("this door drives no lock: its config has no [lock] section")
        if seconds:
            if self.door.state.lockdown:
                raise ControlError("the door is in lockdown: lift that first")
            asked = EventBody(event="hold_open_asked", detail=f"for {seconds:g} s")
            if not self.scribe.write(asked):
                raise ControlError("the door stays locked: its journal cannot be written")
        self.door.tell(HoldOpen(seconds))
