"""Reports that are mailed each day, week or month."""

import logging
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import Field

from facelatch.door.settings import Settings
from facelatch_hub.alerts import transports
from facelatch_hub.common import times
from facelatch_hub.common.authorisation import SYSTEM, Actor, changing, differences
from facelatch_hub.common.validation import Name, checked, storable
from facelatch_hub.config import EmailAddress
from facelatch_hub.errors import HubError, Invalid, NotFound
from facelatch_hub.models import ReportSchedule, Role
from facelatch_hub.reports import catalogue, formats
from facelatch_hub.reports.catalogue import Filters

log = logging.getLogger(__name__)

SENT_AT = timedelta(hours=6)  # after the period's end, so that a door's late events are in
RETRY_AFTER = timedelta(minutes=15)
_FILTERS = {"door", "person", "area"}


class Schedule(Settings):
    name: Annotated[Name, Field(max_length=64)]
    report: Literal["passages", "attendance", "inside", "access"]
    every: Literal["day", "week", "month"]
    to: tuple[EmailAddress, ...] = Field(min_length=1, max_length=50)
    door: str | None = None
    person: str | None = None
    area: str | None = None

    @classmethod
    def of(cls, kept: ReportSchedule) -> "Schedule":
        named = {"name": kept.name, "report": kept.report, "every": kept.every}
        return cls.model_validate(named | {"to": kept.recipients} | kept.filters)


def add(actor: Actor, values: Mapping[str, Any]) -> ReportSchedule:
    """`values` are keys of `Schedule`."""
    with changing(actor, Role.ADMINISTRATOR):
        wanted = checked(Schedule, values)
        transports.require_email()
        if ReportSchedule.objects.filter(name=wanted.name).exists():
            raise Invalid(f"there is already a schedule called {wanted.name}", "name")
        filters = wanted.model_dump(include=_FILTERS, exclude_none=True)
        if person := catalogue.scope_of(wanted.report, checked(Filters, filters)).person:
            filters["person"] = str(person.id)  # a name may change, or come to mean another
        first = _start_after(timezone.localdate(), wanted.every)
        kept = ReportSchedule.objects.create(
            name=wanted.name,
            report=wanted.report,
            filters=filters,
            every=wanted.every,
            recipients=list(wanted.to),
            next_day=first,
            due=_morning(first),
        )
        actor.record("schedule_added", changes=differences({}, _state(kept)))
    return kept


def remove(actor: Actor, name: str) -> None:
    with changing(actor, Role.ADMINISTRATOR):
        if not (kept := ReportSchedule.objects.filter(name=storable(name)).first()):
            raise NotFound(f"there is no schedule called {name}")
        actor.record("schedule_removed", changes=differences(_state(kept), {}))
        kept.delete()


def send_due() -> None:
    """Periods that passed while the hub was off go in one mail."""
    now = timezone.now()
    for kept in ReportSchedule.objects.all():
        this = ReportSchedule.objects.filter(pk=kept.pk)
        if kept.next_day > (upcoming := _start_after(timezone.localdate(now), kept.every)):
            this.update(next_day=upcoming, due=_morning(upcoming))  # the clock had leapt ahead
        # Postponing it is also the claim that keeps other workers off it.
        elif kept.due <= now and this.filter(due=kept.due).update(due=now + RETRY_AFTER):
            end = _start_of(timezone.localdate(now), kept.every)
            try:
                _send(kept, _start_of(kept.next_day - timedelta(1), kept.every), end)
            except (HubError, *transports.FAILURES) as error:
                log.warning("the report %s was not mailed: %s", kept.name, error)
                this.update(failure=storable(str(error)))
            else:
                this.update(next_day=upcoming, due=_morning(upcoming), failure="")


def _send(kept: ReportSchedule, first: date, end: date) -> None:
    dated = "since" in catalogue.kind_of(kept.report).takes
    period = {"since": str(first), "until": str(end - timedelta(1))} if dated else {}
    report = catalogue.make(SYSTEM, kept.report, Filters(**kept.filters, **period))
    lines = [report.title, report.covers, f"Rows: {len(report.rows):,}", *report.notes]
    files = {
        formats.file_name(report, "csv"): "".join(formats.as_csv(report)),
        formats.file_name(report, "html"): formats.as_page(report),
    }
    text = "\n".join(filter(None, [*lines, formats.stamp(report)]))
    transports.mail(kept.recipients, f"Facelatch: {kept.name}", text, files)
    SYSTEM.record("report_mailed", f"{kept.name} to {', '.join(kept.recipients)}")


def _state(kept: ReportSchedule) -> dict[str, Any]:
    return Schedule.of(kept).model_dump(mode="json")


def _start_of(day: date, every: str) -> date:
    """Of the period that holds this day. A week starts on Monday."""
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[every])


def _start_after(day: date, every: str) -> date:
    longest = timedelta({"day": 1, "week": 7, "month": 31}[every])
    return _start_of(_start_of(day, every) + longest, every)


def _morning(day: date) -> datetime:
    return times.midnight(day) + SENT_AT
