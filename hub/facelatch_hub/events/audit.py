"""Reading the audit trail."""

import json
import re
from collections.abc import Iterable, Iterator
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

MOST_RENAMES = 200
SEES_CARDS = Role.OPERATOR  # a card's number is enough to copy it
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

    def entries(self, with_cards: bool) -> QuerySet[AuditEntry]:
        wanted: dict[str, Any] = {
            "actor": self.actor and storable(self.actor),
            "action": self.action and storable(self.action),
            "door": self.door and doors.get(self.door),
            "person": self.person,
            "time__gte": self.since,
            "time__lt": self.until,
        }
        found = AuditEntry.objects.filter(**{key: value for key, value in wanted.items() if value})
        words = storable(self.text or "", 200).split()
        renames = list(_renames()) if words else []
        for word in words:
            found = found.filter(_mentioning(word, with_cards) | _by_earlier_names(word, renames))
        return found


def _renames() -> Iterator[tuple[int, str, str]]:
    """Of groups and areas, newest first: the entry's id, the old name and the new."""
    changed = AuditEntry.objects.filter(action__in=["group_changed", "area_changed"])
    for entry in changed.filter(changes__has_key="name").order_by("-pk")[:MOST_RENAMES]:
        old, new = entry.changes["name"]
        yield entry.pk, old, new


def _by_earlier_names(word: str, renames: list[tuple[int, str, str]]) -> Q:
    found, names = Q(), set[str]()
    for entry_id, old, new in renames:
        if word.casefold() in new.casefold() or new in names:
            names.add(old)
            listed = (
                Q(changes__icontains=json.dumps(old, ensure_ascii=each)) for each in (False, True)
            )
            found |= Q(pk__lt=entry_id) & Q(Q(detail=old), *listed, _connector=Q.OR)
    return found


def _mentioning(word: str, with_cards: bool) -> Q:
    escaped = json.dumps(word)[1:-1]  # as SQLite keeps JSON
    in_changes = Q(changes__icontains=word) | Q(changes__icontains=escaped)
    if not with_cards and any(map(str.isdigit, word)):  # a search would tell them digit by digit
        in_changes &= ~Q(changes__icontains="card") & ~Q(changes__has_key="note")
    return (
        Q(actor__icontains=word)
        | Q(action__icontains=word)
        | Q(detail__icontains=word)
        | in_changes
        | Q(door__name__icontains=word)
        | Q(person__name_key__contains=name_key(word))
        | Q(person__employee_key=employee_key(word))
    )


def page(
    actor: Actor, chosen: Filter, before: int | None = None, limit: int = 50
) -> list[AuditEntry]:
    """Newest first. For the next page, pass the last entry's id as `before`."""
    actor.require(Role.AUDITOR)
    found = chosen.entries(actor.may(SEES_CARDS)).select_related("door", "person").order_by("-pk")
    return shown_to(actor, (found if before is None else found.filter(pk__lt=before))[:limit])


def shown_to(actor: Actor, found: Iterable[AuditEntry]) -> list[AuditEntry]:
    entries = list(found)
    for entry in () if actor.may(SEES_CARDS) else entries:
        entry.changes = {
            key: _masked(pair) if "card" in key or key == "note" else pair  # it may name one
            for key, pair in entry.changes.items()
        }
    return entries


def _masked(cards: Any) -> Any:
    """Two digits are left of a long number, to tell one card from another."""
    if isinstance(cards, str):
        return re.sub(r"\b\d[\d:]*", lambda card: f"…{card[0][-2:] * (len(card[0]) > 5)}", cards)
    if isinstance(cards, dict):
        return {key: _masked(each) for key, each in cards.items()}
    return list(map(_masked, cards)) if isinstance(cards, list) else cards


def described(entry: AuditEntry) -> str:
    first, detail = entry.action.endswith("_added"), entry.detail
    if entry.action == "hold_open":
        detail = "ended" if detail == "for 0 s" else formatting.with_durations(detail)
    no_hours = formatting.OWN_HOURS if entry.person_id else "at any time"
    if entry.action.endswith("_removed"):
        no_hours = "none"
    return ": ".join(filter(None, [detail, formatting.changes(entry.changes, first, no_hours)]))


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
