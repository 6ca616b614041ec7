"""What passes over the pipe between the daemon and its child, besides verdicts and progress."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

from facelatch.capture.camera import Camera, LiveSettings
from facelatch.control.recognition import WantedRecognizer
from facelatch.control.requests import Scan, TryMatch

OpenCamera = Callable[[LiveSettings], Camera]
ResetCamera = Callable[[LiveSettings], None]
"""Called in the child, so it must pickle."""


@dataclass(frozen=True)
class Play:
    """Judge a capture as one visit."""

    capture: Path


@dataclass(frozen=True)
class ScanUnattended:
    """Scan whoever has just typed a code."""


@dataclass(frozen=True)
class WalkTest:
    limit_s: float


Task = WalkTest | Play | Scan | ScanUnattended | TryMatch
"""Each is answered by one `Done` or `Refused`."""


@dataclass(frozen=True)
class Cancel:
    """Drop the task in hand."""


@dataclass(frozen=True)
class Look:
    """Give whoever is there a new visit. At a card-and-face door, none starts without this."""

    for_s: float


@dataclass(frozen=True)
class Pause:
    """Raise the threshold after repeated failures, or lower it again."""

    active: bool


@dataclass(frozen=True)
class MarkVisitor:
    """This person has just been admitted, and the hub may ask for a look at them."""

    offer: UUID
    person_id: str


@dataclass(frozen=True)
class TakeLook:
    """It has asked."""

    offer: UUID


Order = Task | Look | Pause | MarkVisitor | TakeLook | Cancel | WantedRecognizer


@dataclass(frozen=True)
class Pulse:
    """The child is alive, and may be killed if it then says nothing for this long."""

    next_within_s: float


@dataclass(frozen=True)
class Ready:
    pass


@dataclass(frozen=True)
class Notices:
    """What could be better about the camera or the gallery, as it now stands."""

    by_name: dict[str, str]


@dataclass(frozen=True)
class Coaching:
    """The person at the door should adjust."""


@dataclass(frozen=True)
class NoCard:
    """Someone has faced a card-and-face door for a while, and shown no card."""


@dataclass(frozen=True)
class LookTaken:
    """With no `enrolment`, they were not seen well enough, or not alone."""

    offer: UUID
    enrolment: bytes | None = None
    company: bool = False


@dataclass(frozen=True)
class Done:
    result: Any


@dataclass(frozen=True)
class Refused:
    reason: str


@dataclass(frozen=True)
class Failed:
    """The child's last word."""

    reason: str
