"""What the hub tells a door for anti-passback."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from facelatch.messages.sealed import Count, Nonce, SealedMessage

MAX_INSIDE = 10_000
GOOD_FOR_S = 10


class Occupants(SealedMessage):
    """Who is behind this door. Each takes the place of the last, and none is stored."""

    kind: Literal["occupants"] = "occupants"
    connection: Nonce = Field(description="From the door's latest report")
    sent_s: float = Field(description="Counted as that report's `connected_s`")
    journal_id: Nonce
    heard_seq: Count = Field(description="The last entry of that journal which this allows for")
    sure: bool = Field(description="Whether the hub hears every door by which they could leave")
    ages_s: dict[UUID, Annotated[float, Field(ge=0)]] = Field(
        max_length=MAX_INSIDE, description="By person: the time since their last passage"
    )
