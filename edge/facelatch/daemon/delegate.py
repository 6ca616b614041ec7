"""The daemon, as the hub's liaison sees it."""

from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime

from facelatch.config import Config, RecognitionSettings
from facelatch.control.requests import Coach, HoldDoorOpen, Sit
from facelatch.daemon.gatekeeper import Gatekeeper
from facelatch.daemon.operator import Operator
from facelatch.door.clock import Clock, TrustedClock
from facelatch.messages.log import EventBody
from facelatch.messages.status import Status


@dataclass(frozen=True)
class Delegate:
    """A `fleet.premises.Premises`. It commands by way of the operator, as the local socket does."""

    operator: Operator
    gatekeeper: Gatekeeper
    clock: Clock
    trusted: TrustedClock

    def status(self) -> Status:
        return self.operator.status()

    def wall(self) -> datetime:
        return self.clock.wall()

    def trusted_now(self) -> datetime | None:
        return self.trusted.now()

    def note(self, event: EventBody) -> None:
        self.operator.scribe.note(event)

    def record(self, event: EventBody) -> bool:
        return self.operator.scribe.write(event) is not None

    def set_lockdown(self, active: bool) -> None:
        self.operator.set_lockdown(active, by="hub")

    def configure(self, config: Config) -> None:
        self.operator.door.configure(config)
        self.gatekeeper.rules = config.rules

    def unlock(self) -> None:
        self.operator.unlock()

    def hold_open(self, seconds: float) -> None:
        self.operator.handle(HoldDoorOpen(seconds=seconds), lambda _: None)

    def sit(self, limit_s: float, coach: Coach) -> bytes:
        return self.operator.handle(Sit(limit_s=limit_s), coach).enrolment or b""

    def adopt(self, settings: RecognitionSettings) -> "Future[str] | None":
        return self.operator.camera.adopt(settings)
