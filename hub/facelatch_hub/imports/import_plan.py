"""What importing a staff list would do: whom each row means, and what it changes."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from django.utils import timezone

from facelatch.door.cards import Formats, stored_forms
from facelatch.door.hours import minutes
from facelatch.door.period import Period
from facelatch_hub.access import groups, previews
from facelatch_hub.access.permissions import Holder
from facelatch_hub.assignments import entitlements
from facelatch_hub.common.authorisation import Changes
from facelatch_hub.common.cards import alike, unambiguous
from facelatch_hub.common.validation import storable
from facelatch_hub.errors import Invalid
from facelatch_hub.imports.lists import Roll
from facelatch_hub.models import Card, Group, Person
from facelatch_hub.people import edits
from facelatch_hub.people.person_details import Details, employee_key, name_key
from facelatch_hub.stafflist.columns import Column
from facelatch_hub.stafflist.rows import TIME_OF, Row

Outcome = Literal["add", "update", "unchanged", "skipped", "error"]
OUTCOMES: tuple[Outcome, ...] = ("error", "update", "add", "skipped", "unchanged")


@dataclass
class Line:
    """What importing does with one row of the file.

    A faulty row still has `details` if the part that could be read takes access away.
    """

    row: Row
    employee_number: str
    name: str
    error: str | None = None
    person: Person | None = None
    before: Details | None = None
    details: Details | None = None
    skipped: str = ""  # why
    leaves: bool = False
    cautions: list[str] = field(default_factory=list)  # why someone should read it before agreeing

    @property
    def line(self) -> int:
        return self.row.line

    @property
    def differences(self) -> Changes:
        return self.details.differences_from(self.before) if self.details else {}

    @property
    def shown(self) -> Changes:
        """A preview has someone new's name and number in columns of their own."""
        known = () if self.person else ("name", "employee_number")
        return {key: pair for key, pair in self.differences.items() if key not in known}

    @property
    def changes(self) -> list[str]:
        return self.details.changes_from(self.before) if self.details and self.before else []

    @cached_property
    def outcome(self) -> Outcome:
        """Once the plan is made."""
        if self.error or self.skipped:
            return "error" if self.error else "skipped"
        if self.person is None:
            return "add"
        return "update" if self.changes or self.leaves else "unchanged"


@dataclass(frozen=True)
class Plan:
    lines: list[Line]
    leavers: list[Person]  # the list's own, switched on, and missing from the file
    columns: list[Column]
    repeats: list[Line]  # skipped, since another row speaks for the same person
    roll: Roll

    @property
    def counts(self) -> Counter[Outcome]:
        """Each row of the file is in one."""
        return Counter(line.outcome for line in (*self.lines, *self.repeats))

    @property
    def ordinary(self) -> list[Line]:
        """The rows with no caution, problems and updates first."""
        lines = [line for line in self.lines if not line.cautions] + self.repeats
        return sorted(lines, key=lambda line: OUTCOMES.index(line.outcome))

    @property
    def ignored_columns(self) -> list[str]:
        return [column.heading for column in self.columns if column.meaning == "ignore"]

    @property
    def by_number(self) -> bool:
        return _has_numbers(self.columns)

    @cached_property
    def digest(self) -> str:
        """Equal for two plans only if they do the same to the same people."""
        done = [
            [
                each.line,
                each.person and each.person.pk,
                each.outcome,
                each.differences,
                each.cautions,
            ]
            for each in self.lines
        ]
        leavers = [each.pk for each in self.leavers]
        text = json.dumps([done, leavers, self.roll.name], default=str, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def make(
    rows: list[Row], columns: list[Column], formats: Formats, add_erased: bool, roll: Roll
) -> Plan:
    everyone = list(Person.objects.prefetch_related("groups").iterator(500))
    Card.load(everyone)
    known, by_number, known_groups = (
        _Known(everyone, formats),
        _has_numbers(columns),
        groups.by_name(),
    )
    lines = [
        Line(
            row,
            storable(row.values.get("employee_number", "")),
            storable(row.values["name"]),
            row.error,
            cautions=list(row.cautions),
        )
        for row in rows
    ]
    repeats = list(_repeats(lines))
    lines = [line for line in lines if not line.skipped]
    names = Counter(_likeness(line.name) for line in lines)
    for line in lines:
        known.match(line, by_number, alone=names[_likeness(line.name)] == 1)
        _refuse_other_list(line, roll)
    _refuse_repeats(lines)
    _note_erased(lines, add_erased)
    for line in lines:
        _fill(line, known_groups, formats)
    _check_cards(lines, everyone, formats)
    access = previews.Access()
    for line in lines:
        if line.error:
            line.details = _narrowed(line)
        elif not line.skipped:
            line.cautions += _cautions(line, known_groups, access)
            line.cautions += known.namesakes(line, names)
    listed = {line.person.pk for line in lines if line.person}
    leavers = [
        person
        for person in everyone
        if person.enabled and person.pk not in listed and roll.owns(person)
        if by_number == bool(person.employee_key or person.awaited_number)
    ]
    leavers.sort(key=lambda each: (each.name_key, each.pk))
    return Plan(lines, leavers, columns, repeats, roll)


class _Known:
    """The hub's people, by all that a row may know them by."""

    def __init__(self, everyone: list[Person], formats: Formats) -> None:
        self.by_number = {each.employee_key: each for each in everyone if each.employee_key}
        self.by_card = {
            form: each
            for each in everyone
            for card in (*each.cards, *each.lost_cards)
            for form in stored_forms(card, formats)
        }
        self.unnumbered = edits.Unnumbered()
        self.by_name: dict[str, list[Person]] = defaultdict(list)
        for each in everyone:
            self.by_name[_likeness(each.name)].append(each)

    def match(self, line: Line, by_number: bool, alone: bool) -> None:
        """By number; else by name and card; in a file with no numbers, by a unique name."""
        name = _likeness(line.name)
        holders = [self.by_card.get(card) for card in line.row.values.get("cards", ())]
        holder = next((each for each in holders if each and _likeness(each.name) == name), None)
        if by_number:
            line.person = self.by_number.get(employee_key(line.employee_number))
            if line.person is None and holder and not holder.employee_key:
                line.person = holder
            try:
                line.person = line.person or self.unnumbered.find(line.name, line.employee_number)
            except Invalid as error:
                line.error = line.error or str(error)
        elif holder or not (namesakes := self.by_name.get(name)):
            line.person = holder
        elif alone and len(namesakes) == 1:
            line.person = namesakes[0]
        else:
            line.error = line.error or (
                "several people have this name, and no card tells which this is: "
                "add a column of employee numbers"
            )

    def namesakes(self, line: Line, in_file: Counter[str]) -> Iterator[str]:
        name = _likeness(line.name)
        if line.person is None or _likeness(line.person.name) != name:
            if others := self.by_name.get(name):
                number = others[0].employee_number
                which = f"number {number}" if number else "no employee number"
                yield f"has a namesake at the hub, with {which}, who is taken to be someone else"
            elif in_file[name] > 1:
                yield "has a namesake in the file"
        elif line.details and not line.details.enabled:
            others = [each for each in self.by_name[name] if each != line.person]
            if any(each.enabled and not each.employee_key for each in others):
                yield "has a namesake at the hub, with no employee number, who keeps their access"


def _likeness(name: str) -> str:
    """The same for `O’Neil, Ann` and `Ann O'Neil`."""
    return " ".join(sorted(re.findall(r"\w+", name_key(name)))) or name


def _has_numbers(columns: list[Column]) -> bool:
    return any(column.meaning == "employee_number" for column in columns)


def _repeats(lines: list[Line]) -> Iterator[Line]:
    first: dict[str, Line] = {}
    for line in lines:
        row, number = line.row, employee_key(line.employee_number)
        same = repr((row.values | {"employee_number": number}, row.leaves))
        if row.superseded_by:
            line.skipped = f"line {row.superseded_by} has their later employment"
        elif not row.error and first.setdefault(same, line) is not line:
            line.skipped = f"it repeats line {first[same].line}"
        if line.skipped:
            yield line


def _refuse_other_list(line: Line, roll: Roll) -> None:
    """Two systems may give out the same number, and a member must not take an employee's access."""
    if not (person := line.person) or roll.has_named(person):
        return
    if (others := roll.others_of(person)) and _likeness(person.name) != _likeness(line.name):
        line.error = f"that number belongs to {person.name}, of the list {others[0]}"
        line.person = None


def _refuse_repeats(lines: list[Line]) -> None:
    """Without numbers, only a card can tell two people of one name apart."""
    first_seen: dict[object, Line] = {}
    for line in lines:
        cards = line.row.values.get("cards")
        who: list[object] = [line.person] if line.person else []
        if line.employee_number:
            who.append(employee_key(line.employee_number))
        elif not line.person and not line.error:
            who.append((_likeness(line.name), frozenset(cards or ())))
        what = "has the same employee number" if line.employee_number else "is the same person"
        for each in who:
            if (first := first_seen.setdefault(each, line)) is not line:
                line.error = line.error or f"line {first.line} {what}, and differs"
                first.error = first.error or f"line {line.line} {what}, and differs"


def _note_erased(lines: list[Line], add_erased: bool) -> None:
    erased = edits.ErasedPeople()
    for line in lines:
        if line.person is None and (found := erased.find(line.name, line.employee_number)):
            line.skipped = "" if add_erased else "they were erased"
            then = "is added again" if add_erased else "is not added again"
            line.cautions.append(f"was erased on {found.time:%F}, and {then}")


def _fill(line: Line, known_groups: Mapping[str, Group], formats: Formats) -> None:
    person, values = line.person, dict(line.row.values)
    line.before = before = Details.of(person) if person else None
    if person and person.left:
        line.skipped, line.error = "they have left", None
        if values.get("enabled", True):
            line.cautions.append(f"left on {person.left:%F}, and stays out until switched on")
    elif line.skipped or (line.row.leaves and not person):
        line.skipped, line.error = line.skipped or "they have left, and are not at the hub", None
    elif line.row.leaves and not line.error:
        line.leaves, values = True, {"enabled": False, "groups": [], "cards": []}
    if line.error or line.skipped:
        return
    if before and before.employee_number:  # one that a spreadsheet has respelt stays as it was
        values["employee_number"] = before.employee_number
    if unknown := [
        name for name in values.get("groups", ()) if groups.key(name) not in known_groups
    ]:
        line.error = groups.missing(storable(unknown[0], 200))
        return
    if "groups" in values:
        values["groups"] = sorted(
            {known_groups[groups.key(name)].name for name in values["groups"]}
        )
    if before and "cards" in values and set(values["cards"]) == set(before.cards):
        del values["cards"]
    if "cards" in values:
        values["cards"] = [unambiguous(card, formats) for card in values["cards"]]
    if before and before.hours and minutes(before.hours) == minutes(values.get("hours")):
        del values["hours"]
    for day, time in TIME_OF.items():  # a time of day stays only with its own day
        if before and values.get(day, getattr(before, day)) != getattr(before, day):
            values.setdefault(time, None)
    if before and before.frozen_from and values.get("frozen_from") == timezone.localdate():
        values["frozen_from"] = min(before.frozen_from, values["frozen_from"])  # it has begun
    try:
        line.details = edits.revised(person, values, formats)
    except Invalid as error:
        line.error = str(error)


def _narrowed(line: Line) -> Details | None:
    """A fault elsewhere in a leaver's row must not leave them in."""
    before, values = line.before, line.row.values
    if before is None:
        return None
    narrower: dict[str, Any] = {"enabled": False} if values.get("enabled") is False else {}
    listed = Period(valid_until=values.get("valid_until"), until_time=values.get("until_time"))
    freeze = Period(frozen_from=values.get("frozen_from"), frozen_until=values.get("frozen_until"))
    period = Period.of(before)
    for limit in (listed, freeze):
        period = period if limit.fault() else period.narrowed(limit, timezone.localdate())
    narrower |= {"enabled": False} if period.fault() else period._asdict()
    after = before.model_copy(update=narrower)
    return after if after.changes_from(before) else None


def _check_cards(lines: list[Line], everyone: list[Person], formats: Formats) -> None:
    """Against the cards as they will be, so rows may swap theirs. A faulty row keeps its own."""
    asking = [line for line in lines if line.details and not line.error]

    def given_up(line: Line) -> set[str]:
        return set(_cards(line.before)) - set(_cards(line.details))

    free = {card for line in asking for card in given_up(line)}
    holders: dict[str, Person | Line] = {
        card: each
        for each in everyone
        for card in (*each.cards, *each.lost_cards)
        if card not in free
    }
    takers: dict[str, list[Line]] = defaultdict(list)
    refused: list[tuple[Line, str]] = []
    for line in asking:
        for card in sorted(set(_cards(line.details)) - set(_cards(line.before))):
            forms, owner = sorted(alike(card, formats)), line.person or line
            if others := [holders[f] for f in forms if holders.get(f, owner) is not owner]:
                refused.append((line, others[0].name))
                continue
            holders[card] = owner
            for form in forms:
                takers[form].append(line)
    while refused:
        line, holder = refused.pop()
        line.error = line.error or f"that card already belongs to {holder}"
        for card in sorted(given_up(line)):
            if line.person:
                refused += [(taker, line.person.name) for taker in takers.pop(card, ())]


def _cards(details: Details | None) -> tuple[str, ...]:
    return details.cards if details else ()


def _cautions(
    line: Line, known_groups: Mapping[str, Group], access: previews.Access
) -> Iterator[str]:
    before, after = line.before, line.details
    if not (before and after and line.person):
        return
    if line.leaves:
        yield "has left: their face, cards and PIN are erased"
        return
    gains = access.gains(_standing(before, known_groups), _standing(after, known_groups))
    gains = gains if before.enabled else ["switched on"]
    gains += ["another card"] * bool({*after.cards} - {*before.cards})
    if after.enabled and gains:
        yield f"widens access: {', '.join(gains)}"
    if set(_cards(before)) - set(_cards(after)):
        yield "removes a card"
    if line.person.enrolled and after.name != before.name:
        yield "renames someone who has a face: the face stays, under the new name"
    elif _likeness(after.name) != _likeness(before.name):
        yield f"puts a new name on the number of {before.name}, whose access it takes over"


def _standing(details: Details, known_groups: Mapping[str, Group]) -> previews.Standing:
    group_ids = [known_groups[groups.key(name)].pk for name in details.groups]
    limits = details.card_only, Period.of(details), details.enabled
    return entitlements.of(group_ids, details.hours), Holder.with_everything(*limits)
