"""A set of doors as one value, a bit for each, so that no table needs a row for each door."""

from collections.abc import Iterable


def of(door_ids: Iterable[int]) -> int:
    return sum(1 << door_id for door_id in set(door_ids))


def ids(doors: int) -> list[int]:
    return [door_id for door_id in range(doors.bit_length()) if doors >> door_id & 1]


def stored(doors: int) -> str:
    return f"{doors:x}"


def read(text: str) -> int:
    return int(text, 16)


def holds(text: str, door_id: int) -> bool:
    return bool(read(text) >> door_id & 1)
