"""What the rest of the door does for the hub. The daemon provides it."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from facelatch.config import Config
from facelatch.control.recognition import RecognizerState, WantedRecognizer
from facelatch.control.requests import Coach
from facelatch.door.clock import Clock, TrustedClock
from facelatch.door.rules import Rules
from facelatch.messages.log import EventBody
from facelatch.messages.looks import LookRequest
from facelatch.messages.status import Status


class Recognition(Protocol):
    """A recogniser that converges on what is wanted of it, and says where it stands."""

    recognizer: RecognizerState

    def want(self, wanted: WantedRecognizer) -> None: ...


class DoorControl(Protocol):
    """Whatever cannot be done raises a `FacelatchError` that says why."""

    @property
    def clock(self) -> Clock: ...

    @property
    def trusted(self) -> TrustedClock: ...

    @property
    def camera(self) -> Recognition: ...

    def resume_hours(self) -> None: ...

    def status(self) -> Status: ...

    def note(self, event: EventBody) -> None:
        """Returns at once."""

    def record(self, event: EventBody) -> bool:
        """Whether the event is on disk."""

    def set_lockdown(self, active: bool) -> None:
        """The hub's lockdown. One set at the door itself is not lifted by it."""

    def configure(self, config: Config, calendars: Sequence[Rules]) -> None:
        """Take its timing and rules from now on, and hold open only when all `calendars` do."""

    def unlock(self) -> None: ...

    def hold_open(self, seconds: float) -> None:
        """Zero ends any hold."""

    def scan(self, limit_s: float, coach: Coach) -> bytes:
        """Take an enrolment. An `OSError` from `coach` cancels it."""

    def walk_test(self, limit_s: float, coach: Coach) -> None:
        """`coach` is told what the camera sees, and cancels it as it does a scan."""

    def read_card(self, limit_s: float) -> str:
        """Wait for a card that the door does not know."""

    def take_look(self, request: LookRequest) -> None:
        """If it answers an offer of this door's. Returns at once."""

    def stop_own_scan(self) -> None:
        """One that a member's code has begun. Returns at once."""

    def learn_occupants(self, ages_s: Mapping[str, float], heard_seq: int, sure: bool) -> None:
        """See `messages.passage.Occupants`. Returns at once."""
