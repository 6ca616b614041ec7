"""Lengths of time and days, as people type them."""

import re
from datetime import date, time

from facelatch.errors import FacelatchError

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def seconds_in(duration: str) -> float | None:
    """Of text such as `90s` or `1.5 h`. None if it is anything else."""
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", duration.strip().lower(), re.ASCII)
    return float(match[1]) * _UNITS_S[match[2]] if match else None


def period_options(first: str | None, last: str | None, freeze: str | None) -> dict[str, object]:
    """The keys of a `Period` that these options set. `none` clears them."""
    keys: dict[str, object] = {}
    for text, names in (
        (first, ("valid_from", "from_time")),
        (last, ("valid_until", "until_time")),
    ):
        if text is not None:
            keys.update(zip(names, _day_and_time(text), strict=True))
    if freeze is not None:
        days = [None, None] if freeze == "none" else list(map(_day, freeze.split("..")))
        if len(days) != 2:
            raise FacelatchError("write a freeze as its first and last day: 2027-07-01..2027-07-31")
        keys["frozen_from"], keys["frozen_until"] = days
    return keys


def _day_and_time(text: str) -> tuple[date | None, time | None]:
    day, _, at = text.replace("T", " ").partition(" ")
    try:
        return None if text == "none" else _day(day), time.fromisoformat(
            at.zfill(5)
        ) if at else None
    except ValueError:
        raise FacelatchError(f"{at} is not a time of day: write it as 14:30") from None


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise FacelatchError(f"{text} is not a date: write it as 2027-03-01") from None
