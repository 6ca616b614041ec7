"""Every message, by the way that it goes."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from facelatch.messages.commands import Answer, Coaching, Command
from facelatch.messages.sync import Page, Report
from facelatch.messages.upkeep import (
    Backfill,
    Certificate,
    Dismissal,
    Hello,
    ModelPart,
    ModelRequest,
    Renewal,
    Resend,
)

ToHub = Hello | Report | Answer | Coaching | Backfill | Renewal | ModelRequest
ToDoor = Page | Command | Resend | Certificate | ModelPart | Dismissal

TO_HUB: TypeAdapter[ToHub] = TypeAdapter(Annotated[ToHub, Field(discriminator="kind")])
TO_DOOR: TypeAdapter[ToDoor] = TypeAdapter(Annotated[ToDoor, Field(discriminator="kind")])
