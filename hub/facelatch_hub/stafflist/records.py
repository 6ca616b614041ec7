"""A line of a CSV file or of a worksheet, as text, and the limits on both."""

import re
import unicodedata
from dataclasses import dataclass

from facelatch_hub.errors import Invalid

MAX_BYTES = 10_000_000
MAX_ROWS = 50_000
MAX_COLUMNS = 500
MAX_CELL = 32_767  # as in Excel

_ALREADY_TIDY = re.compile(r"\w[!-~]*( [!-~]+)*", re.ASCII)
_NO_LETTERS = re.compile(r"[\W_]+")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))


@dataclass(frozen=True)
class Record:
    line: int
    cells: list[str]
    fault: str | None = None
    unfinished: bool = False  # the file ends within this line
    comment: str = ""  # what a workbook has pinned to its cells

    @property
    def text(self) -> str:
        return " ".join(dict.fromkeys(filter(None, (*self.cells, self.comment))))


def too_long(line: int) -> Invalid:
    return Invalid(f"line {line} has a cell that is past the limit of {MAX_CELL:,} characters")


def tidy(cell: str) -> str:
    """Line breaks stay, since they part the items of a list."""
    if _ALREADY_TIDY.fullmatch(cell):
        return cell
    lines = unicodedata.normalize("NFC", cell).translate(_INVISIBLE).splitlines()
    text = "\n".join(" ".join(words) for line in lines if (words := line.split()))
    as_text = re.fullmatch(r'="(.*)"|\'(\d.*)', text)  # how spreadsheets protect leading zeros
    return (as_text[1] or as_text[2] or "") if as_text else text


def key(text: str) -> str:
    """Headings and values are compared without case, accents, spaces or punctuation."""
    plain = text.lower() if text.isascii() else unicodedata.normalize("NFKD", text.casefold())
    return _NO_LETTERS.sub("", plain)[:200] or text[:200]
