"""Importing people: by employee number, with a preview of every row."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from facelatch_hub.errors import Invalid
from facelatch_hub.models import AuditEntry, Group, Person, Role
from facelatch_hub.services import groups, people, spreadsheet
from facelatch_hub.services.acting import Actor, changing
from facelatch_hub.services.checking import checked, storable
from facelatch_hub.services.people import Details, employee_key
from facelatch_hub.services.placing import batches, place
from facelatch_hub.services.spreadsheet import DateOrder

Outcome = Literal["add", "update", "unchanged", "error"]


@dataclass
class Line:
    """What importing does with one row of the file."""

    line: int
    employee_number: str
    name: str
    changes: list[str] = field(default_factory=list)
    error: str | None = None
    details: Details | None = None
    person: Person | None = None

    @property
    def outcome(self) -> Outcome:
        if self.error:
            return "error"
        if self.person is None:
            return "add"
        return "update" if self.changes else "unchanged"


@dataclass(frozen=True)
class Plan:
    lines: list[Line]
    leavers: list[Person]  # enabled, with an employee number that the file lacks
    ignored_columns: list[str]

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(line.outcome for line in self.lines)


def preview(actor: Actor, data: bytes, dates: DateOrder | None = None) -> Plan:
    """Changes nothing."""
    actor.require(Role.OPERATOR)
    return _plan(spreadsheet.read(data, dates))


def apply(
    actor: Actor,
    data: bytes,
    dates: DateOrder | None = None,
    *,
    disable_leavers: bool = False,
    skip_errors: bool = False,
) -> Plan:
    """One faulty row stops it all, unless `skip_errors`."""
    actor.require(Role.OPERATOR)
    sheet = spreadsheet.read(data, dates)
    with changing(actor, Role.OPERATOR) as site:
        plan = _plan(sheet)
        faulty = [line for line in plan.lines if line.error]
        if faulty and not skip_errors:
            more = f" (and {len(faulty) - 1} more)" if faulty[1:] else ""
            raise Invalid(f"nothing was imported: line {faulty[0].line}: {faulty[0].error}{more}")
        if disable_leavers and (faulty or not plan.lines):
            raise Invalid("leavers are disabled only from a file with people and no faulty row")
        changed = _store(actor, [line for line in plan.lines if line.outcome in ("add", "update")])
        for leaver in plan.leavers if disable_leavers else ():
            leaver.enabled = False
            leaver.save(update_fields=["enabled"])
            actor.record("person_changed", "disabled as a leaver", person=leaver.id)
            changed.append(leaver)
        actor.record("people_imported", ", ".join(f"{n} {what}" for what, n in plan.counts.items()))
        place(site, [person.id for person in changed])
    return plan


def _plan(sheet: spreadsheet.Sheet) -> Plan:
    employees = Person.objects.exclude(employee_key=None).prefetch_related("groups")
    known = {person.employee_key: person for person in employees.iterator(500)}
    known_groups = groups.by_name()
    lines, first_seen = [], dict[str, Line]()
    for row in sheet.rows:
        number = row.values["employee_number"]
        line = Line(row.line, storable(number), storable(row.values["name"]), error=row.error)
        line.person = known.get(key := employee_key(number))
        if not line.error:
            _fill(line, row, known_groups)
        if number and (first := first_seen.setdefault(key, line)) is not line:
            line.error = line.error or f"line {first.line} has the same employee number"
            first.error = first.error or f"line {line.line} has the same employee number"
        lines.append(line)
    _check_cards(lines)
    leavers = [person for key, person in known.items() if person.enabled and key not in first_seen]
    return Plan(lines, sorted(leavers, key=lambda each: each.name_key), sheet.ignored_columns)


def _fill(line: Line, row: spreadsheet.Row, known_groups: dict[str, Group]) -> None:
    before = Details.of(line.person) if line.person else None
    # A number that the spreadsheet has respelt keeps its first spelling.
    kept = {"employee_number": before.employee_number} if before else {}
    try:
        line.details = checked(Details, (before.model_dump() if before else {}) | row.values | kept)
    except Invalid as error:
        line.error = str(error)
        return
    if unknown := [name for name in line.details.groups if groups.key(name) not in known_groups]:
        line.error = groups.missing(unknown[0])
    line.changes = line.details.changes_from(before) if before else []


def _check_cards(lines: list[Line]) -> None:
    """Against the cards as they will be, so rows may swap theirs. A faulty row keeps its own."""
    asking = [
        line for line in lines if not line.error and (not line.person or "card" in line.changes)
    ]
    moving = {line.person.pk for line in asking if line.person}
    stored = Person.objects.exclude(card=None).values_list("pk", "card", "name")
    holders = {card: name for person_id, card, name in stored if person_id not in moving}
    takers: dict[str | None, Line] = {}
    refused: list[tuple[Line, str]] = []
    for line in asking:
        if card := line.details.card if line.details else None:
            if card in holders:
                refused.append((line, holders[card]))
            else:
                holders[card], takers[card] = line.name, line
    while refused:
        line, holder = refused.pop()
        line.error = f"that card already belongs to {holder}"
        if line.person and (taker := takers.pop(line.person.card, None)):
            refused.append((taker, line.person.name))


def _store(actor: Actor, lines: list[Line]) -> list[Person]:
    known_groups, memberships = groups.by_name(), Person.groups.through
    stored: list[Person] = []
    moving = [line.person.pk for line in lines if line.person and "card" in line.changes]
    for some_ids in batches(moving, 500):
        Person.objects.filter(pk__in=some_ids).update(card=None)
    for some in batches(lines, 500):
        rows = [(line, line.details) for line in some if line.details]
        persons = [details.copy_to(line.person or Person()) for line, details in rows]
        Person.objects.bulk_create(
            persons, update_conflicts=True, unique_fields=["id"], update_fields=people.STORED
        )
        memberships.objects.filter(person__in=persons).delete()
        memberships.objects.bulk_create(
            memberships(person=person, group=known_groups[key])
            for person, (_, details) in zip(persons, rows, strict=True)
            for key in set(map(groups.key, details.groups))
        )
        AuditEntry.objects.bulk_create(
            AuditEntry(
                actor=actor.name,
                action="person_changed" if line.person else "person_added",
                detail=people.describe(details, line.changes or ["groups"]) + ", by import",
                person=person,
            )
            for person, (line, details) in zip(persons, rows, strict=True)
        )
        stored += persons
    return stored
