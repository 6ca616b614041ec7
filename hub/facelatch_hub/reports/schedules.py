"""Reports that are mailed each day, week or month."""

import logging
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import Field

from facelatch.door.settings import Settings
from facelatch_hub.alerts import transports
from facelatch_hub.common import formatting, restrictions, times
from facelatch_hub.common.authorisation import SYSTEM, Actor, changing, differences
from facelatch_hub.common.validation import Name, checked, storable
from facelatch_hub.config import EmailAddress
from facelatch_hub.doors import areas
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
    report: Literal["passages", "attendance", "inside", "access", "refused", "light"]
    every: Literal["day", "week", "month"]
    to: tuple[EmailAddress, ...] = Field(min_length=1, max_length=50)
    door: str | None = None
    person: str | None = None
    area: str | None = None

    @classmethod
    def of(cls, kept: ReportSchedule) -> "Schedule":
        named: dict[str, Any] = {"name": kept.name, "report": kept.report, "every": kept.every}
        return cls.model_construct(**named, to=tuple(kept.recipients), **_filters(kept))


def add(actor: Actor, values: Mapping[str, Any]) -> ReportSchedule:
    """`values` are keys of `Schedule`."""
    with changing(actor, Role.ADMINISTRATOR):
        kept = _save(ReportSchedule(), values)
        actor.record("schedule_added", changes=differences({}, _state(kept)))
    return kept


def change(actor: Actor, name: str, values: Mapping[str, Any]) -> ReportSchedule:
    """Keys that `values` lacks stay as they are."""
    with changing(actor, Role.ADMINISTRATOR):
        before = _state(kept := _get(name))
        if changes := differences(before, _state(_save(kept, before | dict(values)))):
            actor.record("schedule_changed", kept.name, changes=changes)
    return kept


def _save(kept: ReportSchedule, values: Mapping[str, Any]) -> ReportSchedule:
    wanted = checked(Schedule, values)
    transports.require_email()
    if ReportSchedule.objects.filter(name=wanted.name).exclude(pk=kept.pk).exists():
        raise Invalid(f"there is already a schedule called {wanted.name}", "name")
    filters = wanted.model_dump(include=_FILTERS, exclude_none=True)
    scope = catalogue.scope_of(wanted.report, checked(Filters, filters))
    kept.filters = {"door": wanted.door} if wanted.door else {}
    kept.area, kept.person = areas.get(scope.area) if scope.area else None, scope.person
    if kept.every != wanted.every:
        kept.next_day, kept.owed = _start_after(timezone.localdate(), wanted.every), []
        kept.due = _morning(kept.next_day)
    kept.name, kept.report, kept.every = wanted.name, wanted.report, wanted.every
    before, kept.recipients, kept.failure = kept.recipients or (), list(wanted.to), ""
    kept.save()
    restrictions.note_mail(f"schedule {kept.pk}", before, kept.recipients)
    return kept


def _get(name: str) -> ReportSchedule:
    if kept := ReportSchedule.objects.filter(name=storable(name)).first():
        return kept
    raise NotFound(f"there is no schedule called {name}")


def _filters(kept: ReportSchedule) -> dict[str, Any]:
    linked = {"area": kept.area and kept.area.name, "person": kept.person and str(kept.person.pk)}
    return {**kept.filters, **{key: value for key, value in linked.items() if value}}


def covers(kept: ReportSchedule) -> str:
    person = kept.person and formatting.person(kept.person)
    named = _filters(kept) | ({"person": person} if person else {})
    return ", ".join(f"{key} {value}" for key, value in named.items()) or "the whole site"


def remove(actor: Actor, name: str) -> None:
    with changing(actor, Role.ADMINISTRATOR):
        kept = _get(name)
        actor.record("schedule_removed", changes=differences(_state(kept), {}))
        restrictions.note_mail(f"schedule {kept.pk}", kept.recipients, ())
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
            try:
                this.update(**_mail_period(kept, now))
            except (HubError, *transports.FAILURES) as error:
                log.warning("the report %s was not mailed: %s", kept.name, error)
                this.update(failure=storable(transports.cause(error)))


def _mail_period(kept: ReportSchedule, now: datetime) -> dict[str, Any]:
    """Returns what to store. An address that fails is tried alone, until the next period's mail."""
    start, today = _start_of(kept.next_day - timedelta(1), kept.every), timezone.localdate(now)
    if kept.owed and now < _morning(kept.next_day):
        to, following = [each for each in kept.recipients if each in kept.owed], kept.next_day
        failed = _send(kept, to, _start_of(start - timedelta(1), kept.every), start) if to else {}
    else:
        following = _start_after(today, kept.every)
        failed = _send(kept, kept.recipients, start, _start_of(today, kept.every))
    return {
        "next_day": following,
        "due": min(now + RETRY_AFTER, _morning(following)) if failed else _morning(following),
        "owed": list(failed),
        "failure": storable("; ".join(f"{to} got no mail: {why}" for to, why in failed.items())),
    }


def _send(kept: ReportSchedule, to: list[str], first: date, end: date) -> dict[str, str]:
    dated = "since" in catalogue.kind_of(kept.report).takes
    period = {"since": str(first), "until": str(end - timedelta(1))} if dated else {}
    report = catalogue.make(SYSTEM, kept.report, Filters(**_filters(kept), **period))
    lines = [report.title, report.covers, f"Rows: {len(report.rows):,}", *report.notes]
    files = {
        formats.file_name(report, "csv"): "".join(formats.as_csv(report)),
        formats.file_name(report, "html"): formats.as_page(report),
    }
    text = "\n".join(filter(None, [*lines, formats.dateline(report)]))
    failed = transports.mail(to, f"Facelatch: {kept.name}", text, files)
    if reached := [address for address in to if address not in failed]:
        SYSTEM.record("report_mailed", f"{kept.name} to {', '.join(reached)}")
    return failed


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
