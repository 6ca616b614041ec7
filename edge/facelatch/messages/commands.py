"""What the hub asks a door to do once, and the door's answers."""

from typing import Literal
from uuid import UUID

from pydantic import AwareDatetime, Field

from facelatch.door.cards import CardNumber
from facelatch.messages.sealed import Line, Nonce, SealedMessage
from facelatch.messages.sync import Action, PackedFace
from facelatch.messages.walk_test import Sight

MAX_SECONDS = 7 * 24 * 3600


class Command(SealedMessage):
    """Its deadline is on the door's own stopwatch, so a wrong clock cannot revive it."""

    kind: Literal["command"] = "command"
    id: UUID
    door: Line
    action: Action
    seconds: float = Field(
        0, ge=0, le=MAX_SECONDS, description="Of a hold, a scan, a test or the wait for a card"
    )
    sender: Line
    expires: AwareDatetime
    connection: Nonce = Field(description="From the door's latest report")
    deadline_s: float = Field(description="`expires`, counted as that report's `connected_s`")


class Answer(SealedMessage):
    kind: Literal["answer"] = "answer"
    id: UUID
    refusal: Line | None = Field(None, description="Null if it was done")
    face: PackedFace | None = Field(None, description="What an enrolment session took")
    card: CardNumber | None = Field(None, description="What `read_card` read")


class Coaching(SealedMessage):
    """How an enrolment session or a walk test is going."""

    kind: Literal["coaching"] = "coaching"
    id: UUID
    hint: Line
    fraction: float = Field(ge=0, le=1)
    sight: Sight | None = None
