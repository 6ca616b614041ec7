"""From a row's cells to a person's details."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from facelatch.door import hours_text
from facelatch_hub.stafflist import dates, values
from facelatch_hub.stafflist.columns import Column
from facelatch_hub.stafflist.dates import DateOrder
from facelatch_hub.stafflist.headings import SWITCHING
from facelatch_hub.stafflist.records import Record
from facelatch_hub.stafflist.table import Table

MAX_CELL = 2000

_EXPONENT = re.compile(r"\d(?:[.,](\d+))?E\+(\d+)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([ ,.'’])\d{3}(\1\d{3})*")


@dataclass
class Row:
    """`values` are keys of `Details`: those that the file has, and that could be read."""

    line: int
    values: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    leaves: bool = False


@dataclass(frozen=True)
class Reader:
    columns: list[Column]
    order: DateOrder | None
    today: date
    parse_card: Callable[[str], str]

    def read(self, table: Table) -> list[Row]:
        used = [column for column in self.columns if column.meaning != "ignore"]
        return [self._row(record, used, len(table.headings)) for record in table.records]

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
        elif _marks_a_leaver(row.values["name"], alone=sum(map(bool, cells)) == 1):
            row.error = row.error or "name: it speaks of leaving: say that in a column of its own"
        row.leaves = any(column.has_left(cell) for column, cell in found.get("enabled", ()))
        for meaning, pairs in found.items():
            try:
                row.values |= self._value(meaning, pairs, found)
            except ValueError as error:
                row.error = row.error or f"{meaning}: {error}"
        return row

    def _value(
        self,
        meaning: str,
        pairs: list[tuple[Column, str]],
        found: dict[str, list[tuple[Column, str]]],
    ) -> dict[str, Any]:
        filled = [cell for _, cell in pairs if not values.is_nothing(cell)]
        if any(len(cell) > MAX_CELL for cell in filled):
            raise ValueError(f"it is longer than the limit of {MAX_CELL:,} characters")
        match meaning:
            case "employee_number":
                if not filled:
                    raise ValueError("it is empty")
                return {meaning: _whole(" ".join(filled[0].split()))}
            case "groups":
                names = [name for column, cell in pairs for name in column.groups(cell)]
                return {"groups": list(dict.fromkeys(names))}
            case "card":
                return {"cards": self._cards(pairs, found.get("facility", []))}
            case "valid_from" | "valid_until":
                days = [dates.read(cell, self.order, self.today) for cell in filled]
                narrowest = max if meaning == "valid_from" else min
                return {meaning: narrowest(days, default=None)}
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


def _marks_a_leaver(name: str, alone: bool) -> bool:
    """As in `Example Person (left)`, or a line that says `Leavers` above some of the rows."""
    asides = re.split(r"[(\[*]| [-–] ", name)[1:]
    return values.speak_of_leaving([name] if alone else asides)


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
    if power := _EXPONENT.fullmatch(text):
        decimals = power[1] or ""
        if not len(decimals.rstrip("0")) <= int(power[2][:9]) <= len(decimals):
            raise ValueError(f"{text} has lost digits: format the column as text, and export again")
        return str(int(Decimal(text.replace(",", "."))))
    return re.sub(r"^(\d+)(\.00?|,0)$", r"\1", unicodedata.normalize("NFKC", text))
