"""Importing a staff list: a preview, and then exactly what it showed."""

import gc
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import cast

from django.utils import timezone

from facelatch.door.cards import CardError, Formats, parse_card
from facelatch_hub.access import groups
from facelatch_hub.common import cards
from facelatch_hub.common.authorisation import Actor, changing, differences, give_way, in_steps
from facelatch_hub.common.validation import storable
from facelatch_hub.errors import HubError, Invalid, NotFound
from facelatch_hub.imports import import_plan, lists
from facelatch_hub.imports.import_plan import Plan
from facelatch_hub.imports.import_steps import Storer, Write, steps_of
from facelatch_hub.models import ColumnMapping, Person, Role
from facelatch_hub.people.person_details import name_key
from facelatch_hub.stafflist import columns, table
from facelatch_hub.stafflist.columns import LEFT, OFF, ON, Choice, Choices, Column, value_key
from facelatch_hub.stafflist.dates import DateOrder
from facelatch_hub.stafflist.headings import MEANINGS, Meaning
from facelatch_hub.stafflist.records import key
from facelatch_hub.stafflist.rows import Reader, Row


@dataclass(frozen=True)
class Options:
    """How to read one file. `choices` are laid over those that the hub remembers."""

    dates: DateOrder | None = None
    encoding: str | None = None
    sheet: str | None = None
    choices: Choices = field(default_factory=dict)
    add_erased: bool = False
    marks: Mapping[str, str] = field(default_factory=dict)  # from `answers_from`
    list_name: str | None = None  # None is the usual one


AS_USUAL = Options()
MARKED_AT_ONCE = 5000


class StalePreview(HubError):
    def __init__(self) -> None:
        super().__init__(
            "nothing was imported: people have changed since the preview, so look again"
        )


def answers_from(marks: Iterable[str]) -> dict[str, str]:
    """From `TEXT=ANSWER`, where the text is a mark or its word about leaving."""
    answers = {}
    for each in marks:
        text, _, answer = each.rpartition("=")
        if not text or answer not in (ON, OFF, LEFT):
            raise Invalid(f"{each} is not TEXT=ANSWER with on, off or left, such as 'leavers=off'")
        answers[value_key(text)] = answer
    return answers


def choices_from(meanings: Iterable[str], ignored: Iterable[str], values: Iterable[str]) -> Choices:
    """From `COLUMN=MEANING`, `COLUMN`, and `COLUMN:VALUE=ANSWER`."""
    chosen: dict[str, Choice] = {}
    for text in (*meanings, *(f"{heading}=ignore" for heading in ignored)):
        heading, _, meaning = text.rpartition("=")
        if not heading or meaning not in MEANINGS:
            raise Invalid(f"{text} is not COLUMN=MEANING, with one of {', '.join(MEANINGS)}")
        chosen[key(heading)] = Choice(meaning)
    for text in values:
        place_in_file, _, answer = text.rpartition("=")
        heading, colon, value = place_in_file.partition(":")
        if not (heading and colon and answer):
            raise Invalid(f"{text} is not COLUMN:VALUE=ANSWER, such as 'Status:On leave=off'")
        so_far = chosen.get(key(heading), Choice())
        chosen[key(heading)] = Choice(so_far.meaning, {**so_far.values, value: answer.strip()})
    return chosen


def preview(actor: Actor, data: bytes, options: Options = AS_USUAL) -> Plan:
    """Changes nothing. Raises `Unsettled` or `Unanswered` while a column or a mark is in doubt."""
    actor.require(Role.OPERATOR)
    formats = cards.site_formats()
    roll = lists.Roll(options.list_name)
    return import_plan.make(*_read(data, options, formats), formats, options.add_erased, roll)


def apply(
    actor: Actor,
    data: bytes,
    options: Options = AS_USUAL,
    *,
    previewed: str | None = None,
    disable_leavers: bool = False,
    skip_errors: bool = False,
) -> Plan:
    """`previewed` is the preview's digest. One faulty row stops it all, unless `skip_errors`.

    It is planned without the site's lock. A large one is then stored in steps: see `import_steps`.
    """
    actor.require(Role.OPERATOR)
    formats = cards.site_formats()
    rows, settled = _read(data, options, formats)
    roll = lists.Roll(options.list_name)
    storer = Storer(actor, formats, roll.name)
    plan = import_plan.make(rows, settled, formats, options.add_erased, roll)
    if previewed is not None and previewed != plan.digest:
        raise StalePreview
    faulty = [f"line {line.line}: {line.error}" for line in plan.lines if line.error]
    if faulty and not skip_errors:
        raise Invalid(f"nothing was imported: {_first_of(faulty)}")
    if disable_leavers and (faulty or not plan.lines):
        raise Invalid("leavers are disabled only from a file with people and no faulty row")
    first, *later = steps_of(plan, disable_leavers)
    with storer.step() as site:
        if previewed is not None and not later and any(map(storer.disturbed, first)):
            raise StalePreview
        storer.store(site, first)
        _remember(actor, settled, options.choices)
        if first:
            counts = ", ".join(f"{n} {what}" for what, n in plan.counts.items())
            actor.record("people_imported", f"{roll.name}: {counts}")
    if later:
        _store_in_steps(storer, later)
    unmarked = (e.person.pk for e in plan.lines if e.person and not roll.has_named(e.person))
    for some in in_steps(unmarked, MARKED_AT_ONCE):
        with changing(actor, Role.OPERATOR):
            lists.enter(roll.name, some)
    if storer.left_out:
        raise HubError(
            "the file was imported but for what was edited meanwhile, so import it again: "
            + _first_of(storer.left_out)
        )
    return plan


def _store_in_steps(storer: Storer, steps: list[list[Write]]) -> None:
    gc.freeze()  # a garbage collection over a large plan would hold the site's lock for seconds
    try:
        for writes in steps:
            give_way()
            storer.let_narrowing_pass()
            with storer.step() as site:
                storer.store(site, writes)
    finally:
        gc.unfreeze()


def _first_of(faults: list[str]) -> str:
    return faults[0] + (f" (and {len(faults) - 1} more)" if faults[1:] else "")


def forget(actor: Actor, heading: str) -> None:
    with changing(actor, Role.OPERATOR):
        if not (mapping := ColumnMapping.objects.filter(key=storable(key(heading))).first()):
            raise NotFound(f"nothing is remembered of a column {heading}")
        actor.record("mapping_forgotten", mapping.heading, changes=differences(_state(mapping), {}))
        mapping.delete()


def _read(data: bytes, options: Options, formats: Formats) -> tuple[list[Row], list[Column]]:
    choices = {
        each.key: Choice(cast(Meaning, each.meaning) or None, each.values)
        for each in ColumnMapping.objects.all()
    }
    for name, new in options.choices.items():
        old = choices.get(name, Choice())
        kept = old.values if new.meaning in (None, old.meaning) else {}
        choices[name] = Choice(new.meaning or old.meaning, {**kept, **new.values})
    recognise = partial(columns.recognise, choices=choices)
    found = table.read(data, recognise, options.encoding, options.sheet)
    settled = columns.settle(found, choices, groups.by_name())
    if absent := options.choices.keys() - {key(column.heading) for column in settled}:
        headings = ", ".join(column.heading for column in settled)
        raise Invalid(f"the file has no column {min(absent)}: it has {headings}")
    card = partial(_card, formats=formats)
    names = cache(lambda: set(Person.objects.values_list("name_key", flat=True)))

    def is_known(name: str) -> bool:
        return name_key(name) in names()

    reader = Reader(settled, options.dates, timezone.localdate(), card, options.marks, is_known)
    return reader.read(found), settled


def _card(text: str, formats: Formats) -> str:
    try:
        return parse_card(text, formats)
    except CardError as error:
        raise ValueError(str(cards.refusal(error))) from None


def _remember(actor: Actor, settled: list[Column], choices: Choices) -> None:
    """Not a column without a heading: the next file may have another in its place."""
    for column in settled:
        if (name := key(column.heading)) in choices and column.named:
            mapping, _ = ColumnMapping.objects.get_or_create(key=storable(name))
            before = _state(mapping)
            mapping.heading, mapping.values = (
                storable(column.heading, 200),
                {storable(value): storable(answer) for value, answer in column.mapped.items()},
            )
            mapping.meaning = (column.meaning or "") if column.chosen else ""
            mapping.save()
            if changes := differences(before, _state(mapping)):
                actor.record("column_mapped", mapping.heading, changes=changes)


def _state(mapping: ColumnMapping) -> dict[str, object]:
    return {"meaning": mapping.meaning or None, "values": mapping.values or None}
