"""From a row's cells to a person's details."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from typing import Any

from facelatch.door import hours_text
from facelatch_hub.config import is_mailbox
from facelatch_hub.stafflist import dates, headings, leaving, marks, values
from facelatch_hub.stafflist.columns import LEFT, ON, Column
from facelatch_hub.stafflist.dates import DateOrder
from facelatch_hub.stafflist.headings import SWITCHING
from facelatch_hub.stafflist.records import Record
from facelatch_hub.stafflist.table import Table

MAX_USED_CELL = 2000

TIME_OF = {"valid_from": "from_time", "valid_until": "until_time"}

_IDENTIFYING = ("name", "employee_number")
_EXPONENT = re.compile(r"\d(?:[.,](\d+))?E\+(\d+)", re.IGNORECASE)
_TIME_OR_DAY = re.compile(r"\d+:\d\d:\d\d|\d:\d\d ?[ap]m|^\d+[-/.]\d\d?[-/.]\d\d(\d\d)?$", re.I)
_BYTES = re.compile(r"\w\w([-:]\w\w){3,}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([ ,.'’])\d{3}(\1\d{3})*")


@dataclass
class Row:
    """`values` are keys of `Details`: those that the file has, and that could be read."""

    line: int
    values: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    leaves: bool = False
    needs_order: bool = False  # of day, month and year
    cautions: list[str] = field(default_factory=list)
    superseded_by: int | None = None  # the line of the same person's later employment

    def is_out(self, today: date) -> bool:
        ended = (self.values.get("valid_until") or date.max) < today
        return ended or self.values.get("enabled") is False


@dataclass(frozen=True)
class Reader:
    columns: list[Column]
    order: DateOrder | None
    today: date
    parse_card: Callable[[str], str]
    answers: Mapping[str, str] = field(default_factory=dict)  # to marks, by `value_key`
    is_known: Callable[[str], bool] = lambda _: False  # whether the hub has someone of this name

    def read(self, table: Table) -> list[Row]:
        """Raises `Unanswered` while a mark stands over someone whom the list would let in."""
        used = [column for column in self.columns if column.meaning != "ignore"]
        marked = marks.find(table, self.columns)
        rows = {each.line: self._row(each, used, len(table.headings)) for each in marked.people}
        found = list(marked.marks)
        for line, row in rows.items():
            found += marks.beside_name(row.values["name"], line, self.is_known)
        unanswered = [mark for mark in found if not mark.answer(self.answers)]
        for mark in found:
            _apply(mark, mark.answer(self.answers), [rows[line] for line in mark.lines])
        if doubtful := [mark for mark in unanswered if self._matters(mark, rows)]:
            raise marks.Unanswered(doubtful)
        _note_rehires(list(rows.values()))
        return list(rows.values())

    def _matters(self, mark: marks.Mark, rows: Mapping[int, Row]) -> bool:
        """A mark in a name matters even so: it hides whom the row means."""
        return bool(mark.name) or any(
            not rows[line].is_out(self.today) or any(map(leaving.word_in, _identity(rows[line])))
            for line in mark.lines
        )

    def _row(self, record: Record, used: list[Column], width: int) -> Row:
        row, cells = Row(record.line, error=record.fault), record.cells
        needed = self.columns[-1].index if record.unfinished else used[-1].index
        if len(cells) <= needed:
            row.error = (
                f"it is cut short, with {len(cells)} of the {needed + 1} cells: if the rest are "
                "meant to be empty, save the file again from a spreadsheet"
            )
            cells = cells[:-1]  # the cut may lie within it
        found: dict[str, list[tuple[Column, str]]] = defaultdict(list)
        for column in used:
            if column.index < len(cells) and column.meaning:
                meaning: str = "enabled" if column.meaning in SWITCHING else column.meaning
                found[meaning].append((column, cells[column.index]))
        texts = {meaning: " ".join(pairs[0][1].split()) for meaning, pairs in found.items()}
        row.values["name"] = _name(texts)
        if "employee_number" in texts:
            row.values["employee_number"] = texts["employee_number"]
        if any(cells[width:]):
            row.error = "it has more cells than there are headings: is a comma unquoted?"
            return row
        if not row.values["name"]:
            row.error = row.error or "name: it is empty"
        row.leaves = any(column.has_left(cell) for column, cell in found.get("enabled", ()))
        for meaning, pairs in found.items():
            try:
                row.values |= self._value(meaning, pairs, found)
            except ValueError as error:
                row.error = row.error or f"{_label(meaning)}: {error}"
                row.needs_order |= isinstance(error, dates.Ambiguous)
        self._settle_period(row, found)
        self._settle_freeze(row)
        for day, key in TIME_OF.items():
            try:
                row.values |= {key: at} if (at := self._time(row, day, found)) else {}
            except ValueError as error:
                row.error = row.error or f"{_label(day)}: {error}"
        return row

    def _time(
        self, row: Row, meaning: str, found: dict[str, list[tuple[Column, str]]]
    ) -> time | None:
        """On a day that has passed it limits nobody, and is mostly when a record was made."""
        if (day := row.values.get(meaning)) is None or day < self.today:
            return None
        cells = (pair[1] for pair in found[meaning] if self._days([pair]) == [day])
        narrowest = max if meaning == "valid_from" else min
        return narrowest(filter(None, map(dates.time_in, cells)), default=None)

    def _settle_freeze(self, row: Row) -> None:
        """One that is over is none, since the hub forgets it. One with no end keeps them out."""
        first, last = row.values.get("frozen_from"), row.values.get("frozen_until")
        if last and (first or last) <= last < self.today:
            row.values |= {"frozen_from": None, "frozen_until": None}
        elif row.error:  # a day that is lacking may just be unreadable
            return
        elif last and not first:  # so it has begun
            row.values["frozen_from"] = min(last, self.today)
        elif first and (last or date.min) < first <= self.today:
            row.values["enabled"] = False

    def _settle_period(self, row: Row, found: dict[str, list[tuple[Column, str]]]) -> None:
        """A last day before the first is that of a rehire's old job, or of one that never began."""
        first, last = row.values.get("valid_from"), row.values.get("valid_until")
        if not (first and last and last < first):
            return
        rehired = self._days([p for p in found["valid_from"] if headings.is_rehire(p[0].heading)])
        at_work = row.values.get("enabled") and first <= self.today
        if row.values.get("enabled") is False:
            row.values["valid_from"] = None
        elif at_work or any(day > last for day in rehired):
            later = [day for day in self._days(found["valid_until"]) if day >= first]
            row.values["valid_until"] = min(later, default=None)
            row.cautions.append(f"is taken to be hired again, so the last day {last} is not used")
        else:
            row.values["enabled"] = False
            row.error = row.error or (
                f"the last day, {last}, is before the first, {first}: "
                "clear it if they were hired again"
            )

    def _days(self, pairs: list[tuple[Column, str]]) -> list[date]:
        filled = (cell for _, cell in pairs if not values.is_nothing(cell) and cell.strip("0"))
        return [dates.read(cell, self.order) for cell in filled]

    def _value(
        self,
        meaning: str,
        pairs: list[tuple[Column, str]],
        found: dict[str, list[tuple[Column, str]]],
    ) -> dict[str, Any]:
        filled = [cell for _, cell in pairs if not values.is_nothing(cell)]
        if any(len(cell) > MAX_USED_CELL for cell in filled):
            raise ValueError(f"it is longer than the limit of {MAX_USED_CELL:,} characters")
        match meaning:
            case "employee_number":
                if not filled:
                    raise ValueError("it is empty")
                return {meaning: _whole(" ".join(filled[0].split()))}
            case "email":  # a spoilt address must not hold up a row that changes access
                sound = [cell for cell in filled if len(cell) <= 254 and is_mailbox(cell)]
                return {meaning: sound[0]} if sound else {}
            case "note":
                return {meaning: filled[0] if filled else None}
            case "groups":
                names = [name for column, cell in pairs for name in column.groups(cell)]
                return {"groups": list(dict.fromkeys(names))}
            case "card":
                return {"cards": self._cards(pairs, found.get("facility", []))}
            case "valid_from" | "valid_until" | "frozen_from" | "frozen_until":
                narrowest = max if meaning in ("valid_from", "frozen_until") else min
                return {meaning: narrowest(self._days(pairs), default=None)}
            case "hours":
                return {"hours": _hours(pairs[0][1])}
            case "enabled":
                answers = {column.lets_in(cell) for column, cell in pairs} - {None}
                return {"enabled": all(answers)} if answers else {}
            case "card_only" | "longer_release":
                if (answer := values.yes_or_no(filled[0]) if filled else False) is None:
                    raise ValueError(f"{filled[0]} is neither yes nor no")
                return {meaning: answer}
            case "retention_days":
                return {meaning: filled[0] if filled else None}
        return {}

    def _cards(
        self, pairs: list[tuple[Column, str]], facilities: list[tuple[Column, str]]
    ) -> list[str]:
        codes = ["" if values.is_nothing(cell) else _whole(cell) for _, cell in facilities] or [""]
        if len(codes) not in (1, len(pairs)):
            raise ValueError("give one column of facility codes, or one for each column of cards")
        cards = []
        for (_, cell), code in zip(pairs, codes * len(pairs), strict=False):
            # A comma may part a facility code from its number, but not after a colon has.
            for text in re.split(r"[;|\n,]" if ":" in cell else r"[;|\n]", cell):
                if (text := text.strip()) != "0" and not values.is_nothing(text):
                    cards.append(self._card(_whole(text), code))
        return list(dict.fromkeys(cards))

    def _card(self, text: str, facility: str) -> str:
        if _TIME_OR_DAY.search(text) and not _BYTES.fullmatch(text):
            raise ValueError(
                f"{text} is a card that a spreadsheet has made into a time or a date: "
                "format the column as text, and type the number again"
            )
        if grouped := _THOUSANDS.fullmatch(text):
            number = text.replace(grouped[1], "")
            if not (facility or grouped[2] or grouped[1] in "'’."):
                pair = text.replace(grouped[1], ":")
                raise ValueError(f"{text} is ambiguous: write it as {number} or as {pair}")
            text = number
        if facility and text.isdecimal():
            return self.parse_card(f"{facility}:{text}")
        card = self.parse_card(text)
        if facility and card.partition(":")[0] != (facility.lstrip("0") or "0"):
            raise ValueError(f"{text} does not have the row's facility code, {facility}")
        return card


def _name(texts: dict[str, str]) -> str:
    """Beside a column of first names alone, `Name` may be the last name, and the other way."""
    name, first, last = (texts.get(each, "") for each in ("name", "first_name", "last_name"))
    if not name:
        return f"{first} {last}".strip()
    if ("first_name" in texts) == ("last_name" in texts) or (first or last) in name:
        return name
    return f"{first} {name} {last}".strip()


def _label(meaning: str) -> str:
    days = {"valid_from": "first day", "valid_until": "last day"}
    return days.get(meaning, meaning.replace("_", " "))


def _identity(row: Row) -> list[str]:
    return [row.values.get(key, "") for key in _IDENTIFYING]


def _apply(mark: marks.Mark, answer: str | None, rows: list[Row]) -> None:
    if answer in (None, ON):
        return
    for row in rows:
        row.values["enabled"] = False
        row.leaves |= answer == LEFT
        for key in row.values.keys() & _IDENTIFYING if mark.own else ():
            row.values[key] = leaving.unmarked(row.values[key]) or row.values[key]
        row.values["name"] = mark.name or row.values["name"]


def _note_rehires(rows: list[Row]) -> None:
    """Some systems list each employment. One that ended before another began is history."""
    by_number: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if number := row.values.get("employee_number"):
            by_number[number].append(row)
    for employments in by_number.values():
        latest = max(employments, key=lambda row: row.values.get("valid_from") or date.min)
        began = latest.values.get("valid_from") or date.min
        for row in employments:
            ended = row.values.get("valid_until") or date.max
            if ended < began and not (row.error or latest.error):
                row.superseded_by = latest.line


def _hours(cell: str) -> list[str] | None:
    """`Never` must not read as an empty cell, which lifts the limit."""
    if cell.casefold() in ("never", "no hours"):
        return []
    if cell.casefold() in ("", "-", "n/a", "null", "as their groups allow", "as the groups allow"):
        return None
    texts = [text for text in re.split(r"[;|\n]", cell) if text.strip()]
    return [span for text in texts for span in hours_text.spans(text, zeros_count=False)]


def _whole(text: str) -> str:
    """Undoes what a spreadsheet does to a whole number, where no digit is lost."""
    if text.isascii() and text.isdigit():
        return text
    if power := _EXPONENT.fullmatch(text):
        decimals = power[1] or ""
        if not len(decimals.rstrip("0")) <= int(power[2][:9]) <= len(decimals):
            raise ValueError(f"{text} has lost digits: format the column as text, and export again")
        return str(int(Decimal(text.replace(",", "."))))
    return re.sub(r"^(\d+)(\.00?|,0)$", r"\1", unicodedata.normalize("NFKC", text))
