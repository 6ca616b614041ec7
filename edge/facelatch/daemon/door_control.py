"""The daemon, as the hub client sees it."""

from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime

from facelatch.config import Config, RecognitionSettings
from facelatch.control.requests import Coach, HoldDoorOpen, Sit
from facelatch.daemon.controller import AccessController
from facelatch.daemon.handler import RequestHandler
from facelatch.door.clock import Clock, TrustedClock
from facelatch.messages.log import EventBody
from facelatch.messages.status import Status


@dataclass(frozen=True)
class DaemonControl:
    """A `fleet.door_control.DoorControl`. It commands as the local socket does."""

    handler: RequestHandler
    controller: AccessController
    clock: Clock
    trusted: TrustedClock

    def status(self) -> Status:
        return self.handler.status()

    def wall(self) -> datetime:
        return self.clock.wall()

    def trusted_now(self) -> datetime | None:
        return self.trusted.now()

    def note(self, event: EventBody) -> None:
        self.handler.journal_writer.note(event)

    def record(self, event: EventBody) -> bool:
        return self.handler.journal_writer.write(event) is not None

    def set_lockdown(self, active: bool) -> None:
        self.handler.set_lockdown(active, by="hub")

    def configure(self, config: Config) -> None:
        self.handler.door.configure(config)
        self.controller.rules = config.rules

    def unlock(self) -> None:
        self.handler.unlock()

    def hold_open(self, seconds: float) -> None:
        self.handler.handle(HoldDoorOpen(seconds=seconds), lambda _: None)

    def sit(self, limit_s: float, coach: Coach) -> bytes:
        return self.handler.handle(Sit(limit_s=limit_s), coach).enrolment or b""

    def adopt(self, settings: RecognitionSettings) -> "Future[str] | None":
        return self.handler.camera.adopt(settings)
