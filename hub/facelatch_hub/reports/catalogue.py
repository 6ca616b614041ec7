"""Every report, what it can be asked with, and who may ask."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from django.utils import timezone
from pydantic import Field

from facelatch.door.settings import Settings
from facelatch_hub.common import formatting, times
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.doors import doors
from facelatch_hub.errors import Invalid, NotFound
from facelatch_hub.models import Role
from facelatch_hub.people import people
from facelatch_hub.reports import movements, personal_data, recognition, rights
from facelatch_hub.reports.report import Report, Scope, Table

Name = Literal["passages", "attendance", "inside", "access", "why", "person", "refused", "light"]

USUAL_DAYS = 7


class Filters(Settings):
    door: str | None = Field(None, min_length=1)
    person: str | None = Field(None, min_length=1, description="A whole name, a number or an id")
    area: str | None = Field(None, min_length=1)
    since: str | None = Field(None, description=f"{times.FORMS}. By default, a week before the end")
    until: str | None = Field(None, description="A date takes in that whole day")
    at: str | None = Field(None, description="By default, now")


@dataclass(frozen=True)
class Kind:
    title: str
    make: Callable[[Scope], Table]
    takes: tuple[str, ...]
    needs: tuple[str, ...] = ()
    role: Role = Role.VIEWER


def _kept(scope: Scope) -> Table:
    assert scope.person
    told = personal_data.in_words(scope.person)
    return Table(["What", "Kept"], [[what, kept] for what, kept in told.items()])


_LOG, _AT_DOORS = ("door", "person", "since", "until"), ("door", "since", "until")
KINDS: dict[str, Kind] = {
    "passages": Kind("Who passed which door", movements.passages, _LOG),
    "attendance": Kind("First in and last out", movements.attendance, _LOG),
    "inside": Kind("Who is inside now", movements.inside, ("area",)),
    "access": Kind("Who may open which door", rights.access, ("door", "person")),
    "why": Kind("Would they be let in?", rights.why, ("person", "door", "at"), ("person", "door")),
    "refused": Kind("Who is hard to recognise", recognition.refused, _AT_DOORS),
    "light": Kind("Where the light is bad", recognition.light, _AT_DOORS),
    "person": Kind("What is kept about a person", _kept, ("person",), ("person",), Role.OPERATOR),
}


def kind_of(name: str) -> Kind:
    if name not in KINDS:
        raise NotFound(f"there is no report {name[:40]}, only {formatting.listed(list(KINDS))}")
    return KINDS[name]


def scope_of(name: str, filters: Filters) -> Scope:
    kind, given = kind_of(name), filters.model_dump(exclude_none=True)
    if unused := [key for key in given if key not in kind.takes]:
        raise Invalid(
            f"the report {name} takes no {unused[0]}, only {formatting.listed(kind.takes)}",
            unused[0],
        )
    if missing := [key for key in kind.needs if key not in given]:
        raise Invalid(f"the report {name} needs a {missing[0]}", missing[0])
    since, until = times.period(filters.since, filters.until)
    if "since" in kind.takes and since is None:
        last_day = (
            timezone.localdate(until - timedelta(seconds=1)) if until else timezone.localdate()
        )
        since = times.midnight(last_day - timedelta(USUAL_DAYS - 1))
    door = doors.get(filters.door) if filters.door else None
    person = people.find(filters.person) if filters.person else None
    return Scope(door, person, filters.area, since, until, times.moment(filters.at, "at"))


def make(actor: Actor, name: str, filters: Filters, latest: int | None = None) -> Report:
    kind = kind_of(name)
    actor.require(kind.role)
    scope = replace(scope_of(name, filters), latest=latest)
    table = kind.make(scope)
    if name == "person" and scope.person:
        actor.record("person_exported", "in words", person=scope.person.id)
    return Report(name, kind.title, _covers(scope), table.columns, table.rows, table.notes)


def _covers(scope: Scope) -> str:
    parts = [
        scope.person and formatting.person(scope.person),
        scope.door and f"door {scope.door.name}",
        scope.area and f"area {scope.area}",
        scope.since and f"from {_day_or_time(scope.since)}",
        scope.until and f"until {_day_or_time(scope.until, end=True)}",
        scope.at and f"at {times.local(scope.at)}",
    ]
    return ", ".join(str(part) for part in parts if part)


def _day_or_time(when: datetime, end: bool = False) -> str:
    day = timezone.localdate(when)
    return str(day - timedelta(end)) if when == times.midnight(day) else times.local(when)
