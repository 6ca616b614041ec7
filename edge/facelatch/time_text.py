"""Lengths of time and days, as people type them."""

import re
from datetime import date

from facelatch.errors import FacelatchError

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def seconds_in(duration: str) -> float | None:
    """Of text such as `90s` or `1.5 h`. None if it is anything else."""
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", duration.strip().lower(), re.ASCII)
    return float(match[1]) * _UNITS_S[match[2]] if match else None


def day_option(text: str | None) -> date | str | None:
    """An option that was left out, or is `none`, stays as it is."""
    try:
        return text if text is None or text == "none" else date.fromisoformat(text)
    except ValueError:
        raise FacelatchError(f"{text} is not a date: write it as 2027-03-01") from None
