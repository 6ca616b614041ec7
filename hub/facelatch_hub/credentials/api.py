"""Cards and PINs."""

from typing import Any
from uuid import UUID

from ninja import Router, Status
from pydantic import BaseModel, Field

from facelatch.door.settings import Settings
from facelatch_hub.access import previews
from facelatch_hub.api.auth import Request
from facelatch_hub.common import cards
from facelatch_hub.credentials import credentials
from facelatch_hub.doors import commands
from facelatch_hub.models import Command, Role
from facelatch_hub.people import people
from facelatch_hub.people.api import PersonOut

router = Router(tags=["credentials"])


class CardIn(Settings):
    card: str = Field(max_length=80, description="As it is printed")


class PinIn(Settings):
    pin: str = Field(repr=False, description="4 to 12 digits")
    duress_pin: str | None = Field(
        None, repr=False, description="Left out, it stays. Null removes it"
    )


class ReadingIn(Settings):
    door: str


class ReadingOut(BaseModel):
    id: UUID
    state: Command.State
    card: str | None = Field(description="Once the state is `done`")
    detail: str


class LostDoorOut(BaseModel):
    door: str
    reason: str


@router.get("/card-formats", response=list[str])
def list_card_formats(request: Request) -> list[str]:
    return list(cards.site_formats())


@router.post("/people/{uuid:person_id}/cards", response=PersonOut)
def add_card(request: Request, person_id: UUID, body: CardIn) -> PersonOut:
    return PersonOut.of(credentials.add_card(request.auth, person_id, body.card))


@router.post("/people/{uuid:person_id}/cards/lost", response=PersonOut)
def report_card_lost(request: Request, person_id: UUID, body: CardIn) -> PersonOut:
    return PersonOut.of(credentials.report_lost(request.auth, person_id, body.card))


@router.post("/people/{uuid:person_id}/cards/found", response=PersonOut)
def report_card_found(request: Request, person_id: UUID, body: CardIn) -> PersonOut:
    return PersonOut.of(credentials.report_found(request.auth, person_id, body.card))


@router.post("/people/{uuid:person_id}/cards/remove", response=PersonOut)
def remove_card(request: Request, person_id: UUID, body: CardIn) -> PersonOut:
    """The number is in the body, to keep it out of the logs of proxies."""
    return PersonOut.of(credentials.remove_card(request.auth, person_id, body.card))


@router.post("/card-readings", response={202: ReadingOut})
def start_card_reading(request: Request, body: ReadingIn) -> Any:
    """The door waits for a card that it does not know. It is given to nobody yet."""
    return Status(202, get_card_reading(request, credentials.read_card(request.auth, body.door).pk))


@router.get("/card-readings/{uuid:reading_id}", response=ReadingOut)
def get_card_reading(request: Request, reading_id: UUID) -> ReadingOut:
    command = commands.get(reading_id)
    card = credentials.card_read(request.auth, reading_id)
    return ReadingOut(id=command.pk, state=command.state, card=card, detail=command.detail)


@router.put("/people/{uuid:person_id}/pin", response=PersonOut)
def set_pin(request: Request, person_id: UUID, body: PinIn) -> PersonOut:
    request.auth.require(Role.OPERATOR)  # before the costly hash
    keep = "duress_pin" not in body.model_fields_set
    pin = credentials.new_pin(people.get(person_id), body.pin, body.duress_pin, keep_duress=keep)
    return PersonOut.of(credentials.set_pin(request.auth, person_id, pin))


@router.delete("/people/{uuid:person_id}/pin", response=PersonOut)
def remove_pin(request: Request, person_id: UUID) -> PersonOut:
    return PersonOut.of(credentials.set_pin(request.auth, person_id, None))


@router.get("/people/{uuid:person_id}/doors-needing-face", response=list[LostDoorOut])
def list_doors_needing_face(request: Request, person_id: UUID) -> list[LostDoorOut]:
    """Those that they lose by withdrawing consent."""
    found = previews.doors_needing_face(people.get(person_id))
    return [LostDoorOut(door=door, reason=reason) for door, reason in found.items()]
