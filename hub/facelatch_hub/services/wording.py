"""Stored values and their changes, in words."""

from collections.abc import Mapping, Sequence

from facelatch_hub.models import Person

_LABELS = {
    "valid_from": "first day",
    "valid_until": "last day",
    "enabled": "access switched on",
    "card_only": "card alone is enough",
    "longer_release": "longer to open the door",
    "retention_days": "days that an unused face is kept",
    "active": "may log in",
    "release_s": "seconds unlocked",
    "longer_release_s": "longer seconds unlocked",
    "held_open_s": "seconds until it counts as left open",
    "hold_open": "hours kept unlocked",
    "timezone": "time zone",
}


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


def old_and_new(changes: Mapping[str, Sequence[object]]) -> list[tuple[str, str, str]]:
    """Each key's label, old value and new value."""

    def told(key: str, stored: object) -> str:
        return "never" if key == "hours" and stored == [] else value(stored)

    return [
        (_LABELS.get(key, key.replace("_", " ")), told(key, old), told(key, new))
        for key, (old, new) in changes.items()
    ]


def changes(changed: Mapping[str, Sequence[object]], new_only: bool = False) -> str:
    return ", ".join(
        f"{label}: {new}" if new_only else f"{label}: {old} → {new}"
        for label, old, new in old_and_new(changed)
    )
