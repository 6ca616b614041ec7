"""Areas, who is inside, and who is ringing."""

from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Router, Status
from pydantic import BaseModel, Field, model_validator

from facelatch.door.passback import PassbackMode
from facelatch.door.settings import Settings
from facelatch_hub.api.auth import Request
from facelatch_hub.doors import areas, doorbell, doors
from facelatch_hub.doors.areas import AreaDetails
from facelatch_hub.events import passage
from facelatch_hub.events.passage import Muster
from facelatch_hub.models import Area

router = Router(tags=["passage"])


class AreaChanges(Settings):
    name: str | None = None
    anti_passback: PassbackMode | None = None
    reset_s: float | None = None


class DoorAreas(Settings):
    outer: str | None = Field(None, description="Before the camera. Null is off site")
    inner: str | None = Field(description="Behind it. With null, the door moves nobody")


class Chosen(Settings):
    """One of the three."""

    person: UUID | None = None
    area: str | None = None
    everyone: bool = False

    @model_validator(mode="after")
    def _just_one(self) -> "Chosen":
        if bool(self.person) + bool(self.area) + self.everyone != 1:
            raise ValueError("give one of person, area and everyone")
        return self


class Counted(BaseModel):
    count: int = Field(description="How many of them were inside")


class RingOut(BaseModel):
    id: int
    door: str
    time: datetime


@router.get("/areas", response=list[AreaDetails])
def list_areas(request: Request) -> list[AreaDetails]:
    return [AreaDetails.of(area) for area in Area.objects.order_by("name")]


@router.post("/areas", response={201: AreaDetails})
def add_area(request: Request, body: AreaDetails) -> Any:
    return Status(201, AreaDetails.of(areas.add(request.auth, body.model_dump())))


@router.patch("/areas/{path:name}", response=AreaDetails)
def change_area(request: Request, name: str, body: AreaChanges) -> AreaDetails:
    return AreaDetails.of(areas.change(request.auth, name, body.model_dump(exclude_none=True)))


@router.delete("/areas/{path:name}", response={204: None})
def remove_area(request: Request, name: str) -> Any:
    areas.remove(request.auth, name)
    return Status(204, None)


@router.get("/doors/{name}/areas", response=DoorAreas)
def get_door_areas(request: Request, name: str) -> DoorAreas:
    outer, inner = areas.sides_of(doors.get(name))
    return DoorAreas(outer=outer, inner=inner)


@router.put("/doors/{name}/areas", response=DoorAreas)
def set_door_areas(request: Request, name: str, body: DoorAreas) -> DoorAreas:
    areas.connect(request.auth, name, body.outer, body.inner)
    return get_door_areas(request, name)


@router.get("/muster", response=Muster)
def get_muster(request: Request, area: str = "") -> Muster:
    return passage.muster(area)


@router.post("/muster/forgive", response=Counted)
def forgive(request: Request, body: Chosen) -> Counted:
    """Anti-passback lets them in again. They stay on the list."""
    return Counted(count=passage.forgive(request.auth, body.person, body.area))


@router.post("/muster/sign-out", response=Counted)
def sign_out(request: Request, body: Chosen) -> Counted:
    return Counted(count=passage.sign_out(request.auth, body.person, body.area))


@router.get("/rings", response=list[RingOut])
def list_rings(request: Request) -> list[RingOut]:
    """The doors at which someone is ringing now. Answer one with the command `unlock`."""
    return [RingOut(id=e.pk, door=e.door.name, time=e.received) for e in doorbell.ringing()]
