"""What each column means. One that could limit access and is not understood is a question."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from facelatch_hub.errors import Invalid
from facelatch_hub.stafflist import dates, headings, values
from facelatch_hub.stafflist.headings import NAMING, REPEATABLE, SWITCHING, Meaning
from facelatch_hub.stafflist.records import Record, key
from facelatch_hub.stafflist.table import Table

ON, OFF, LEFT, NO_GROUP = "on", "off", "left", "none"
SHOWN = 4


@dataclass(frozen=True)
class Choice:
    """What the user says of one column. `values` become `on`, `off`, `left` or a group's name."""

    meaning: Meaning | None = None
    values: Mapping[str, str] = field(default_factory=dict)


Choices = Mapping[str, Choice]
"""By the `key` of the heading."""


@dataclass
class Column:
    index: int
    heading: str
    cells: list[str] = field(repr=False)
    meaning: Meaning | None = None
    named: bool = True
    chosen: bool = False  # by the user, now or earlier
    mapped: dict[str, str] = field(default_factory=dict)  # by `value_key`
    unknown_values: list[str] = field(default_factory=list)
    question: str | None = None

    @property
    def examples(self) -> list[str]:
        return [cell[:40] for cell, _ in Counter(filter(None, self.cells)).most_common(SHOWN)]

    @property
    def left_out(self) -> bool:
        """On the user's word, which settles its heading. A mark in a cell still counts."""
        return self.chosen and self.meaning == "ignore"

    def of(self, record: Record) -> str:
        return record.cells[self.index] if self.index < len(record.cells) else ""

    def explains(self, cell: str) -> bool:
        """Whether the cell's words are understood as what the column holds."""
        if self.meaning == "groups":
            return not any(name in self.unknown_values for name in self.groups(cell))
        if self.meaning == "hours":
            return any(map(str.isdigit, cell))  # `9 until 5`
        return self.meaning in SWITCHING

    def lets_in(self, cell: str) -> bool | None:
        if answer := self.mapped.get(value_key(cell)):
            return answer == ON
        return values.lets_in(cell, self.meaning or "")

    def has_left(self, cell: str) -> bool:
        """Only on the user's word, since it erases a face."""
        return self.mapped.get(value_key(cell)) == LEFT

    def groups(self, cell: str) -> list[str]:
        whole = [cell] if value_key(cell) in self.mapped else re.split(r"[,;|\n]", cell)
        names = (self.mapped.get(value_key(name), name.strip()) for name in whole)
        return [name for name in names if name and name != NO_GROUP]


class Unsettled(Invalid):
    """The import waits for the user to say what some columns mean."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        asked = [column.question for column in columns if column.question]
        self.nameless = not any(column.meaning in NAMING for column in columns)
        if self.nameless:
            asked.insert(0, 'no column has a heading such as "Name"')
        super().__init__(f"nothing was imported: {'; '.join(asked)}")


def value_key(text: str) -> str:
    """Stricter than `key`: `+` is not `-`, nor `1` `-1`."""
    return " ".join(text.casefold().split())


def recognise(heading: str, choices: Choices) -> Meaning | None:
    return choices.get(key(heading), Choice()).meaning or headings.usual(heading)


def settle(table: Table, choices: Choices, group_keys: Collection[str]) -> list[Column]:
    """Every column that has a heading or a cell, each with its meaning."""
    columns = []
    for index, heading in enumerate(table.headings):
        cells = [record.cells[index] for record in table.records if index < len(record.cells)]
        if heading or any(cells):
            name = heading or f"unnamed {index + 1}"
            choice = choices.get(key(name), Choice())
            mapped = {value_key(text): answer for text, answer in choice.values.items()}
            meaning = recognise(name, choices)
            if meaning is None and mapped and set(mapped.values()) <= {ON, OFF, LEFT}:
                meaning = "status"
            columns.append(
                Column(index, name, cells, meaning, bool(heading), bool(choice.meaning), mapped)
            )
    _resolve_overlaps(columns)
    has_groups = any(column.meaning == "groups" for column in columns)
    for column in columns:
        if column.meaning is None and headings.DEPARTMENT.fullmatch(key(column.heading)):
            _as_department(column, has_groups, group_keys)
        elif column.meaning is None:
            _as_unknown(column)
        if column.meaning in SWITCHING:
            _check_switch(column)
        elif column.meaning == "groups":
            named = {name for cell in set(column.cells) for name in column.groups(cell)}
            column.unknown_values = sorted(n for n in named if n.casefold() not in group_keys)
    if any(each.question for each in columns) or not any(c.meaning in NAMING for c in columns):
        raise Unsettled(columns)
    return columns


def _resolve_overlaps(columns: list[Column]) -> None:
    named = any(column.meaning in NAMING for column in columns)
    first: dict[str, Column] = {}
    for column in sorted(
        columns, key=lambda each: (not each.chosen, headings.is_weak(each.heading))
    ):
        if not column.chosen:
            if key(column.heading) == "employee" and not named:
                column.meaning = "name"
            elif headings.is_ending(column.heading) and _holds_dates(column):
                column.meaning = "valid_until"  # `Left`, with the day on which they did
        if column.meaning is None or column.meaning in REPEATABLE:
            continue
        other = first.setdefault(column.meaning, column)
        if other is column:
            continue
        gives_way = not column.chosen and (other.chosen or headings.is_weak(column.heading))
        if gives_way or column.cells == other.cells:
            column.meaning = None if column.meaning == "hours" else "ignore"
        else:
            both = f'"{other.heading}" and "{column.heading}"'
            column.question = f"the columns {both} both mean {column.meaning}"


def _holds_dates(column: Column) -> bool:
    filled = [cell for cell in column.cells if not values.is_nothing(cell)]
    return bool(filled) and all(map(dates.resembles, filled))


def _as_department(column: Column, has_groups: bool, group_keys: Collection[str]) -> None:
    named = {name for cell in set(column.cells) for name in column.groups(cell)}
    if not named or has_groups:
        column.meaning = "ignore"
    else:
        column.meaning = "groups"
        if not (column.mapped or any(name.casefold() in group_keys for name in named)):
            shown = ", ".join(column.examples)
            column.question = f'the column "{column.heading}" names no group that exists ({shown})'


def _as_unknown(column: Column) -> None:
    name, cells = key(column.heading), column.cells
    numbers_rows = column.index == 0 and name in ("unnamed1", "unnamed0", "#", "row")
    harmless = headings.HARMLESS.fullmatch(name) or (numbers_rows and _counts_up(cells))
    notes = bool(headings.NOTES.fullmatch(name))
    if harmless or not (why := values.why_it_could_limit(cells, notes)):
        column.meaning = "ignore"
    else:
        column.question = (
            f'the column "{column.heading}" is not understood, and could limit access: '
            f"it holds {why} ({', '.join(column.examples)})"
        )


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(n) for n in range(first, first + len(cells))] for first in (0, 1))


def _check_switch(column: Column) -> None:
    if wrong := [answer for answer in column.mapped.values() if answer not in (ON, OFF, LEFT)]:
        column.question = f'a value of "{column.heading}" means on, off or left, not {wrong[0]}'
        return
    answers = {cell: column.lets_in(cell) for cell in dict.fromkeys(column.cells)}
    unknown = [cell for cell, answer in answers.items() if answer is None and cell]
    # Where only those who may enter are marked, an empty cell is the no.
    only_marks = True in answers.values() and False not in answers.values()
    may_be_a_no = column.meaning != "barred" and key(column.heading) != "enabled"
    if "" in answers and answers[""] is None and only_marks and may_be_a_no:
        unknown.append("")
    if unknown:
        column.unknown_values = unknown
        shown = ", ".join(f'"{cell[:40]}"' if cell else "an empty cell" for cell in unknown[:10])
        where = f'in the column "{column.heading}"'
        column.question = f"{where}, it is not known whether {shown} would let someone in"
