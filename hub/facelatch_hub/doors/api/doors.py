"""Doors, lockdown and settings."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Router, Status
from pydantic import BaseModel, Field, model_validator

from facelatch.door.settings import Settings
from facelatch.messages import status
from facelatch.messages.upkeep import Invitation
from facelatch_hub.access import lockdown, policy
from facelatch_hub.api.auth import Request
from facelatch_hub.doors import doors, fleet

router = Router(tags=["doors"])


class DoorOut(BaseModel):
    name: str
    description: str
    connection: fleet.Connection
    sync: fleet.Sync
    last_seen: datetime | None
    lockdown: bool = Field(description="As the hub wants it; `status.mode` is as it is")
    settings: dict[str, Any] = Field(description="Those set for this door alone")
    allows: list[str]
    unconfirmed_removals: int
    alerts: list[str]
    lacks: str | None = Field(description="Why it recognises less well than it could")
    key_protection: str | None = Field(description="What its keys are bound to, and safe from")
    status: status.Status | None

    @classmethod
    def of(cls, view: fleet.DoorView) -> "DoorOut":
        door, report = view.door, view.report
        return cls(
            name=door.name,
            description=door.description,
            connection=view.connection,
            sync=view.sync,
            last_seen=door.board.last_seen if door.board else None,
            lockdown=door.lockdown,
            settings=door.settings,
            allows=list(report.allows) if report else [],
            unconfirmed_removals=view.unconfirmed_removals,
            alerts=[alert.kind for alert in view.alerts],
            lacks=view.lacks,
            key_protection=view.key_protection,
            status=report.status if report else None,
        )


class BoardIn(Settings):
    login: doors.Login | None = None


class DoorIn(BoardIn):
    name: str
    description: str = ""


class LockdownIn(Settings):
    active: bool
    doors: list[str] | None = Field(None, max_length=2000)
    group: str | None = None
    all_doors: bool = False

    @model_validator(mode="after")
    def _names_its_doors_once(self) -> "LockdownIn":
        if (self.doors is not None) + (self.group is not None) + self.all_doors != 1:
            raise ValueError("give one of doors, group and all_doors")
        return self


@router.get("/doors", response=list[DoorOut])
def list_doors(request: Request) -> list[DoorOut]:
    """Trouble first."""
    return [DoorOut.of(view) for view in fleet.overview()]


@router.post("/doors", response={201: Invitation})
def add_door(request: Request, body: DoorIn) -> HttpResponse:
    """Save the answer as a file for `facelatch join`. It is not kept."""
    return _as_file(doors.add(request.auth, body.name, body.description, body.login))


@router.get("/doors/{name}", response=DoorOut)
def get_door(request: Request, name: str) -> DoorOut:
    return DoorOut.of(fleet.overview(doors.get(name).name)[0])


@router.delete("/doors/{name}", response={204: None})
def revoke_door(request: Request, name: str) -> Any:
    doors.revoke(request.auth, name)
    return Status(204, None)


@router.post("/doors/{name}/board", response={201: Invitation})
def replace_board(request: Request, name: str, body: BoardIn) -> HttpResponse:
    return _as_file(doors.replace(request.auth, name, body.login))


@router.patch("/doors/{name}/settings", response=DoorOut)
def change_settings(request: Request, name: str, body: policy.DoorSettings) -> DoorOut:
    policy.change_settings(request.auth, [name], body.model_dump(exclude_unset=True))
    return get_door(request, name)


@router.put("/lockdown", response=list[str])
def set_lockdown(request: Request, body: LockdownIn) -> list[str]:
    """Answers with the doors concerned. One that is offline obeys when it returns."""
    names = body.doors if body.group is None else policy.doors_of(body.group)
    return [door.name for door in lockdown.set_lockdown(request.auth, names, body.active)]


def _as_file(invitation: Invitation) -> HttpResponse:
    headers = {"Content-Type": "application/json", "Cache-Control": "no-store"}
    return HttpResponse(invitation.model_dump_json(), status=201, headers=headers)
