"""Stored values and their changes, in words for a person."""

import re
from collections.abc import Iterable, Mapping, Sequence

from facelatch_hub.models import Person

OWN_HOURS = "as their groups allow"  # what it means that a person has none

_LABELS = {
    "valid_from": "first day",
    "valid_until": "last day",
    "from_time": "time on the first day",
    "until_time": "time on the last day",
    "enabled": "access switched on",
    "other_cards": "further cards",
    "card_only": "card alone is enough",
    "longer_release": "longer to open the door",
    "retention_days": "days that an unused face is kept",
    "active": "may log in",
    "release_s": "unlocked for",
    "longer_release_s": "unlocked for longer for",
    "held_open_s": "counts as left open after",
    "reset_s": "anti-passback ends after",
    "passback_reset_s": "anti-passback ends after",
    "require_pin": "asks for a PIN",
    "all_doors": "every door",
    "hold_open": "hours kept unlocked",
    "timezone": "time zone",
}
_SETTINGS = {
    "release_s": "the time that it stays unlocked",
    "longer_release_s": "the time for those who need longer",
    "held_open_s": "the time until it counts as left open",
    "passback_reset_s": "the time after which anti-passback ends",
    "stranger_chance": "the chance of admitting a stranger",
    "require_pin": "asking for a PIN",
    "require_consent": "asking for consent",
    "hold_open": "keeping it unlocked",
    "anti_passback": "anti-passback",
    "valid_from": "the first day",
    "valid_until": "the last day",
    "from_time": "the time on the first day",
    "until_time": "the time on the last day",
    "frozen_from": "the freeze's first day",
    "frozen_until": "the freeze's last day",
    "employee_number": "the employee number",
    "other_cards": "further cards",
    "retention_days": "the days that an unused face is kept",
}
_CODE_WORDS = {
    r"^the hub's (?=\w+ (is|needs) )": "",
    r": a door's formats count once .*": ". If the card is right, tell your installer",
    r"is above hub\.\w+_s, which is ([\d.]+)": r"is above the \1 s that its installer allows",
    r"is above hub\.\w+, which is ([\d.e-]+)": r"is above the \1 that its installer allows",
    r"is above hub\.\w+": "is above what its installer allows",
    r"needs hub\.allow_\w+": "needs its installer's permission",
    r": or set rules\.timezone": "",
    r"\b(String|Tuple|List|Frozenset|Value) should": "it should",
    r" after validation": "",
}


def in_words(text: str) -> str:
    """A door's or a service's message, without code names or raw seconds."""
    for pattern, words in _CODE_WORDS.items():
        text = re.sub(pattern, words, text)
    return with_durations(re.sub(r"\b[a-z]+_\w+", lambda key: _SETTINGS.get(key[0], key[0]), text))


def sentence(text: object) -> str:
    words = str(text).strip()
    stop = "" if not words or words.endswith((".", "?", "!")) else "."
    return words[:1].upper() + words[1:] + stop


def listed(items: Sequence[str], most: int = 20) -> str:
    shown = [*items[:most], *[f"{len(items) - most:,} more"] * (len(items) > most)]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def duration(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length and seconds % length == 0:
            return f"{seconds // length:g} {unit}{'s' * (seconds != length)}"
    return f"{seconds:g} second{'s' * (seconds != 1)}"


def with_durations(text: str) -> str:
    """`1800 s` becomes 30 minutes."""
    return re.sub(r"\b(\d{1,9}(?:\.\d+)?) s\b", lambda found: duration(float(found[1])), text)


def spans(stored: Iterable[str] | None) -> list[str]:
    if stored is None:
        return ["At any time"]
    return [_span(span if " " in span else f"{span} all day") for span in stored] or ["Never"]


def hours(stored: Iterable[str] | None) -> str:
    return "; ".join(spans(stored))


def _span(span: str) -> str:
    days, _, times = span.partition(" ")
    days = re.sub(r"[a-z]+", lambda day: day[0].capitalize(), days).replace(",", ", ")
    days = days.replace("Daily", "Every day").replace("Holiday", "Holidays")
    return f"{days} {times}".replace("-", "–")


def person(who: Person) -> str:
    return f"{who.name} (number {who.employee_number})" if who.employee_number else who.name


def value(stored: object) -> str:
    if isinstance(stored, bool):
        return "yes" if stored else "no"
    if isinstance(stored, Mapping):
        stored = [f"{key or 'empty'} = {value(each)}" for key, each in stored.items()]
    if isinstance(stored, list | tuple):
        return "; ".join(map(value, stored)) or "none"
    return "none" if stored in (None, "") else str(stored)


def old_and_new(
    changes: Mapping[str, Sequence[object]], no_hours: str = OWN_HOURS
) -> list[tuple[str, str, str]]:
    """Each key's label, old value and new value."""

    def told(key: str, stored: object) -> str:
        if key.endswith("_s") and isinstance(stored, int | float):
            return duration(stored)
        if key == "hours" and not stored:
            return no_hours if stored is None else "never"
        return value(stored)

    return [
        (_LABELS.get(key, key.replace("_", " ")), told(key, old), told(key, new))
        for key, (old, new) in changes.items()
    ]


def changes(
    changed: Mapping[str, Sequence[object]], new_only: bool = False, no_hours: str = OWN_HOURS
) -> str:
    return ", ".join(
        f"{label}: {new}" if new_only else f"{label}: {old} → {new}"
        for label, old, new in old_and_new(changed, no_hours)
    )
