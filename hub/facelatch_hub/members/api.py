"""Invitations, the consent's text, codes and learned looks."""

from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Router, Status
from pydantic import BaseModel, ConfigDict, Field

from facelatch.door.settings import Settings
from facelatch_hub.api.auth import Request
from facelatch_hub.credentials import consent, learning, looks, self_enrolment
from facelatch_hub.members import invitations
from facelatch_hub.models import SelfEnrolment
from facelatch_hub.people import people

router = Router(tags=["enrolment by use"])


class ConsentTextOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    version: int
    text: str
    covers_learning: bool
    added: datetime


class InvitationIn(Settings):
    mail: bool = Field(False, description="The hub mails the link, and does not return it")


class InvitationOut(BaseModel):
    link: str | None
    expires: datetime


class ProgressOut(BaseModel):
    state: SelfEnrolment.State | None = Field(description="Null if they were never invited")
    expires: datetime | None
    occasions: int = Field(description="On which a door has kept a look towards their enrolment")
    enrolment_id: UUID | None = Field(description="While `checking`: see `/enrolments`")
    learned: list[datetime] = Field(description="When each learned look was taken")


class CodeOut(BaseModel):
    code: str
    expires: datetime


@router.get("/consent-texts", response=list[ConsentTextOut])
def list_consent_texts(request: Request) -> list[ConsentTextOut]:
    """Newest first."""
    return list(map(ConsentTextOut.model_validate, consent.versions()))


@router.post("/consent-texts", response={201: ConsentTextOut})
def publish_consent_text(request: Request, body: consent.NewText) -> Any:
    text = consent.publish(request.auth, body.text, covers_learning=body.covers_learning)
    return Status(201, ConsentTextOut.model_validate(text))


@router.post("/people/{uuid:person_id}/invitation", response={201: InvitationOut})
def invite(request: Request, person_id: UUID, body: InvitationIn) -> Any:
    """Their earlier links end."""
    made = invitations.invite(request.auth, person_id, mail=body.mail)
    return Status(201, InvitationOut(link=made.link, expires=made.expires))


@router.get("/people/{uuid:person_id}/invitation", response=ProgressOut)
def get_progress(request: Request, person_id: UUID) -> ProgressOut:
    person = people.get(person_id)
    found = self_enrolment.of(person)
    checking = found and found.present_state == SelfEnrolment.State.CHECKING
    return ProgressOut(
        state=found.present_state if found else None,
        expires=found.expires if found else None,
        occasions=looks.occasions_so_far(person),
        enrolment_id=found.session_id if found and checking else None,
        learned=learning.times(person),
    )


@router.delete("/people/{uuid:person_id}/invitation", response=ProgressOut)
def stop_invitation(request: Request, person_id: UUID) -> ProgressOut:
    invitations.stop(request.auth, person_id)
    return get_progress(request, person_id)


@router.post("/people/{uuid:person_id}/enrolment-code", response={201: CodeOut})
def give_code(request: Request, person_id: UUID) -> Any:
    """Whoever types it at one of that person's doors is scanned, and enrolled as them."""
    code, expires = self_enrolment.give_code(request.auth, person_id)
    return Status(201, CodeOut(code=code, expires=expires))


@router.delete("/people/{uuid:person_id}/learned-looks", response=ProgressOut)
def drop_learned_looks(request: Request, person_id: UUID) -> ProgressOut:
    return get_progress(request, learning.drop(request.auth, person_id).pk)
