"""Events, alerts and the audit trail."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from ninja import Query, Router
from pydantic import AwareDatetime, BaseModel, Field

from facelatch_hub.api.auth import Request
from facelatch_hub.api.people import Limit
from facelatch_hub.models import AuditEntry, Event, Role
from facelatch_hub.services import events, fleet

router = Router(tags=["events"])

Before = Annotated[int | None, Query(ge=0, le=2**62, description="The last id of the page before")]


class EventOut(BaseModel):
    id: int
    time: datetime
    door: str
    result: Event.Result
    what: str = Field(description="A decision's outcome, or an event's name")
    person: str | None = Field(description="Null once they are erased")
    person_id: UUID | None
    reason: str
    method: str
    score: float | None


class AlertOut(BaseModel):
    id: int
    door: str | None
    kind: str
    detail: str
    raised: datetime


class AuditOut(BaseModel):
    id: int
    time: datetime
    actor: str
    action: str
    detail: str
    door: str | None
    person_id: UUID | None


@router.get("/events", response=list[EventOut])
def list_events(
    request: Request,
    door: str | None = None,
    person: UUID | None = None,
    result: Event.Result | None = None,
    what: str | None = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    before: Before = None,
    limit: Limit = 100,
) -> list[EventOut]:
    """Newest first."""
    found = events.page(events.Filter(door, person, result, what, since, until), before, limit)
    return [EventOut(id=event.pk, **events.as_row(event)) for event in found]


@router.get("/alerts", response=list[AlertOut])
def list_alerts(request: Request) -> list[AlertOut]:
    """Those in force."""
    return [
        AlertOut.model_validate(vars(alert) | {"door": alert.door and alert.door.name})
        for alert in fleet.open_alerts()
    ]


@router.get("/audit", response=list[AuditOut])
def list_audit_trail(request: Request, before: Before = None, limit: Limit = 100) -> list[AuditOut]:
    """Newest first. For administrators."""
    request.auth.require(Role.ADMINISTRATOR)
    trail = AuditEntry.objects.select_related("door").order_by("-pk")
    return [
        AuditOut.model_validate(vars(entry) | {"door": entry.door and entry.door.name})
        for entry in (trail if before is None else trail.filter(pk__lt=before))[:limit]
    ]
