"""Reports, and their schedules."""

from datetime import datetime
from typing import Annotated, Any, Literal

from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from facelatch_hub.api.auth import Request
from facelatch_hub.models import ReportSchedule, Role
from facelatch_hub.reports import catalogue, formats, schedules
from facelatch_hub.reports.catalogue import Filters
from facelatch_hub.reports.schedules import Schedule

router = Router(tags=["reports"])

_TEXT = {"schema": {"type": "string"}}
_FORMS = {"responses": {200: {"content": {"text/csv": _TEXT, "text/html": _TEXT}}}}


class ReportOut(BaseModel):
    name: str
    title: str
    covers: str
    columns: list[str]
    rows: list[list[str]] = Field(description="Times are the site's")
    notes: list[str] = Field(description="What a reader must know to trust the rows")
    made: datetime


class ScheduleOut(Schedule):
    to: tuple[str, ...]  # as they were stored
    due: datetime
    failure: str

    @classmethod
    def of(cls, kept: ReportSchedule) -> "ScheduleOut":
        return cls(**Schedule.of(kept).model_dump(), due=kept.due, failure=kept.failure)


@router.get("/reports/{name}", response=ReportOut, openapi_extra=_FORMS)
def make_report(
    request: Request,
    name: catalogue.Name,
    query: Annotated[Filters, Query()],
    format: Literal["json", "csv", "html"] = "json",
) -> Any:
    report = catalogue.make(request.auth, name, query)
    return vars(report) if format == "json" else formats.exported(request.auth, report, format)


@router.get("/schedules", response=list[ScheduleOut])
def list_schedules(request: Request) -> list[ScheduleOut]:
    request.auth.require(Role.ADMINISTRATOR)
    return [ScheduleOut.of(each) for each in ReportSchedule.objects.order_by("name")]


@router.post("/schedules", response={201: ScheduleOut})
def add_schedule(request: Request, body: Schedule) -> Any:
    return Status(201, ScheduleOut.of(schedules.add(request.auth, body.model_dump())))


@router.put("/schedules/{path:name}", response=ScheduleOut)
def replace_schedule(request: Request, name: str, body: Schedule) -> ScheduleOut:
    """The next mail stays due when it was, unless `every` changes."""
    return ScheduleOut.of(schedules.change(request.auth, name, body.model_dump()))


@router.delete("/schedules/{path:name}", response={204: None})
def remove_schedule(request: Request, name: str) -> Any:
    schedules.remove(request.auth, name)
    return Status(204, None)
