"""Card readers and their keypads, whatever wire they are on."""

from dataclasses import dataclass
from typing import Literal, Protocol

from facelatch.door.signals import Cue

Direction = Literal["in", "out"]
"""The way that someone is going. The camera, and a lone reader, face those going in."""

ENTER, CANCEL = "#", "*"


@dataclass(frozen=True)
class CardRead:
    card: str | None
    problem: str | None = None  # why there is no card number
    direction: Direction = "in"


@dataclass(frozen=True, repr=False)  # no key may reach a log
class KeyPress:
    key: str  # a digit, `ENTER` or `CANCEL`
    direction: Direction = "in"


Read = CardRead | KeyPress


class CardReaders(Protocol):
    """The readers on one wire. Only the door loop calls these methods."""

    @property
    def problem(self) -> str | None:
        """Why a card would not get through, or None if it would."""

    @property
    def tamper(self) -> bool: ...

    def poll(self) -> list[Read]: ...

    def show(self, cue: Cue, direction: Direction = "in") -> None: ...

    def close(self) -> None: ...
