"""A door reports where it stands, and the hub answers with the next page of changes."""

import hashlib
from datetime import date
from typing import Literal
from uuid import UUID

from pydantic import AwareDatetime, Field

from facelatch.door.access import Access
from facelatch.door.hours import Hours
from facelatch.messages.sealed import Count, Line, Nonce, Part, SealedMessage
from facelatch.messages.status import Status

MAX_URGENT = 200
MAX_ADDITIONS = 200
MAX_HOLDINGS = 1000
MAX_HANDOVERS = 3
MAX_MODEL_BYTES = 32_000_000
FIRST_ID = UUID(int=0)

Action = Literal["unlock", "hold_open", "enrol", "cancel"]


def face_digest(enrolment: bytes) -> str:
    return hashlib.sha256(enrolment).hexdigest()[:16]


class Member(Part):
    """A person as one door should know them."""

    id: UUID
    name: str = Field(min_length=1, max_length=128)
    access: Access
    face: str | None = Field(None, pattern="^[0-9a-f]{16}$", description="SHA-256, shortened")

    @property
    def fingerprint(self) -> int:
        """40 bits, so that SQL can add them up. The sum over a gallery is its digest."""
        text = self.model_dump_json(exclude_defaults=True)
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:5], "big")


class PackedFace(Part):
    """The signature is a cache: a door with another model or version makes its own."""

    enrolment: bytes = Field(max_length=260_000, repr=False, description="Compressed with zlib")
    views: int = Field(ge=1, le=100)
    pictures: tuple[Literal["infrared", "color"], ...] = Field(max_length=2)
    enrolled: AwareDatetime
    signature_version: Line = ""
    signature: bytes = Field(b"", max_length=200_000, repr=False)


class Addition(Part):
    member: Member
    face: PackedFace | None = None


class Position(Part):
    """How far a door has read. Removals have their own cursor, so they can overtake faces."""

    epoch: str = Field("", max_length=32, description="New with each hub, and each restore")
    urgent: Count = 0
    additions: Count = 0


class Adjustments(Part):
    """Settings in place of the door's own, which it accepts within the limits of its config."""

    stranger_chance: float | None = Field(None, ge=1e-9, le=0.1)
    release_s: float | None = Field(None, ge=0.1, le=60)
    longer_release_s: float | None = Field(None, ge=0.1, le=120)
    held_open_s: float | None = Field(None, ge=1, le=3600)
    timezone: str | None = Field(None, max_length=64)
    holidays: tuple[date, ...] | None = Field(None, max_length=1000)
    hold_open: Hours | None = None


class ModelOffer(Part):
    id: str = Field(pattern="^[0-9a-f]{12}$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$", description="Of the model's files, zipped")
    size: int = Field(gt=0, le=MAX_MODEL_BYTES)


class Policy(Part):
    """All that the hub wants of a door, apart from its people."""

    lockdown: bool = False
    settings: Adjustments = Adjustments()
    model: ModelOffer | None = Field(None, description="Null is the door's own model")


class Holding(Part):
    id: UUID
    name: str = Field(max_length=128)
    fingerprint: Count


class Holdings(Part):
    """Everyone whose id follows `after`, in order. A short list is the last."""

    after: UUID
    people: tuple[Holding, ...] = Field(max_length=MAX_HOLDINGS)


class Handover(Part):
    id: UUID
    person: Addition | None = Field(description="Null if the door no longer holds them")


class Report(SealedMessage):
    """A door's heartbeat, and its request for a page."""

    kind: Literal["report"] = "report"
    serial: tuple[Count, Count] = Field(description="Only a higher one than the last counts")
    nonce: Nonce = Field(description="Only a page that repeats it is applied")
    position: Position
    digest: Count
    people: Count
    policy: Policy
    status: Status
    allows: tuple[Action, ...] = Field(max_length=10)
    time: AwareDatetime
    connection: Nonce = Field(description="New with each connection; commands must name it")
    connected_s: float = Field(ge=0, lt=1e10)
    journal_id: Nonce
    sent_seq: Count
    certificate_until: AwareDatetime | None = None
    holdings: Holdings | None = None
    handovers: tuple[Handover, ...] = Field((), max_length=MAX_HANDOVERS)


class Page(SealedMessage):
    """Applied whole or not at all, in the order of its lists."""

    kind: Literal["page"] = "page"
    nonce: Nonce
    position: Position = Field(description="The door's position once this is applied")
    policy: Policy
    removals: tuple[UUID, ...] = Field((), max_length=MAX_URGENT)
    amendments: tuple[Member, ...] = Field((), max_length=MAX_URGENT)
    additions: tuple[Addition, ...] = Field((), max_length=MAX_ADDITIONS)
    audit_after: UUID | None = Field(None, description="Asks for holdings in the next report")
    wanted: tuple[UUID, ...] = Field((), max_length=MAX_HANDOVERS, description="Asks for handovers")

    def moves(self, position: Position, policy: Policy) -> bool:
        """Whether it uses up the nonce. One that does not leaves the hub free to send another."""
        asks = self.audit_after is not None or bool(self.wanted)
        return asks or (self.position, self.policy) != (position, policy)
