"""Anti-passback: who has gone in and not come out. Pure: time is passed in, as monotonic seconds.

A door knows its own passages at once. A hub knows those of every door, a moment later.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

PassbackMode = Literal["off", "soft", "hard"]


@dataclass(frozen=True)
class _Move:
    entered_s: float | None  # None: they are outside
    seq: int  # of its journal entry


class Occupancy:
    def __init__(self) -> None:
        self._by_hub: Mapping[str, float] = {}
        self._own: dict[str, _Move] = {}

    def entered_s(self, person_id: str) -> float | None:
        """When they went in, or None if they are outside."""
        move = self._own.get(person_id)
        return move.entered_s if move else self._by_hub.get(person_id)

    def move(self, person_id: str, entered_s: float | None, seq: int) -> None:
        self._own[person_id] = _Move(entered_s, seq)

    def forgive(self, person_id: str | None) -> None:
        """One person, or with None everyone."""
        self._own = {k: v for k, v in self._own.items() if person_id not in (k, None)}

    def learn(self, entered_s: Mapping[str, float], heard_seq: int) -> None:
        """The hub's word, which has taken in this door's journal up to `heard_seq`."""
        self._by_hub = entered_s
        self._own = {key: move for key, move in self._own.items() if move.seq > heard_seq}
