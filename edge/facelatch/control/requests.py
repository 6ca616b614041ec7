"""What travels over the home's Unix socket: a line of JSON asks, and lines of JSON reply."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from facelatch.control.bench import BenchState, Simulate
from facelatch.errors import FacelatchError
from facelatch.gallery.person import CachedTemplate, Person, Record, StoredFace
from facelatch.messages.log import Finding
from facelatch.messages.sealed import Count
from facelatch.messages.status import Status
from facelatch.messages.walk_test import Sight

MAX_LINE_BYTES = 4_000_000
MAX_HOLD_S = 7 * 24 * 3600


class ControlError(FacelatchError):
    """A request was refused, or got no answer."""


class Line(Record):
    v: Literal[1] = 1


class SavePerson(Line):
    """Takes effect only if the gallery is still the one that the asker checked it against."""

    ask: Literal["save"] = "save"
    seen_version: int
    person: Person
    face: StoredFace | None = None


class RemovePerson(Line):
    ask: Literal["remove"] = "remove"
    person_id: str
    face_only: bool = False


class CacheTemplate(Line):
    ask: Literal["cache"] = "cache"
    person_id: str
    face_revision: Count
    template: CachedTemplate
    beside: bool = False


class SetLockdown(Line):
    ask: Literal["lockdown"] = "lockdown"
    active: bool


class HoldDoorOpen(Line):
    ask: Literal["hold_open"] = "hold_open"
    seconds: float = Field(ge=0, le=MAX_HOLD_S)
    resume_hours: bool = False  # in place of a hold


class GetStatus(Line):
    ask: Literal["status"] = "status"


class Scan(Line):
    """Take an enrolment with the door's camera. It is returned, not stored."""

    ask: Literal["scan"] = "scan"
    limit_s: float = Field(gt=0, le=600)


class TryMatch(Line):
    """Judge whoever is before the camera. It opens nothing and counts for nothing."""

    ask: Literal["try"] = "try"


class ReadCard(Line):
    """Wait for a new card at the door's reader. Its number is returned, not stored."""

    ask: Literal["read_card"] = "read_card"
    limit_s: float = Field(gt=0, le=120)


class Forgive(Line):
    """Anti-passback forgets that this person, or with None everyone, is inside."""

    ask: Literal["forgive"] = "forgive"
    person_id: str | None


GalleryRequest = SavePerson | RemovePerson | CacheTemplate
Request = (
    GalleryRequest
    | SetLockdown
    | HoldDoorOpen
    | GetStatus
    | Scan
    | TryMatch
    | ReadCard
    | Forgive
    | Simulate
)
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="ask")])


class Progress(Record):
    hint: str
    fraction: float
    sight: Sight | None = None  # in a walk test


Coach = Callable[[Progress], None]


class Reply(Line):
    """One with `progress` is followed by another."""

    progress: Progress | None = None
    error: str | None = None
    outdated: bool = False
    status: Status | None = None
    enrolment: bytes | None = Field(None, repr=False)
    finding: Finding | None = None
    card: str | None = None
    bench: BenchState | None = None
