"""The worksheets of an `.xlsx` file, as the text that their cells show."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from facelatch_hub.errors import Invalid
from facelatch_hub.stafflist.records import MAX_COLUMNS, Record, tidy

MAX_UNPACKED_BYTES = 100_000_000
MAX_SHEETS = 50
LAST_ROW = 2**20  # Excel's own

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def sheets(data: bytes) -> dict[str, Iterator[Record]]:
    """Those that are not hidden, by name."""
    with _understood():
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Invalid(f"the workbook unpacks to over the limit of {MAX_UNPACKED_BYTES:,} bytes")
        book = _open(data, values=True)
    if len(book.worksheets) > MAX_SHEETS:
        raise Invalid(f"the workbook has more than the limit of {MAX_SHEETS} sheets")
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return {sheet.title: _records(data, archive, sheet) for sheet in visible}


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
        merged_down_to = {(top, left - 1): bottom for left, top, _, bottom in merged}
        formulas = _rows(_open(data, values=False)[sheet.title]) if _FORMULA.search(xml) else None
        above: dict[int, tuple[int, str]] = {}
        for line, row in enumerate(_rows(sheet), 1):
            if line > LAST_ROW:
                raise Invalid(f"the sheet has more than {LAST_ROW:,} rows")
            written = next(formulas) if formulas else ()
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
                yield Record(line, cells[: MAX_COLUMNS + 1], fault)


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
    if isinstance(value, int | float) and abs(value) >= 1e15:
        return f"{value:.14E}"  # Excel keeps 15 digits, so the rest are lost
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return tidy(str(value))
