"""Every message, by the way that it goes."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from facelatch.messages.commands import Answer, Coaching, Command
from facelatch.messages.looks import LookOffer, LookRequest, TakenLook
from facelatch.messages.passage import Occupants
from facelatch.messages.sync import Page, Report
from facelatch.messages.upkeep import (
    Backfill,
    Certificate,
    Dismissal,
    FilePart,
    FileRequest,
    Hello,
    Renewal,
    Resend,
)

ToHub = (
    Hello | Report | Answer | Coaching | Backfill | Renewal | FileRequest | LookOffer | TakenLook
)
ToDoor = Page | Command | Resend | Certificate | FilePart | Dismissal | Occupants | LookRequest

TO_HUB: TypeAdapter[ToHub] = TypeAdapter(Annotated[ToHub, Field(discriminator="kind")])
TO_DOOR: TypeAdapter[ToDoor] = TypeAdapter(Annotated[ToDoor, Field(discriminator="kind")])
