"""What tells a worker that a door needs an answer. It is asked many times a second."""

import time
from typing import NamedTuple

from facelatch_hub.access import lockdown
from facelatch_hub.models import Door

READ_EVERY_S = 1.0

_COLUMNS = "pk", "name", "revision", "lockdown", "board", "board__run", "board__serial"

Run = tuple[str, str]
"""A board, and one start of it."""


class DoorState(NamedTuple):
    revision: str
    locked_down: bool


class DoorStates:
    def __init__(self) -> None:
        self.by_door: dict[int, DoorState] = {}
        self.serials: dict[Run, int] = {}  # of the latest report that any worker has recorded
        self._read_for: object = None
        self._read_s = 0.0

    def refresh(self) -> None:
        """Each change gives a new revision, so the few in use show whether to read."""
        notices = list(lockdown.notices().values())
        signs = notices, set(Door.objects.values_list("revision", flat=True).distinct())
        if signs == self._read_for and time.monotonic() - self._read_s < READ_EVERY_S:
            return
        rows = list(Door.objects.values_list(*_COLUMNS))
        self.by_door = {
            door_id: DoorState(revision, locked or any(each.covers(name) for each in notices))
            for door_id, name, revision, locked, *_ in rows
        }
        self.serials = {(board, run): serial for *_, board, run, serial in rows}
        self._read_for, self._read_s = signs, time.monotonic()
