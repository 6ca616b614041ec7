"""Groups."""

from typing import Any

from ninja import Router, Status

from facelatch_hub.access import groups
from facelatch_hub.access.groups import GroupDetails
from facelatch_hub.api.auth import Request
from facelatch_hub.api.parameters import changes_to, given
from facelatch_hub.models import Group

router = Router(tags=["people"])

GroupChanges = changes_to(GroupDetails)


@router.get("/groups", response=list[GroupDetails])
def list_groups(request: Request) -> list[GroupDetails]:
    return [GroupDetails.of(g) for g in Group.objects.prefetch_related("doors").order_by("name")]


@router.post("/groups", response={201: GroupDetails})
def add_group(request: Request, body: GroupDetails) -> Any:
    return Status(201, GroupDetails.of(groups.add(request.auth, body.model_dump())))


@router.patch("/groups/{path:name}", response=GroupDetails)
def change_group(request: Request, name: str, body: GroupChanges) -> GroupDetails:  # type: ignore[valid-type]
    return GroupDetails.of(groups.change(request.auth, name, given(body)))


@router.delete("/groups/{path:name}", response={204: None})
def remove_group(request: Request, name: str) -> Any:
    groups.remove(request.auth, name)
    return Status(204, None)
