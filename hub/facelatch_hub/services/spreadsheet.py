"""Reading a list of people as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from typing import Any, Literal

from facelatch_hub.errors import Invalid
from facelatch_hub.services.groups import SEPARATORS

MAX_BYTES = 10_000_000
MAX_ROWS = 50_000
MAX_COLUMNS = 500
MAX_TITLE_ROWS = 20

DateOrder = Literal["dmy", "mdy"]

# Headings are compared without case, spaces or punctuation.
_HEADINGS = {
    "employee_number": "employeenumber employeeno employeeid employee staffnumber staffno staffid "
    "personnelnumber",
    "name": "name fullname displayname employeename",
    "first_name": "firstname givenname forename",
    "last_name": "lastname surname familyname",
    "groups": "groups group",
    "card": "card cardnumber cardno badge badgenumber",
    "valid_from": "validfrom from startdate start",
    "valid_until": "validuntil validto until enddate end expires expiry expirydate",
    "hours": "hours",
    "enabled": "enabled active",
}
_FIELDS = {heading: field for field, all_ in _HEADINGS.items() for heading in all_.split()}
_YES, _NO = {"yes", "y", "true", "1", "active"}, {"no", "n", "false", "0", "inactive"}
_WORDY_DATES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


@dataclass(frozen=True)
class Row:
    """`values` are keys of `people.Details`, for the columns that the file has."""

    line: int
    values: dict[str, Any]
    error: str | None


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    ignored_columns: list[str]


def read(data: bytes, dates: DateOrder | None = None) -> Sheet:
    if len(data) > MAX_BYTES:
        raise Invalid(f"the file is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Invalid('the file is not UTF-8 text: save it as "CSV UTF-8"')
    headings, records = _table(text)
    if len(headings) > MAX_COLUMNS:
        raise Invalid(f"the file has more than the limit of {MAX_COLUMNS} columns")
    fields = [_field(heading) for heading in headings]
    if twice := [field for field in fields if field and fields.count(field) > 1]:
        raise Invalid(f"two columns both mean {twice[0]}: remove one")
    listed = (each for each in records if each[1] != headings)  # repeated on each printed page
    if len(lines := list(islice(listed, MAX_ROWS + 1))) > MAX_ROWS:
        raise Invalid(f"the file has more than the limit of {MAX_ROWS:,} rows")
    rows = [_row(line, cells, fields, dates) for line, cells in lines]
    ignored = [name for name, field in zip(headings, fields, strict=True) if name and not field]
    return Sheet(rows, ignored)


def _table(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The delimiter is whichever makes a line near the top read as our headings."""
    for delimiter in ",;\t|":
        records = _records(text, delimiter)
        try:
            for _, cells in islice(records, MAX_TITLE_ROWS):
                fields = set(map(_field, cells))
                if "employee_number" in fields and fields & {"name", "last_name"}:
                    return cells, records
        except Invalid:
            continue
    raise Invalid('no line of headings was found: it needs "Employee number" and "Name"')


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            while len(cells) > MAX_COLUMNS and not cells[-1]:  # a row that was formatted whole
                cells.pop()
            if any(tidy := [_tidy(cell) for cell in cells[: MAX_COLUMNS + 1]]):
                yield line, tidy
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(f"line {line} has a stray quotation mark or a huge cell ({error})") from None


def _tidy(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())
    as_text = re.fullmatch(r'="(.*)"|\'(\d.*)', text)  # how spreadsheets protect leading zeros
    return (as_text[1] or as_text[2] or "") if as_text else text


def _field(heading: str) -> str | None:
    return _FIELDS.get("".join(filter(str.isalnum, heading.casefold())))


def _row(line: int, cells: list[str], fields: list[str | None], dates: DateOrder | None) -> Row:
    padded = cells + [""] * (len(fields) - len(cells))
    texts = {field: cell for field, cell in zip(fields, padded, strict=False) if field}
    joined = f"{texts.pop('first_name', '')} {texts.pop('last_name', '')}".strip()
    texts["name"] = texts.get("name") or joined
    values: dict[str, Any] = {key: texts[key] for key in ("employee_number", "name")}
    if any(cells[len(fields) :]):
        return Row(line, values, "it has more cells than there are headings: is a comma unquoted?")
    for field, text in texts.items():
        try:
            if text or field != "enabled":
                values[field] = _value(field, text, dates)
        except ValueError as error:
            return Row(line, values, f"{field}: {error}")
    return Row(line, values, None)


def _value(field: str, text: str, dates: DateOrder | None) -> Any:
    if field in ("employee_number", "name") and not text:
        raise ValueError("it is empty")
    if field in ("employee_number", "card") and re.fullmatch(r"\d[.,]\d+E\+\d+", text, re.I):
        raise ValueError(f"{text} has lost digits: format the column as text, and export again")
    if field == "groups":
        return [name.strip() for name in re.split(f"[{SEPARATORS}]", text) if name.strip()]
    if not text:
        return None
    match field:
        case "card":
            return re.sub(r"[.,]0$", "", text)
        case "hours":
            return [span.strip() for span in re.split("[;|]", text) if span.strip()]
        case "valid_from" | "valid_until":
            return _date(text, dates)
        case "enabled" if text.casefold() in _YES | _NO:
            return text.casefold() in _YES
        case "enabled":
            raise ValueError(f"{text} is neither yes nor no")
    return text


def _date(text: str, order: DateOrder | None) -> date:
    day = re.sub(r"[ T]0?0:00(:00(\.0+)?)?(Z|\+00:00)?$| 12:00(:00)? AM$", "", text)
    readings = set()
    formats = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"]}
    numeric = formats[order] if order else formats["dmy"] + formats["mdy"]
    for pattern in ("%Y %m %d", *_WORDY_DATES, *numeric):
        try:
            readings.add(datetime.strptime(" ".join(re.split(r"[-/., ]+", day)), pattern).date())
        except ValueError:
            continue
    if len(readings) > 1:
        raise ValueError(f"{text} could be day or month first: say which, or write 2027-03-01")
    if not readings:
        raise ValueError(f"{text} is not a date such as 2027-03-01")
    return readings.pop()
