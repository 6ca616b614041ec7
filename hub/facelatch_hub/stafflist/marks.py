"""Which rows of a list are marked as leavers, other than by a status or a last day.

One rule holds for every text that is not read as a status, a known group or hours. If it speaks
of leaving, it marks the rows that it stands over: a cell its own row, a heading the rows that fill
its column, a divider the rows beneath it, and a title or a sheet's name all of them. No list of
words is whole, so any aside that has been added to a known name is a mark too.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from facelatch_hub.errors import Invalid
from facelatch_hub.stafflist import values
from facelatch_hub.stafflist.columns import Column, value_key
from facelatch_hub.stafflist.headings import NAMING, SWITCHING
from facelatch_hub.stafflist.leaving import APART, plain_words, unmarked, word_in
from facelatch_hub.stafflist.records import Record
from facelatch_hub.stafflist.table import Table

SHOWN = 5

_DATED = "valid_from", "valid_until", "frozen_from", "frozen_until"
_SELF_EXPLAINING = {*SWITCHING, *_DATED, "retention_days"}  # headings
_ALSO_NAMES = values.words("left leaver former baja bajas sorti sortis")
_OF_MANY = re.compile(
    r"\b(leavers|staff|employees|people|members|users|workers|contractors|below|following|list|above)\b"
)
_LOOKING_BACK = re.compile(r"\b(above|total|count)\b")


@dataclass(frozen=True)
class Mark:
    word: str
    text: str
    place: str
    lines: tuple[int, ...]
    own: bool = False  # it is in a cell of the row itself
    name: str = ""  # without it, where no word about leaving shows which part it is

    def __str__(self) -> str:
        return f'{self.place} says "{" ".join(self.text[:80].split())}"'

    @property
    def reach(self) -> str:
        if self.own:
            return ""
        first, last = self.lines[0], self.lines[-1]
        return (
            f", which marks line {first}"
            if first == last
            else f", which marks lines {first} to {last}"
        )

    def answer(self, answers: Mapping[str, str]) -> str | None:
        """What the user has said of this very text, or else of its word."""
        return answers.get(value_key(self.text)) or answers.get(self.word)


@dataclass(frozen=True)
class Marked:
    people: list[Record]  # the table's rows, less its dividers
    marks: list[Mark]


class Unanswered(Invalid):
    """The import waits for the user to say whether some marks keep people out."""

    def __init__(self, marks: list[Mark]) -> None:
        self.marks = marks
        shown = "; ".join(f"{mark}{mark.reach}" for mark in marks[:SHOWN])
        more = f" (and {len(marks) - SHOWN:,} more)" if marks[SHOWN:] else ""
        verb = "may speak" if any(mark.name for mark in marks) else "speaks"
        super().__init__(f"nothing was imported, since the list {verb} of leaving: {shown}{more}")


def find(table: Table, columns: list[Column]) -> Marked:
    people, marks = list[Record](), list[Mark]()
    dividers: list[tuple[Record, int]] = []  # each with the number of people above it
    for record in table.records:
        found = list(_in_cells(record, columns))
        last = record is table.records[-1]
        if _divides(record, columns, bool(found), last) or _opens_current_staff(record):
            dividers.append((record, len(people)))
        else:
            people.append(record)
            marks += found
    lines = tuple(record.line for record in people)
    bounds = [0, *(above for _, above in dividers), len(lines)]
    for index, (record, above) in enumerate(dividers):
        if _LOOKING_BACK.search(plain_words(record.text)):
            section = lines[bounds[index] : above]
        else:  # to the next divider that has people before it
            section = lines[above : bounds[min(bisect(bounds, above), len(bounds) - 1)]]
        marks += _mark(record.text, f"line {record.line}", section)
    marks += _mark(" ".join(each.text for each in table.footers), "the last line", lines)
    for record in table.titles:
        marks += _mark(record.text, f"the title in line {record.line}", lines)
    marks += _mark(table.sheet, "the sheet's name", lines)
    for column in columns:
        if _is_searched(column) and not column.left_out and word_in(column.heading):
            filled = (each.line for each in people if not values.is_nothing(column.of(each)))
            marks += _mark(column.heading, "a heading", tuple(filled))
    return Marked(people, marks)


def beside_name(name: str, line: int, is_known: Callable[[str], bool]) -> list[Mark]:
    parts = APART.split(name[:200])
    if len(parts) == 1 or word_in(name) or is_known(name):
        return []
    for index, aside in enumerate(parts):
        if is_known(rest := " ".join(" ".join(parts[:index] + parts[index + 1 :]).split())):
            return [Mark(value_key(aside or name), name, f"line {line}", (line,), True, rest)]
    return []


def _mark(text: str, place: str, lines: tuple[int, ...], own: bool = False) -> list[Mark]:
    word = word_in(text)
    return [Mark(word, text, place, lines, own)] if word and lines else []


def _is_searched(column: Column) -> bool:
    return column.meaning not in _SELF_EXPLAINING


def _in_cells(record: Record, columns: list[Column]) -> Iterator[Mark]:
    here = (record.line,)
    for column in columns:
        cell = column.of(record)
        if cell.isdigit() or not word_in(cell) or column.explains(cell):
            continue
        if not _is_a_name(cell, record, columns):
            place = f'line {record.line}, under "{column.heading}",'
            yield from _mark(cell, place, here, own=True)
    if note := " ".join([*record.cells[columns[-1].index + 1 :], record.comment]).strip():
        yield from _mark(note, f"a note on line {record.line}", here, own=True)


def _name(record: Record, columns: list[Column]) -> str:
    cells = (column.of(record) for column in columns if column.meaning in NAMING)
    return " ".join(dict.fromkeys(" ".join(cells).split()))


def _is_a_name(cell: str, record: Record, columns: list[Column]) -> bool:
    """Someone may be called Ann Left: without the word, only half of a name would remain."""
    name = _name(record, columns)
    words = plain_words(name).split()
    return (
        len(words) == 2
        and set(plain_words(cell).split()) <= set(words)
        and [word for word in words if word_in(word)] in ([word] for word in _ALSO_NAMES)
        and (name.istitle() or name.isupper())
        and not (APART.search(cell) or re.search(r"\d", cell) or _OF_MANY.search(plain_words(name)))
    )


def _divides(record: Record, columns: list[Column], marked: bool, last: bool) -> bool:
    """Whether the row speaks of leaving, and is about no one person."""
    if not marked and (sum(map(bool, record.cells)) > 1 or _name(record, columns)):
        return False
    numbers = (column.of(record) for column in columns if column.meaning == "employee_number")
    if not word_in(record.text) or any(map(str.isdigit, numbers)):
        return False
    name = _name(record, columns)
    if not plain_words(rest := unmarked(name)) or _OF_MANY.search(plain_words(name)):
        return True
    read = {column.of(record) for column in columns if column.meaning != "ignore"}
    if last or rest == name or sum(not values.is_nothing(cell) for cell in read) > 1:
        return False
    words = [word for word in rest.split() if plain_words(word)]
    if APART.search(name):
        return len(words) > 1 and words[0].islower()  # `Left - see HR`
    return sum(not word.islower() for word in words) < 2  # `No longer with us`


def _opens_current_staff(record: Record) -> bool:
    if sum(map(bool, record.cells)) > 1:
        return False
    words = _OF_MANY.sub("", plain_words(record.text)).split()
    return bool(words) and set(words) <= values.IN
