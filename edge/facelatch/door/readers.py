"""Card readers and their keypads, whatever wire they are on."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, Protocol

from facelatch.door.cards import ByteOrder, CardError, Formats, decode
from facelatch.door.settings import Settings
from facelatch.door.signals import Cue

Direction = Literal["in", "out"]
"""The way that someone is going. The camera, and a lone reader, face those going in."""

ENTER, CANCEL = "#", "*"


@dataclass(frozen=True)
class CardRead:
    card: str | None
    problem: str | None = None  # why there is no card number
    direction: Direction = "in"
    # What it would be at a reader that is wired or set otherwise, each with that cure.
    otherwise: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, bits: str, formats: Formats, order: ByteOrder, direction: Direction) -> "CardRead":
        inverted = bits.translate(str.maketrans("01", "10"))
        other: ByteOrder = "reversed" if order == "as-sent" else "as-sent"
        setting = f'set {"exit_" * (direction == "out")}byte_order = "{other}"'
        swap, otherwise = "swap the reader's D0 and D1", dict[str, str]()
        for some, its_order, cure in (
            (bits, other, f"with its bytes reversed: {setting}"),
            (inverted, order, f"with its bits inverted: {swap}"),
            (inverted, other, f"inverted and reversed: {swap}, and {setting}"),
        ):
            with suppress(CardError):
                otherwise.setdefault(decode(some, formats, its_order), cure)
        try:
            return cls(decode(bits, formats, order), None, direction, otherwise)
        except CardError as error:
            return cls(None, str(error), direction, otherwise)

    def hint(self, is_known: Callable[[str], object]) -> str:
        """To add to the reason for refusing it. It names neither the card nor its holder."""
        cures = (cure for card, cure in self.otherwise.items() if is_known(card))
        return next((f"; it would be known {cure}" for cure in cures), "")


@dataclass(frozen=True, repr=False)  # no key may reach a log
class KeyPress:
    key: str  # a digit, `ENTER` or `CANCEL`
    direction: Direction = "in"


Read = CardRead | KeyPress


class ReaderSettings(Settings):
    """What is said of the readers on any wire."""

    byte_order: ByteOrder = "as-sent"
    """How to take the [bytes of a card](credentials.md#cards-from-another-reader) at the way in."""
    exit_byte_order: ByteOrder = "as-sent"
    """The same at the way out."""

    def order_at(self, direction: Direction) -> ByteOrder:
        return self.byte_order if direction == "in" else self.exit_byte_order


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
