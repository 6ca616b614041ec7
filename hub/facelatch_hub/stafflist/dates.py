"""Dates as spreadsheets write them. One that reads two ways is refused."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from datetime import date, time
from functools import lru_cache
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = re.compile(r"(?:[ t]|, )(\d\d?:\d\d)(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[+-]\d\d:?\d\d)?$")
_LAST_MINUTE = time(23, 59)
_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(st|nd|rd|th)\b|\bof\b")
_RESEMBLING = re.compile(
    r"(?<![\d./-])\d{1,4}([-/.]) ?\d\d?\1 ?\d{1,4}(?![\d./-]\d)|^\d\d?[-/. ]\d\d?([ ]\d{2,4})?$"
    r"|(?<![\w@.+-])(19|20)\d\d(?![\da-z@.-])|\d[-. ]*[^\W\d]{3,9}[-. ]+\d\d$"
)
_DD, _MM, _YY = r"(0[1-9]|[12]\d|3[01])", r"(0[1-9]|1[0-2])", r"((19|20)\d\d|[1-3]\d)"
_AS_NUMBERS = [
    re.compile(form)
    for form in (
        *(r"[3-6]\d{4}([.,]\d+)?", r"(19|20)\d\d", r"1\d{9}(\d{3})?"),  # day count, year, Unix time
        *(_YY + _MM + _DD, _DD + _MM + _YY, _MM + _DD + _YY),
    )
]


class Ambiguous(ValueError):
    """Knowing the order of day, month and year would settle it."""


def resembles(text: str) -> bool:
    """In any language, and also as a spreadsheet's day count or a Unix time."""
    return bool(_RESEMBLING.search(text[:200]) or any(f.fullmatch(text) for f in _AS_NUMBERS))


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\d+|\d{5}[.,]\d+", text))


def could_be_days(numbers: Collection[str]) -> bool:
    """Some of any column of numbers read as days by chance, so nearly all must, in one form."""
    given = [number for number in numbers if number.strip("09")]
    fitting = max(sum(bool(form.fullmatch(n)) for n in given) for form in _AS_NUMBERS)
    return bool(given) and fitting >= 0.9 * len(given)


@lru_cache(4096)
def read(text: str, order: DateOrder | None) -> date:
    plain = unicodedata.normalize("NFKC", text[:100]).casefold()
    clock = _TIME.search(plain)
    plain = _FILLER.sub(" ", plain[: clock.start()] if clock else plain)
    if re.fullmatch(r"\d{5}([.,]\d+)?", plain):
        raise ValueError(f"{text} is a spreadsheet's day count: format the column as dates")
    plain = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", plain)
    readings = _readings(re.findall(r"\d+|[^\W\d年月日]+", plain), order)
    if not readings:
        raise ValueError(f"{text} is not a date such as 2027-03-01")
    if len(days := list(dict.fromkeys(readings.values()))) > 1:
        first = {"d": "day", "m": "month", "y": "year"}
        which = " or ".join(first[each[0]] for each in readings)
        raise Ambiguous(
            f"{text} is ambiguous: it could be {which} first ({' or '.join(map(str, days))}). "
            "Say which, or write it as 2027-03-01"
        )
    return days[0]


def time_in(text: str) -> time | None:
    """None for the whole day, which systems write as its first minute or its last."""
    if not (clock := _TIME.search(unicodedata.normalize("NFKC", text[:100]).casefold())):
        return None
    hour, minute = map(int, clock[1].split(":"))
    if minute > 59 or hour > (12 if clock[4] else 23):
        raise ValueError(f"{text} has no time such as 14:30")
    found = time(hour % 12 + 12 * (clock[4] == "pm") if clock[4] else hour, minute)
    if found in (time.min, _LAST_MINUTE):
        return None
    if clock[5]:
        raise ValueError(f"{text} names a time zone: write the site's own time, without one")
    return found


def _readings(parts: list[str], order: DateOrder | None) -> dict[str, date]:
    if len(parts) != 3:
        return {}
    orders: list[str] = [order] if order else ["dmy", "mdy", "ymd"]
    if len(parts[0]) == 4 and parts[0].isdigit():
        orders = ["ymd"]
    elif parts[0] in _MONTH:
        orders = ["mdy"]
    elif parts[1] in _MONTH:  # 25-Mar-27 is Excel's own form
        orders = ["ymd" if order == "ymd" and len(parts[2]) < 4 else "dmy"]
    elif order == "ymd" and len(parts[2]) == 4:
        orders = ["dmy", "mdy"]
    readings = {}
    for each in orders:
        year, month, day = (parts[each.index(letter)] for letter in "ymd")
        with suppress(ValueError, OverflowError):
            century = {2: 2000 if int(year) < 69 else 1900, 4: 0}.get(len(year))
            if century is not None:
                readings[each] = date(
                    century + int(year), _MONTH.get(month) or int(month), int(day)
                )
    return readings
