"""A set of doors as one value, a bit for each, so that no table needs a row for each door."""

from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray


def of(door_ids: Iterable[int]) -> int:
    return sum(1 << door_id for door_id in set(door_ids))


def ids(doors: int) -> list[int]:
    return [door_id for door_id in range(doors.bit_length()) if doors >> door_id & 1]


def stored(doors: int) -> str:
    return f"{doors:x}"


def read(text: str) -> int:
    return int(text, 16)


def as_rows(sets: Collection[int], width: int) -> NDArray[np.uint8]:
    """(sets, width): 1 where the set has the door with that id."""
    size = width // 8 + 1
    packed = np.frombuffer(b"".join(doors.to_bytes(size, "little") for doors in sets), np.uint8)
    return np.unpackbits(packed.reshape(-1, size), axis=1, count=width, bitorder="little")
