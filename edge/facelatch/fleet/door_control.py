"""What the rest of the door does for the hub. The daemon provides it."""

from concurrent.futures import Future
from datetime import datetime
from typing import Protocol

from facelatch.config import Config, RecognitionSettings
from facelatch.control.requests import Coach
from facelatch.messages.log import EventBody
from facelatch.messages.status import Status


class DoorControl(Protocol):
    """Whatever cannot be done raises a `FacelatchError` that says why."""

    def status(self) -> Status: ...

    def wall(self) -> datetime: ...

    def trusted_now(self) -> datetime | None: ...

    def note(self, event: EventBody) -> None:
        """Returns at once."""

    def record(self, event: EventBody) -> bool:
        """Whether the event is on disk."""

    def set_lockdown(self, active: bool) -> None:
        """The hub's lockdown. One set at the door itself is not lifted by it."""

    def configure(self, config: Config) -> None:
        """Take its lock timing and rules from now on."""

    def unlock(self) -> None: ...

    def hold_open(self, seconds: float) -> None: ...

    def sit(self, limit_s: float, coach: Coach) -> bytes:
        """Take an enrolment. An `OSError` from `coach` cancels it."""

    def adopt(self, settings: RecognitionSettings) -> "Future[str] | None":
        """Build a recogniser beside the one in use, then switch; the result is its signature
        version. None while there is no recogniser to ask."""
