"""The worksheets of an `.xlsx` file, as the text that their cells show."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

import openpyxl
from openpyxl.comments.comment_sheet import CommentSheet
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import range_boundaries
from openpyxl.xml.constants import COMMENTS_NS
from openpyxl.xml.functions import fromstring

from facelatch_hub.errors import Invalid
from facelatch_hub.stafflist.records import MAX_CELL, MAX_COLUMNS, MAX_ROWS, Record, tidy, too_long

MAX_UNPACKED_BYTES = 100_000_000
MAX_SHEETS = 50
MAX_ELEMENTS, MAX_EMPTY_ELEMENTS = 6_000_000, 2_000_000  # a filled cell is two, an empty one one
LAST_ROW, LAST_COLUMN = 2**20, 2**14  # Excel's own

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_CELL = re.compile(rb"<(?:\w{1,20}:)?c[ >/]")
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def sheets(data: bytes) -> dict[str, Iterator[Record]]:
    """Those that are not hidden, by name."""
    with _understood():
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Invalid(f"the workbook unpacks to over the limit of {MAX_UNPACKED_BYTES:,} bytes")
        _check_size(archive)
        book = _open(data, values=True)
    if len(book.worksheets) > MAX_SHEETS:
        raise Invalid(f"the workbook has more than the limit of {MAX_SHEETS} sheets")
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return {sheet.title: _records(data, archive, sheet) for sheet in visible}


def _check_size(archive: zipfile.ZipFile) -> None:
    """By counting bytes, since millions of empty cells pack into a few KB and parse for minutes."""
    elements = empty = 0
    for part in archive.infolist():
        if part.filename.startswith("xl/media/"):
            continue
        with archive.open(part) as stream:
            while chunk := stream.read(2**18):
                elements += chunk.count(b"<") - chunk.count(b"</")
                empty += chunk.count(b"/>")
                endless_row = b"row" not in chunk and len(_CELL.findall(chunk)) > LAST_COLUMN
                if endless_row or elements > MAX_ELEMENTS or empty > MAX_EMPTY_ELEMENTS:
                    raise _too_many_cells()


def _too_many_cells() -> Invalid:
    return Invalid(
        "the workbook is past the limit on cells, in which empty ones count: "
        "copy the list into a new workbook, or save it as CSV"
    )


def _open(data: bytes, values: bool) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values)


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except Invalid:
        raise
    except Exception:  # openpyxl has no error class of its own for a damaged file
        raise Invalid("the file is damaged, or no .xlsx workbook: save it again as .xlsx") from None


def _records(data: bytes, archive: zipfile.ZipFile, sheet: Any) -> Iterator[Record]:
    with _understood():
        # A streamed sheet tells neither of its merged cells nor whether it has formulas.
        xml = archive.read(sheet._worksheet_path)
        merged = [range_boundaries(found.decode()) for found in _MERGED.findall(xml)]
        merged_down_to = {
            (top, left - 1): bottom for left, top, _, bottom in merged if left <= MAX_COLUMNS
        }
        comments, spanned = _comments(archive, sheet._worksheet_path), 0
        formulas = _rows(_open(data, values=False)[sheet.title]) if _FORMULA.search(xml) else None
        above: dict[int, tuple[int, str]] = {}
        for line, row in enumerate(_rows(sheet), 1):
            if line > LAST_ROW:
                raise Invalid(f"the sheet has more than {LAST_ROW:,} rows")
            written = next(formulas) if formulas else ()
            spanned += len(row)
            if len(row) > LAST_COLUMN or spanned > MAX_ROWS * MAX_COLUMNS:
                raise _too_many_cells()
            row = _without_empty_end(row, written)
            if any(isinstance(cell.value, str) and len(cell.value) > MAX_CELL for cell in row):
                raise too_long(line)
            cells = [_text(cell.value) for cell in row]
            for index, text in enumerate(cells):
                if (line, index) in merged_down_to:
                    above[index] = merged_down_to[line, index], text
            if (fault := _fault(row, written)) or any(cells):
                for index, (bottom, text) in above.items():
                    if line <= bottom:
                        cells += [""] * (index + 1 - len(cells))
                        cells[index] = text
                while cells and not cells[-1]:
                    cells.pop()
                yield Record(line, cells[: MAX_COLUMNS + 1], fault, comment=comments.get(line, ""))


def _without_empty_end(row: Any, written: Any) -> Any:
    filled = (n for n, cell in enumerate(written or row, 1) if cell.value is not None)
    return row[: max(filled, default=0)]


def _comments(archive: zipfile.ZipFile, sheet_path: str) -> dict[int, str]:
    """By line."""
    found: dict[int, str] = {}
    if (path := get_rels_path(sheet_path)) in archive.namelist():
        for part in get_dependents(archive, path).find(COMMENTS_NS):
            for place, comment in CommentSheet.from_tree(
                fromstring(archive.read(part.target))
            ).comments:
                line = range_boundaries(place)[1]
                found[line] = f"{found.get(line, '')} {tidy(comment.text[:MAX_CELL])}".strip()
    return found


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state too small a size, and rows would be missed
    yield from sheet.iter_rows()


def _fault(row: Any, written: Any) -> str | None:
    for cell, formula in zip(row, written, strict=False):
        if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
            return f"the formula in {formula.coordinate} has no result: open the file, and save it"
    if any(cell.value is not None and cell.has_style and cell.font.strike for cell in row):
        return "it is struck through: delete what is meant to be gone, or take the line off it"
    return None


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, timedelta):  # as 45:30 becomes
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, int | float) and abs(value) >= 1e15:
        return f"{value:.14E}"  # Excel keeps 15 digits, so the rest are lost
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return tidy(str(value))
