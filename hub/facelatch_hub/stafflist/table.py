"""Finding the table in a file: its delimiter or its worksheet, its headings and its rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, islice, zip_longest

from facelatch_hub.errors import Invalid
from facelatch_hub.stafflist import leaving, values
from facelatch_hub.stafflist.headings import NAMING, is_weak
from facelatch_hub.stafflist.records import (
    MAX_BYTES,
    MAX_CELL,
    MAX_COLUMNS,
    MAX_ROWS,
    Record,
    key,
    tidy,
    too_long,
)

MAX_TITLE_ROWS = 20

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FOOTER = re.compile(
    r"((grand |sub)?totals?|count|page \d+|end of \w+|(generated|printed|exported)|\d+ rows?)\b",
    re.IGNORECASE,
)

Recognise = Callable[[str], str | None]


@dataclass(frozen=True)
class Table:
    headings: list[str]
    records: list[Record]
    titles: list[Record]
    footers: list[Record]
    sheet: str


@dataclass(frozen=True)
class _Candidate:
    understood: int  # headings, or 0 if none of them is a name
    headings: Record
    rest: Iterator[Record]
    titles: list[Record] = field(default_factory=list)
    sheet: str = ""


def read(data: bytes, recognise: Recognise, encoding: str | None, sheet: str | None) -> Table:
    if len(data) > MAX_BYTES:
        raise Invalid(f"the file is larger than the limit of {MAX_BYTES:,} bytes")
    if data.startswith(_OLD_EXCEL):
        raise Invalid("the file is an old .xls, or has a password: save it as a plain .xlsx")
    is_workbook = data.startswith(_ZIP)
    if is_workbook:
        found = _in_workbook(data, recognise, sheet)
    else:
        text = _decoded(data, encoding)
        tries = [_candidate(_records(text, delimiter), recognise) for delimiter in ",;\t|"]
        found = max(tries, key=lambda each: (each.understood, len(each.headings.cells)))
    headings = found.headings.cells
    if len(headings) > MAX_COLUMNS:
        raise Invalid(f"the file has more than the limit of {MAX_COLUMNS} columns")
    if not found.understood and len(headings) < 2:
        raise Invalid('no line of headings was found, such as "Employee number" and "Name"')
    listed = (each for each in found.rest if not _repeats(each, found.headings))
    if len(records := list(islice(listed, MAX_ROWS + 1))) > MAX_ROWS:
        raise Invalid(f"the file has more than the limit of {MAX_ROWS:,} rows")
    if not is_workbook and records and records[-1].fault:
        raise Invalid(records[-1].fault)
    for record in (*found.titles, found.headings, *records):
        if max(map(len, record.cells), default=0) > MAX_CELL:
            raise too_long(record.line)
    footers = []
    while records and _is_footer(records[-1]):
        footers.append(records.pop())
    _check_one_table(found, records, cache(recognise))
    if is_workbook:  # it stores no empty cell, so none of its rows is cut short
        width = len(headings)
        records = [replace(r, cells=r.cells + [""] * (width - len(r.cells))) for r in records]
    headings = [" ".join(heading.split()) for heading in headings]
    return Table(headings, records, found.titles, footers, found.sheet)


def _repeats(record: Record, headings: Record) -> bool:
    """As at the top of each printed page."""
    pairs = zip_longest(record.cells, headings.cells, fillvalue="")
    return all(key(cell) == key(heading) for cell, heading in pairs)


def _check_one_table(found: _Candidate, records: list[Record], recognise: Recognise) -> None:
    """No row may be lost above the headings, or be read under those of another table."""
    line = found.headings.line
    for record in (*found.titles, *records):
        if _reads_as_headings(record, recognise):
            first, second = sorted((line, record.line))
            raise Invalid(
                f"the file has two different lines of headings, {first} and {second}: "
                "put all the people under one"
            )
    for record in found.titles:
        if _reads_as_a_row(record, records[:1000]):
            raise Invalid(
                f"line {record.line} looks like a person, and stands above the headings in line "
                f"{line}: move it beneath them, or delete it"
            )


def _reads_as_headings(record: Record, recognise: Recognise) -> bool:
    cells = [cell for cell in record.cells if cell]
    words = [cell for cell in cells if len(cell) < 60 and not cell[-1].isdigit()]
    if 2 * len(words) < len(cells):
        return False
    # `Active` heads a column, and also fills one.
    known = [cell for cell in words if recognise(cell) and values.lets_in(cell, "status") is None]
    if not known:
        return False
    meanings = set(map(recognise, known)) - {"ignore"}
    return (
        bool(meanings & NAMING)
        and (len(meanings) > 1 or len(cells) == 1)
        and not all(map(is_weak, known))
    )


def _reads_as_a_row(title: Record, records: list[Record]) -> bool:
    """Each cell has the form of one beneath it, and one of them a word or a number's pattern."""
    filled = {index: cell for index, cell in enumerate(title.cells) if cell}
    first = next(iter(filled.values()), "")
    if len(filled) < 2 or first.endswith(":") or _FOOTER.match(first):
        return False
    alike = False
    for index, cell in filled.items():
        beneath = {_pattern(text) for each in records for text in each.cells[index : index + 1]}
        if not any(text and ("0" in text) == ("0" in _pattern(cell)) for text in beneath):
            return False
        alike |= _pattern(cell) in beneath
    return alike


def _pattern(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _decoded(data: bytes, encoding: str | None) -> str:
    try:
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise Invalid(f"{encoding} is not an encoding such as windows-1252", "encoding") from None
    except ValueError:
        text = "\0"
    if "\0" in text or text.startswith("ï»¿"):
        raise Invalid(
            f'the file is not {encoding or "UTF-8"} text: save it as .xlsx or "CSV UTF-8", or name '
            "its encoding (Excel's ordinary CSV is windows-1252, and its Unicode text is utf-16)"
        )
    return text.removeprefix("\ufeff").removesuffix("\x1a")


def _in_workbook(data: bytes, recognise: Recognise, name: str | None) -> _Candidate:
    from facelatch_hub.stafflist import workbook  # openpyxl is slow to import

    sheets = workbook.sheets(data)
    if name is not None:
        if name not in sheets:
            raise Invalid(f"there is no sheet {name}, only {', '.join(sheets)}", "sheet")
        sheets = {name: sheets[name]}
    found = {title: _candidate(records, recognise) for title, records in sheets.items()}
    filled = [title for title, each in found.items() if each.headings.cells]
    lists = [title for title in filled if found[title].understood or leaving.word_in(title)]
    lists = lists or filled
    if len(lists) > 1:  # one of them may be the leavers
        raise Invalid(f"several sheets could list people ({', '.join(lists)}): name one", "sheet")
    return replace(found[lists[0]], sheet=lists[0]) if lists else _candidate(iter(()), recognise)


def _candidate(records: Iterator[Record], recognise: Recognise) -> _Candidate:
    """The line near the top that reads best as headings; failing that, the first that is full."""
    top = list(islice(records, MAX_TITLE_ROWS))

    def score(index: int) -> tuple[int, int]:
        cells = [cell for cell in top[index].cells if 0 < len(cell) < 200]
        meanings = set(map(recognise, cells)) - {None, "ignore"}
        return (len(meanings), 0) if meanings & NAMING else (0, min(len(cells), 3))

    if not top:
        return _Candidate(0, Record(0, []), records)
    best = max(range(len(top)), key=score)
    return _Candidate(score(best)[0], top[best], chain(top[best + 1 :], records), top[:best])


def _records(text: str, delimiter: str) -> Iterator[Record]:
    lines = io.StringIO(text, newline=None)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    ends_within_a_line = not text.endswith(("\n", "\r"))
    last_line = lines.getvalue().count("\n") + 1
    try:
        for cells in reader:
            while len(cells) > MAX_COLUMNS and not cells[-1]:  # a row that was formatted whole
                cells.pop()
            if any(tidied := [tidy(cell) for cell in cells[: MAX_COLUMNS + 1]]):
                unfinished = ends_within_a_line and reader.line_num == last_line
                yield Record(line, tidied, unfinished=unfinished)
            line = reader.line_num + 1
    except csv.Error as error:  # no error yet, since a wrong delimiter causes it too
        yield Record(line, [], f"line {line} has a stray quotation mark or a huge cell ({error})")


def _is_footer(record: Record) -> bool:
    first, *others = [cell for cell in record.cells if cell] or [""]
    sums = all(re.fullmatch(r"[\d., ]+", cell) for cell in others)
    return bool(_FOOTER.match(first)) and sums and (not others or " " not in first)
