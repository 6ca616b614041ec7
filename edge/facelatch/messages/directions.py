"""Every message, by the way that it goes."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from facelatch.messages.commands import Answer, Coaching, Command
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

ToHub = Hello | Report | Answer | Coaching | Backfill | Renewal | FileRequest
ToDoor = Page | Command | Resend | Certificate | FilePart | Dismissal | Occupants

TO_HUB: TypeAdapter[ToHub] = TypeAdapter(Annotated[ToHub, Field(discriminator="kind")])
TO_DOOR: TypeAdapter[ToDoor] = TypeAdapter(Annotated[ToDoor, Field(discriminator="kind")])
