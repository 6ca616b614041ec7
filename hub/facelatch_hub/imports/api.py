"""Importing a staff list."""

from typing import Annotated, Any
from uuid import UUID

from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field

from facelatch_hub.api.auth import Request
from facelatch_hub.imports import importing
from facelatch_hub.imports.import_plan import Outcome
from facelatch_hub.stafflist.dates import DateOrder

router = Router(tags=["people"])

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_FILE = {
    "required": True,
    "content": {
        "text/csv": {"schema": {"type": "string"}},
        _XLSX: {"schema": {"type": "string", "format": "binary"}},
    },
}


class ImportQuery(BaseModel):
    apply: bool = False
    previewed: str | None = Field(None, description="The preview's `digest`: apply only that")
    list_name: str | None = Field(None, alias="list", description="Its name. By default, Staff")
    dates: DateOrder | None = None
    encoding: str | None = Field(None, max_length=40)
    sheet: str | None = None
    map: list[str] = Field([], description="COLUMN=MEANING")
    value: list[str] = Field([], description="COLUMN:VALUE=ANSWER")
    ignore: list[str] = Field([], description="COLUMN")
    mark: list[str] = Field([], description="TEXT=ANSWER")
    disable_leavers: bool = False
    skip_errors: bool = False
    add_erased: bool = False


class RowOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    line: int
    employee_number: str
    name: str
    outcome: Outcome
    changes: list[str]
    differences: dict[str, list[Any]] = Field(description="Each key's old and new value")
    cautions: list[str] = Field(description="Why someone should read it before agreeing")
    error: str | None
    skipped: str = Field(description="Why, if it is")


class ImportOut(BaseModel):
    applied: bool
    digest: str
    list_name: str
    rows: list[RowOut]
    repeats: list[RowOut] = Field(description="Rows that another row speaks for")
    leavers: list[UUID]
    columns: dict[str, str] = Field(description="Each heading's meaning")
    ignored_columns: list[str]


@router.post("/people/import", response=ImportOut, openapi_extra={"requestBody": _FILE})
def import_people(request: Request, query: Annotated[ImportQuery, Query()]) -> ImportOut:
    """Without `apply`, a preview."""
    choices = importing.choices_from(query.map, query.ignore, query.value)
    marks = importing.answers_from(query.mark)
    options = importing.Options(
        query.dates, query.encoding, query.sheet, choices, query.add_erased, marks, query.list_name
    )
    if query.apply:
        how = query.model_dump(include={"previewed", "disable_leavers", "skip_errors"})
        plan = importing.apply(request.auth, request.body, options, **how)
    else:
        plan = importing.preview(request.auth, request.body, options)
    return ImportOut(
        applied=query.apply,
        digest=plan.digest,
        list_name=plan.roll.name,
        rows=[RowOut.model_validate(line) for line in plan.lines],
        repeats=[RowOut.model_validate(line) for line in plan.repeats],
        leavers=[person.id for person in plan.leavers],
        columns={column.heading: str(column.meaning) for column in plan.columns},
        ignored_columns=plan.ignored_columns,
    )
