"""Events and the audit trail."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpResponseBase, StreamingHttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from facelatch_hub.api.auth import Request
from facelatch_hub.api.parameters import Exact, Limit
from facelatch_hub.common import times
from facelatch_hub.errors import Invalid
from facelatch_hub.events import audit, events
from facelatch_hub.events.events import EventOut
from facelatch_hub.models import Event
from facelatch_hub.people import people

router = Router(tags=["events"])

Before = Annotated[int | None, Query(ge=0, le=2**62, description="The last id of the page before")]
Cursor = Annotated[int | None, Query(ge=0, le=2**62, description="The last id that you have, or 0")]
When = Annotated[str | None, Query(description=f"{times.FORMS}. Without an offset, site time")]
CSV = {
    "responses": {
        200: {"description": "OK", "content": {"text/csv": {"schema": {"type": "string"}}}}
    }
}


class AuditOut(BaseModel):
    id: int
    time: datetime
    actor: str
    action: str
    detail: str
    changes: dict[str, list[Any]] = Field(description="Each key's old and new value")
    door: str | None
    person_id: UUID | None


@router.get("/events", response=list[EventOut])
def list_events(
    request: Request,
    door: str | None = None,
    person: UUID | None = None,
    employee_number: Exact = None,
    result: Event.Result | None = None,
    what: str | None = None,
    search: str | None = None,
    since: When = None,
    until: When = None,
    before: Before = None,
    after: Cursor = None,
    limit: Limit = 100,
) -> list[EventOut]:
    """Newest first; or with `after`, in the order in which they reached the hub."""
    if before is not None and after is not None:
        raise Invalid("give before or after, not both")
    who, (first, last) = _person(person, employee_number), times.period(since, until)
    chosen = events.Filter(door, who, result, what, first, last, search)
    if after is None:
        return list(map(EventOut.of, events.page(chosen, before, limit)))
    return list(map(EventOut.of, events.following(chosen, after, limit)))


class AuditQuery(BaseModel):
    search: str | None = None
    actor: str | None = None
    action: str | None = None
    door: str | None = None
    person: UUID | None = None
    employee_number: str | None = Field(None, min_length=1)
    since: str | None = None
    until: str | None = None

    def chosen(self) -> audit.Filter:
        who, period = (
            _person(self.person, self.employee_number),
            times.period(self.since, self.until),
        )
        return audit.Filter(self.search, self.actor, self.action, self.door, who, *period)


@router.get("/audit", response=list[AuditOut])
def list_audit_trail(
    request: Request,
    query: Annotated[AuditQuery, Query()],
    before: Before = None,
    limit: Limit = 100,
) -> list[AuditOut]:
    """Newest first. For auditors and administrators."""
    return [
        AuditOut.model_validate(vars(entry) | {"door": entry.door and entry.door.name})
        for entry in audit.page(request.auth, query.chosen(), before, limit)
    ]


@router.get("/audit.csv", openapi_extra=CSV)
def export_audit_trail(request: Request, query: Annotated[AuditQuery, Query()]) -> HttpResponseBase:
    lines = audit.as_csv(request.auth, query.chosen())
    return StreamingHttpResponse(lines, content_type="text/csv; charset=utf-8")


def _person(person_id: UUID | None, employee_number: str | None) -> UUID | None:
    if person_id and employee_number:
        raise Invalid("give person or employee_number, not both")
    return people.employee(employee_number).id if employee_number else person_id
