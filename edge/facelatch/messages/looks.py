"""A look at someone who has just shown who they are. It leaves a door only if the hub asks."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from facelatch.messages.sealed import SealedMessage
from facelatch.messages.sync import PackedFace

CODE_DIGITS = 10
OFFER_S = 15  # then the door forgets what it saw

Code = Annotated[str, Field(pattern=f"^[0-9]{{{CODE_DIGITS}}}$")]


class LookOffer(SealedMessage):
    """Someone with consent on record was admitted, or a code was typed."""

    kind: Literal["look_offer"] = "look_offer"
    id: UUID
    person: UUID | None = None
    by_card: bool = False
    code: Code | None = Field(None, repr=False, description="In place of `person`")


class LookRequest(SealedMessage):
    """An offer that is not wanted gets none, unless it was of a code."""

    kind: Literal["look_request"] = "look_request"
    id: UUID = Field(description="The offer's")
    ticket: UUID | None = Field(description="Good for one look. Null refuses the code")


class TakenLook(SealedMessage):
    kind: Literal["look"] = "look"
    ticket: UUID
    face: PackedFace | None = Field(None, description="One view, or after a code a whole scan")
    company: bool = Field(False, description="Someone else was there, or may have been")
