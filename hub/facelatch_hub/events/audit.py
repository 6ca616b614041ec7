"""Reading the audit trail."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from facelatch_hub.common import exporting, formatting, times
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.common.validation import storable
from facelatch_hub.doors import doors
from facelatch_hub.models import AuditEntry, Role
from facelatch_hub.people.person_details import employee_key, name_key

HEADINGS = ("Time", "Who", "Did", "Person", "Employee number", "Door", "Detail")


@dataclass(frozen=True)
class Filter:
    text: str | None = None  # anywhere in the entry, or in the name of its person
    actor: str | None = None
    action: str | None = None
    door: str | None = None
    person: UUID | None = None
    since: datetime | None = None
    until: datetime | None = None

    def entries(self) -> QuerySet[AuditEntry]:
        wanted: dict[str, Any] = {
            "actor": self.actor and storable(self.actor),
            "action": self.action and storable(self.action),
            "door": self.door and doors.get(self.door),
            "person": self.person,
            "time__gte": self.since,
            "time__lt": self.until,
        }
        found = AuditEntry.objects.filter(**{key: value for key, value in wanted.items() if value})
        for word in storable(self.text or "", 200).split():
            found = found.filter(_mentioning(word))
        return found


def _mentioning(word: str) -> Q:
    escaped = json.dumps(word)[1:-1]  # as SQLite keeps JSON
    return (
        Q(actor__icontains=word)
        | Q(action__icontains=word)
        | Q(detail__icontains=word)
        | Q(changes__icontains=word)
        | Q(changes__icontains=escaped)
        | Q(door__name__icontains=word)
        | Q(person__name_key__contains=name_key(word))
        | Q(person__employee_key=employee_key(word))
    )


def page(
    actor: Actor, chosen: Filter, before: int | None = None, limit: int = 50
) -> list[AuditEntry]:
    """Newest first. For the next page, pass the last entry's id as `before`."""
    actor.require(Role.AUDITOR)
    found = chosen.entries().select_related("door", "person").order_by("-pk")
    return list((found if before is None else found.filter(pk__lt=before))[:limit])


def described(entry: AuditEntry) -> str:
    first, detail = entry.action.endswith("_added"), entry.detail
    if entry.action == "hold_open":
        detail = "ended" if detail == "for 0 s" else formatting.with_durations(detail)
    return ": ".join(filter(None, [detail, formatting.changes(entry.changes, new_only=first)]))


def as_row(entry: AuditEntry) -> list[str]:
    """Under `HEADINGS`."""
    person = entry.person
    name = person.name if person else str(entry.person_id or "")
    number = person.employee_number if person else None
    who = [times.local(entry.time), entry.actor, entry.action]
    return [*who, name, number or "", str(entry.door or ""), described(entry)]


def as_csv(actor: Actor, chosen: Filter) -> Iterator[str]:
    """Any refusal comes before the first line."""
    first = page(actor, chosen, limit=500)
    actor.record("audit_exported")

    def everything(entries: list[AuditEntry]) -> Iterator[AuditEntry]:
        while entries:
            yield from entries
            entries = page(actor, chosen, entries[-1].pk, 500)

    return exporting.as_csv(HEADINGS, map(as_row, everything(first)))
