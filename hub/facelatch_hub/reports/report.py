"""What a report is asked with, and what it holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from django.utils import timezone

from facelatch_hub.errors import Invalid
from facelatch_hub.models import Door, Person

MAX_ROWS = 100_000
ERASED = "Someone since erased"

Rows = list[list[str]]


@dataclass(frozen=True)
class Scope:
    door: Door | None = None
    person: Person | None = None
    area: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    at: datetime | None = None
    latest: int | None = None  # on a screen, a log may stop after this many rows


@dataclass(frozen=True)
class Table:
    """`notes` say what a reader must know to trust the rows."""

    columns: list[str]
    rows: Rows
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    name: str
    title: str
    covers: str
    columns: list[str]
    rows: Rows
    notes: list[str]
    made: datetime = field(default_factory=timezone.now)


def limited(rows: Iterable[list[str]]) -> Rows:
    if len(taken := list(islice(rows, MAX_ROWS + 1))) > MAX_ROWS:
        raise too_large(f"has over {MAX_ROWS:,} rows")
    return taken


def too_large(how: str) -> Invalid:
    return Invalid(f"the report {how}: choose a door, a person or fewer days")


def who(person: Person | None) -> list[str]:
    """A name and an employee number."""
    return [person.name, person.employee_number or ""] if person else [ERASED, ""]
