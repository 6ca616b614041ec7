"""What the local socket and the hub may have the running door do."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from facelatch.config import Config
from facelatch.control.requests import Coach, ControlError, Scan
from facelatch.daemon.controller import AccessController
from facelatch.daemon.ipc import WalkTest
from facelatch.daemon.journal_writer import JournalWriter
from facelatch.daemon.look_offers import LookOffers
from facelatch.daemon.loop import DoorLoop
from facelatch.daemon.supervisor import Supervisor
from facelatch.door.clock import Clock, TrustedClock
from facelatch.door.lockdown import Source, in_lockdown, remember_lockdown
from facelatch.door.machine import Grant, HoldOpen, Lockdown, Schedule
from facelatch.door.rules import Rules
from facelatch.door.schedule import HoldSchedule
from facelatch.home import Home
from facelatch.messages.log import EventBody
from facelatch.messages.looks import LookRequest
from facelatch.messages.status import Status


@dataclass(frozen=True)
class DaemonControl:
    """A `fleet.door_control.DoorControl`. Whatever narrows access acts first, and then saves."""

    home: Home
    door: DoorLoop
    schedule: HoldSchedule
    controller: AccessController
    camera: Supervisor
    journal_writer: JournalWriter
    clock: Clock
    trusted: TrustedClock
    status: Callable[[], Status]
    look_offers: LookOffers
    _commanding: threading.Lock = field(default_factory=threading.Lock)
    _unsaved: set[Source] = field(default_factory=set)

    def note(self, event: EventBody) -> None:
        self.journal_writer.note(event)

    def record(self, event: EventBody) -> bool:
        return self.journal_writer.write(event) is not None

    def configure(self, config: Config, calendars: Sequence[Rules]) -> None:
        self.controller.rules = config.rules
        self.schedule.configure(calendars)
        self.door.configure(config)
        self.door.reconsider_schedule()

    def tend_schedule(self) -> None:
        asked = EventBody(event="hold_open_asked", detail="by the schedule")
        healthy = "journal" not in self.journal_writer.alarms
        self.schedule.tend(self.trusted.now(), lambda: self.record(asked), healthy=healthy)
        self.door.reconsider_schedule()

    def set_lockdown(self, active: bool, by: Source = "hub") -> None:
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
        self._require_lock(to_release=True)
        self.door.tell(Grant())

    def hold_open(self, seconds: float) -> None:
        self._require_lock(to_release=bool(seconds))
        if not seconds:
            self._end_hold()
        elif self.record(EventBody(event="hold_open_asked", detail=f"for {seconds:g} s")):
            self.door.tell(HoldOpen(seconds))
        else:
            raise ControlError("the door stays locked: its journal cannot be written")

    def resume_hours(self) -> None:
        """They release the lock again once `tend_schedule` has journalled that."""
        self._require_lock(to_release=True)
        if not self.schedule.is_suspended(self.trusted.now()):
            raise ControlError("its unlocked hours are not suspended now")
        self.door.tell(Schedule(False))  # which has the door forget that they were cancelled
        try:
            self.schedule.resume()
        except OSError as error:
            raise ControlError(f"the door stays locked: {error.strerror}") from None

    def scan(self, limit_s: float, coach: Coach) -> bytes:
        enrolment: bytes = self.camera.run_task(Scan(limit_s=limit_s), coach)
        return enrolment

    def walk_test(self, limit_s: float, coach: Coach) -> None:
        self.camera.run_task(WalkTest(limit_s), coach)

    def read_card(self, limit_s: float) -> str:
        return self.controller.read_new_card(limit_s)

    def learn_occupants(self, ages_s: Mapping[str, float], heard_seq: int, sure: bool) -> None:
        self.controller.on_occupancy(ages_s, heard_seq, sure)

    def take_look(self, request: LookRequest) -> None:
        self.look_offers.on_request(request)

    def stop_own_scan(self) -> None:
        self.look_offers.stop_scan()

    def _end_hold(self) -> None:
        self.door.tell(HoldOpen(0))
        try:
            self.schedule.end(self.trusted.now())
        except OSError as error:
            raise ControlError(
                f"the hold is ended, but that cannot be saved for a restart: {error.strerror}"
            ) from None

    def _require_lock(self, *, to_release: bool) -> None:
        if self.status().lock == "none":
            raise ControlError("this door drives no lock: its config has no [lock] section")
        if to_release and self.door.state.lockdown:
            raise ControlError("the door is in lockdown: lift that first")
