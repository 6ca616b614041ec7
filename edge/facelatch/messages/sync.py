"""A door reports what it holds, and the hub answers with a page of what should differ."""

import hashlib
from functools import lru_cache
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AwareDatetime, Field

from facelatch.door.access import Access
from facelatch.messages.policy import Adjustments, Policy, Sha256
from facelatch.messages.sealed import Count, Line, Nonce, Part, SealedMessage
from facelatch.messages.status import Status
from facelatch.messages.upkeep import MAX_SETUP_CHARS

BUCKETS = 256
DIGEST_PRIME = 2**40 - 87  # digests are compared modulo this
MAX_BUCKET = 2000
MAX_FACES = 200
MAX_REMOVALS = 1000
MAX_HOLDINGS = 200
MAX_HANDOVERS = 3
# Features. The first is times of day and freezes.
PERIODS, WALK_TEST, LEARNED_LOOKS = "periods", "walk_test", "learned_looks"
FIRST_ID = UUID(int=0)

Action = Literal["unlock", "hold_open", "resume_hours", "enrol", "read_card", "walk_test", "cancel"]
FaceDigest = Annotated[str, Field(pattern="^[0-9a-f]{16}$", description="SHA-256, shortened")]


def bucket_of(person_id: UUID) -> int:
    """People are compared a bucket at a time, so a change costs the same in any size of site."""
    return person_id.bytes[0]


def face_digest(enrolment: bytes) -> str:
    return hashlib.sha256(enrolment).hexdigest()[:16]


@lru_cache(4096)
def hours_factor(hours: tuple[str, ...] | None) -> int:
    return 1 if hours is None else _hashed(";".join(hours))


def _hashed(text: str) -> int:
    """Never 0, which as a factor would hide the other."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:5], "big") % DIGEST_PRIME or 1


class Member(Part):
    """A person as one door should know them."""

    id: UUID
    name: str = Field(min_length=1, max_length=128)
    access: Access
    face: FaceDigest | None = None

    @property
    def fingerprint(self) -> int:
        """Under 40 bits, so that SQL can add them up. The sum over a bucket is its digest.

        Their hours are a factor, so a hub can give a whole group other hours without reading it.
        """
        text = self.model_dump_json(exclude_defaults=True, exclude={"access": {"hours"}})
        return _hashed(text) * hours_factor(self.access.hours) % DIGEST_PRIME

    def in_whole_days(self) -> "Member":
        return self.model_copy(update={"access": self.access.in_whole_days()})


class PackedFace(Part):
    """`signature` holds a cached template: a door with another model or version makes its own."""

    enrolment: bytes = Field(max_length=260_000, repr=False, description="Compressed with zlib")
    views: int = Field(ge=1, le=100)
    pictures: tuple[Literal["infrared", "color"], ...] = Field(max_length=2)
    enrolled: AwareDatetime
    signature_version: Line = ""
    signature: bytes = Field(b"", max_length=200_000, repr=False)


class Bucket(Part):
    """Everyone whose id begins with this byte. The door removes whoever else it has there."""

    number: int = Field(ge=0, lt=BUCKETS)
    members: tuple[Member, ...] = Field(max_length=MAX_BUCKET)


class FaceDelivery(Part):
    id: UUID
    digest: FaceDigest
    face: PackedFace


class Erased(Part):
    """Doors remember each erasure, and remind a hub that has been restored from before it."""

    id: UUID
    face: FaceDigest | None = Field(None, description="If just that face was erased")


class Position(Part):
    """The last of the hub's changes that a door has been told of."""

    stamp: str = Field("", max_length=32, description="Random, and new with each change")
    version: Count = Field(0, description="How far it has read the removals and erasures")


class Holdings(Part):
    """All that a door holds and remembers, of the ids that follow `after`."""

    after: UUID
    through: UUID | None = Field(description="Null in the last part")
    people: tuple[Member, ...] = Field(max_length=MAX_HOLDINGS)
    erased: tuple[Erased, ...] = Field((), max_length=MAX_REMOVALS)


class HandedOver(Part):
    member: Member
    face: PackedFace | None = None


class Handover(Part):
    id: UUID
    person: HandedOver | None = Field(description="Null if the door no longer holds them")


class Heartbeat(Part):
    """How a door is, and what is in force there. The hub keeps the latest."""

    status: Status
    policy: Policy = Field(description="As the door has stored it")
    in_force: Adjustments = Field(Adjustments(), description="Null for one that it cannot meet")
    own: Adjustments = Field(Adjustments(), description="What its config sets")
    allow_looser_mode: bool | None = Field(None, description="Null if the door does not say")
    has_reader: bool | None = Field(None, description="On the way in. Null if it does not say")
    allow_card_only: bool = Field(True, description="Whether a person's `card_only` counts there")
    features: tuple[Line, ...] = Field((), max_length=50, description="What 0.2.0 did not know")
    own_model: Line = ""
    setup: str = Field("", max_length=MAX_SETUP_CHARS, description="Its wiring, for a successor")
    people: Count
    allows: tuple[Action, ...] = Field(max_length=10)
    time: AwareDatetime
    connection: Nonce = Field(description="New with each connection; commands must name it")
    connected_s: float = Field(ge=0, lt=1e10)
    journal_id: Nonce
    sent_seq: Count
    certificate_until: AwareDatetime | None = None

    @property
    def takes_whole_days(self) -> bool:
        return PERIODS not in self.features


class Report(Heartbeat, SealedMessage):
    """A door's heartbeat, and its request for a page."""

    kind: Literal["report"] = "report"
    run: Nonce = Field(description="New with each start of the door")
    serial: Count = Field(description="Within a run, only a higher one than the last counts")
    challenge: Line = Field(description="From the latest page. It shows that a run is no replay")
    nonce: Nonce = Field(description="Only a page that repeats it is applied")
    position: Position
    digests: tuple[Count, ...] = Field(min_length=BUCKETS, max_length=BUCKETS)
    faces_lacking: Count
    faces_wanted: tuple[UUID, ...] = Field((), max_length=MAX_FACES)
    holdings: Holdings | None = None
    handovers: tuple[Handover, ...] = Field((), max_length=MAX_HANDOVERS)


class Page(SealedMessage):
    """Applied whole or not at all."""

    kind: Literal["page"] = "page"
    nonce: Nonce
    challenge: Line
    position: Position = Field(description="The door's position once this is applied")
    policy: Policy
    networks: tuple[Sha256, ...] = Field((), max_length=20, description="Those that the hub holds")
    exact_cards: bool | None = Field(
        None, description="Whether a lone number is never a facility's card. Null changes nothing"
    )
    removals: tuple[UUID, ...] = Field((), max_length=MAX_REMOVALS)
    erased: tuple[Erased, ...] = Field((), max_length=MAX_REMOVALS)
    buckets: tuple[Bucket, ...] = Field((), max_length=BUCKETS)
    faces: tuple[FaceDelivery, ...] = Field((), max_length=MAX_FACES)
    more: bool = Field(False, description="Whether people remain to be removed or changed")
    audit_after: UUID | None = Field(None, description="Asks for holdings in the next report")
    wanted: tuple[UUID, ...] = Field((), max_length=MAX_HANDOVERS, description="Asks for handovers")
