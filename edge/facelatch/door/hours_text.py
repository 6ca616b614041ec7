"""Hours as people type them, such as `Monday to Friday, 9am-5pm`, turned into spans."""

import re
import unicodedata
from typing import NamedTuple

WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
HOLIDAY = "holiday"
DAY_MIN = 24 * 60
NOON_MIN = 12 * 60

_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {
    **{name[:length]: name[:3] for name in _NAMES for length in range(2, len(name) + 1)},
    **{f"{name}s": name[:3] for name in _NAMES},
    "m": "mon",
    "w": "wed",
    "weds": "wed",
    "f": "fri",
    **dict.fromkeys(("holiday", "holidays"), HOLIDAY),
    **dict.fromkeys(("weekday", "weekdays"), "mon-fri"),
    **dict.fromkeys(("weekend", "weekends"), "sat,sun"),
    "daily": "daily",
}
_RESPELT = (
    (r"[‐-―−]|\b(to|through|thru|until|till?)\b", "-"),
    (r"\b24 ?[/x] ?7\b|\b(always|(at )?any ?time|every ?day|all days|7 days( a week)?)\b", "daily"),
    (r"\ball day\b|(?<!-)(?<!- )\b24 ?(hours|hrs|h)\b", "00:00-24:00"),
    (r"\b(public|bank) (?=holiday)|\b(from|on|every)\b|[()]", " "),
    (r"(?<![a-z])([ap])\.? ?m\b\.?", r"\1m"),
    (r"(\b12 ?)?\b(noon|midday)\b", "12pm"),
    (r"(\b12 ?)?\bmidnight\b", "12am"),
    (r"(?<=[a-z])[.:]+", " "),
    (r"\band\b|[&/+;]", ","),
    (r"\s*-\s*", "-"),
)
_CLOCK = r"(\d\d?)(?:[:.h]?([0-5]\d)(?::00)?)? ?(?:([ap])m?\b|h\b)?"
_TIMES = re.compile(rf"(?<![\d:.]){_CLOCK}-{_CLOCK}(?![\d:.])", re.ASCII)


class _Clock(NamedTuple):
    hour: str
    minute: str | None
    half: str | None  # "a" or "p"

    @property
    def either_half(self) -> bool:
        return not self.half and 1 <= int(self.hour) <= 12

    def readings(self, by_twelves: bool) -> list[int]:
        """Minutes since midnight."""
        hour, minute = int(self.hour), int(self.minute or 0)
        if self.half and not 1 <= hour <= 12:
            return []
        if self.half or (by_twelves and self.either_half and not self.hour.startswith("0")):
            return [hour % 12 * 60 + minute + NOON_MIN * (h == "p") for h in self.half or "ap"]
        return [hour * 60 + minute]


def spans(text: str, zeros_count: bool = True) -> list[str]:
    """A leading zero marks the 24-hour clock, unless a spreadsheet may have added it."""
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    for pattern, replacement in _RESPELT:
        plain = re.sub(pattern, replacement, plain)
    found = list(_TIMES.finditer(plain))
    between = _TIMES.sub("\n", plain).split("\n")
    days = [_days(part, text) for part in between]
    if not any(days) or plain.endswith(","):
        raise ValueError(f"{text!r} is not days and hours such as 'mon-fri 08:00-18:00'")
    times = [_times(match, text, zeros_count) for match in found]
    if times and not days[0]:  # 9am-5pm Mon-Fri
        days, times = days[:0:-1], times[::-1]
    written, latest = [], ""
    for own, between_times in zip(days, times, strict=False):
        if not (latest := own or latest):
            raise ValueError(f"{text!r} has times without their days")
        written.append(f"{latest} {between_times}".removesuffix(" 00:00-24:00"))
    if not times:
        return days
    if any(days[len(times) :]):
        raise ValueError(f"{text!r} has days without their times: add them, or 'all day'")
    return written


def _days(part: str, text: str) -> str:
    days = []
    for word in part.strip(" ,-").replace(",", " ").split():
        ends = [_DAYS.get(end, "") for end in word.split("-")]
        if not all(ends) or (len(ends) > 1 and (len(ends) > 2 or not set(ends) <= set(WEEK))):
            raise ValueError(
                f"{text!r} is not hours such as 'mon-fri 08:00-18:00': {word!r} is not understood"
            )
        days.append("-".join(ends))
    return ",".join(dict.fromkeys(days))


def _times(match: re.Match[str], text: str, zeros_count: bool) -> str:
    first, last = _Clock(*match.group(1, 2, 3)), _Clock(*match.group(4, 5, 6))
    by_twelves = bool(first.half or last.half)
    pairs = [
        (start, end or DAY_MIN)
        for start in first.readings(by_twelves)
        for end in last.readings(by_twelves)
        if start < DAY_MIN and end <= DAY_MIN and start != end
    ]
    if not pairs:
        raise ValueError(f"{text!r} needs two different times from 00:00 to 24:00")
    # In 9-5pm, the bare time is in whichever half of the day makes the span shorter.
    start, end = min(pairs, key=lambda pair: (pair[1] - pair[0]) % DAY_MIN)
    if first.either_half and last.either_half:
        overnight = end < start and not (zeros_count and last.hour.startswith("0"))
        small_hours = len(first.hour) == 1 and int(first.hour) < 6
        if overnight or small_hours:
            raise ValueError(
                f"{text!r} is ambiguous, since {last.hour}:{last.minute or '00'} could be morning "
                "or afternoon: add am and pm, or use the 24-hour clock, as in 09:00-17:00"
            )
    return "{:02}:{:02}-{:02}:{:02}".format(*divmod(start, 60), *divmod(end, 60))
