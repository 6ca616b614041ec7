"""Writing CSV for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator

from facelatch.spreadsheet import inert


def as_csv(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Line by line, with a byte-order mark, and no cell that is a formula."""
    yield "\ufeff" + _line(headings)
    yield from map(_line, rows)


def _line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerow(map(inert, cells))
    return text.getvalue()
