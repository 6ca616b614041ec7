"""The daemon's answers to the local socket."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from facelatch.control.gallery_writer import GalleryWriter
from facelatch.control.requests import (
    Coach,
    ControlError,
    Forgive,
    GetStatus,
    HoldDoorOpen,
    ReadCard,
    Reply,
    Request,
    SetLockdown,
    Sit,
    TryMatch,
)
from facelatch.daemon.controller import AccessController
from facelatch.daemon.journal_writer import JournalWriter
from facelatch.daemon.loop import DoorLoop
from facelatch.daemon.supervisor import Supervisor
from facelatch.door.lockdown import Source, in_lockdown, remember_lockdown
from facelatch.door.machine import Grant, HoldOpen, Lockdown
from facelatch.gallery.findings import finding_of
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch.messages.status import Status


@dataclass(frozen=True)
class RequestHandler:
    home: Home
    gallery: Gallery
    gallery_writer: GalleryWriter
    journal_writer: JournalWriter
    door: DoorLoop
    camera: Supervisor
    controller: AccessController
    status: Callable[[], Status]
    hub_in_touch: Callable[[], bool]
    _commanding: threading.Lock = field(default_factory=threading.Lock)
    _unsaved: set[Source] = field(default_factory=set)

    def handle(self, request: Request, coach: Coach) -> Reply:
        match request:
            case GetStatus():
                pass
            case SetLockdown(active=active):
                if not active and in_lockdown(self.home, by="hub") and self.hub_in_touch():
                    raise ControlError("the hub has set this lockdown: lift it there first")
                self.set_lockdown(active, by="door")
            case HoldDoorOpen(seconds=seconds):
                with self._commanding:
                    self._hold_open(seconds)
            case Sit():
                return Reply(enrolment=self.camera.run_task(request, coach))
            case TryMatch():
                verdict = self.camera.run_task(request, coach)
                return Reply(finding=finding_of(verdict, self.gallery)[0])
            case ReadCard(limit_s=limit_s):
                return Reply(card=self.controller.read_new_card(limit_s))
            case Forgive(person_id=person_id):
                self.controller.forgive(person_id)
            case _:
                return self.gallery_writer.handle(request)
        return Reply(status=self.status())

    def set_lockdown(self, active: bool, by: Source) -> None:
        """Ordered so that a failing disk leaves the door in lockdown either way."""
        with self._commanding:
            if active:
                self._unsaved.add(by)
                self.door.tell(Lockdown(True))
            try:
                remember_lockdown(self.home, active, by)
            except OSError as error:
                raise ControlError(
                    f"the door is in lockdown, but the change cannot be saved: {error.strerror}"
                ) from None
            self._unsaved.difference_update({by} if active else {by, "hub"})
            if not (self._unsaved or in_lockdown(self.home)):
                self.door.tell(Lockdown(False))

    def unlock(self) -> None:
        """The caller has journalled it."""
        with self._commanding:
            self._require_lock(to_release=True)
            self.door.tell(Grant())

    def _require_lock(self, *, to_release: bool) -> None:
        if self.status().lock == "none":
            raise ControlError("this door drives no lock: its config has no [lock] section")
        if to_release and self.door.state.lockdown:
            raise ControlError("the door is in lockdown: lift that first")

    def _hold_open(self, seconds: float) -> None:
        self._require_lock(to_release=bool(seconds))
        if seconds:
            asked = EventBody(event="hold_open_asked", detail=f"for {seconds:g} s")
            if not self.journal_writer.write(asked):
                raise ControlError("the door stays locked: its journal cannot be written")
        self.door.tell(HoldOpen(seconds))
