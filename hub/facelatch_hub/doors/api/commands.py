"""Commands and remote enrolment. Each is accepted at once, and then followed by its id."""

from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Router, Status
from pydantic import BaseModel, Field, model_validator

from facelatch.door.settings import Settings
from facelatch_hub.api.auth import Request
from facelatch_hub.api.parameters import Limit
from facelatch_hub.credentials import enrolment
from facelatch_hub.doors import commands
from facelatch_hub.models import Command, EnrolmentSession
from facelatch_hub.people.api import PersonOut

router = Router(tags=["commands"])


class CommandIn(Settings):
    door: str
    action: commands.LockAction
    seconds: float | None = Field(None, description="Of a hold; 0 ends one")

    @model_validator(mode="after")
    def _only_a_hold_has_a_length(self) -> "CommandIn":
        if (self.action == "hold_open") != (self.seconds is not None):
            raise ValueError("hold_open needs seconds, and no other action takes any")
        return self


class CommandOut(BaseModel):
    id: UUID
    door: str
    action: str
    seconds: float
    sender: str
    created: datetime
    state: Command.State
    detail: str

    @classmethod
    def of(cls, command: Command) -> "CommandOut":
        return cls.model_validate(vars(command) | {"door": command.door.name})


class EnrolmentIn(Settings):
    person: UUID
    door: str


class EnrolmentOut(BaseModel):
    id: UUID
    person_id: UUID
    state: EnrolmentSession.State
    hint: str = Field(description="The door's coaching, or why it failed")
    fraction: float
    views: int
    pictures: list[str]
    noise_mm: float | None
    covered: float | None
    look_alike_id: UUID | None
    same_face: bool = Field(description="A door would take them for the look-alike")
    matches_earlier: bool | None

    @classmethod
    def of(cls, session: EnrolmentSession) -> "EnrolmentOut":
        return cls.model_validate(session, from_attributes=True)


@router.post("/commands", response={202: CommandOut})
def send_command(request: Request, body: CommandIn) -> Any:
    command = commands.send(request.auth, body.door, body.action, body.seconds or 0)
    return Status(202, CommandOut.of(command))


@router.get("/commands", response=list[CommandOut])
def list_commands(request: Request, limit: Limit = 100) -> list[CommandOut]:
    """Newest first."""
    latest = Command.objects.select_related("door").order_by("-created")[:limit]
    return [CommandOut.of(commands.settled(command)) for command in latest]


@router.get("/commands/{uuid:command_id}", response=CommandOut)
def get_command(request: Request, command_id: UUID) -> CommandOut:
    return CommandOut.of(commands.get(command_id))


@router.post("/enrolments", response={202: EnrolmentOut})
def start_enrolment(request: Request, body: EnrolmentIn) -> Any:
    return Status(202, EnrolmentOut.of(enrolment.start(request.auth, body.person, body.door)))


@router.get("/enrolments/{uuid:enrolment_id}", response=EnrolmentOut)
def get_enrolment(request: Request, enrolment_id: UUID) -> EnrolmentOut:
    return EnrolmentOut.of(enrolment.get(enrolment_id))


@router.post("/enrolments/{uuid:enrolment_id}/confirm", response=PersonOut)
def confirm_enrolment(request: Request, enrolment_id: UUID) -> PersonOut:
    return PersonOut.of(enrolment.confirm(request.auth, enrolment_id))


@router.delete("/enrolments/{uuid:enrolment_id}", response={204: None})
def cancel_enrolment(request: Request, enrolment_id: UUID) -> Any:
    enrolment.cancel(request.auth, enrolment_id)
    return Status(204, None)
