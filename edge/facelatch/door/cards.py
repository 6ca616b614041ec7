"""Card numbers: as people print them, as they are stored, and as bits on the wire.

    card = parse_card("021,15890", formats)     # "21:15890", or a CardError that says why not
    bits = encode(card, formats)
    card = decode(bits, formats)

A card is stored as `FACILITY:NUMBER`, or as `NUMBER` where its format has no facility code.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from facelatch.door.settings import Settings
from facelatch.errors import FacelatchError

FormatName = Literal["h10301", "h10306", "corporate1000", "h10304", "h10302", "raw32", "raw56"]
Formats = Sequence[FormatName]
ByteOrder = Literal["as-sent", "reversed"]

DEFAULT_FORMATS: tuple[FormatName, ...] = ("h10301",)
MAX_CARDS = 10  # a person
MAX_PRINTED_CHARS = 64


class CardError(FacelatchError, ValueError):
    """Not a card number, or not one of these formats."""


@dataclass(frozen=True)
class Parity:
    """The bit at `position` makes the ones among itself and `covers` even or odd."""

    position: int
    covers: Sequence[int]
    odd: bool


@dataclass(frozen=True)
class CardFormat:
    """Facility code then number, in the places that the parity bits leave."""

    facility_bits: int
    number_bits: int
    parity: tuple[Parity, ...] = ()  # in the order in which they are worked out

    @property
    def length(self) -> int:
        return self.facility_bits + self.number_bits + len(self.parity)

    @property
    def largest(self) -> str:
        return self.card_of(2 ** (self.facility_bits + self.number_bits) - 1)

    def card_of(self, value: int) -> str:
        """The card whose bits, less parity, make this number."""
        facility, number = divmod(value, 2**self.number_bits)
        return f"{facility}:{number}" if self.facility_bits else str(value)

    def value_of(self, card: str) -> int | None:
        """The number that the card's bits make, less parity. None if it does not fit."""
        facility, _, number = card.rpartition(":")
        value = int(number)
        if facility:
            if not self.facility_bits or value >> self.number_bits:
                return None
            value |= int(facility) << self.number_bits
        return None if value >> (self.facility_bits + self.number_bits) else value

    def encode(self, card: str) -> str:
        """The card as a string of 0 and 1."""
        if (value := self.value_of(card)) is None or self.card_of(value) != card:
            raise CardError(f"the card does not fit this format, which ends at {self.largest}")
        bits = [int(bit) for bit in f"{value:0{self.facility_bits + self.number_bits}b}"]
        for position in sorted(check.position for check in self.parity):
            bits.insert(position, 0)
        for check in self.parity:
            bits[check.position] = (sum(bits[at] for at in check.covers) + check.odd) % 2
        return "".join(map(str, bits))

    def decode(self, bits: str, order: ByteOrder = "as-sent") -> str:
        """A reader reverses the bytes before it adds parity, and only where they are whole."""
        if len(bits) != self.length:
            raise CardError(f"the card has {len(bits)} bits, and this format {self.length}")
        checks = {check.position for check in self.parity}
        value = int("".join(bit for at, bit in enumerate(bits) if at not in checks), 2)
        if self.encode(self.card_of(value)) != bits:
            raise CardError("the card's parity is wrong")
        size, spare_bits = divmod(self.facility_bits + self.number_bits, 8)
        if order == "reversed" and not spare_bits:
            value = int.from_bytes(value.to_bytes(size, "big"), "little")
        return self.card_of(value)


def _halves(length: int) -> tuple[Parity, ...]:
    """Even parity over the first half, and odd over the second. They share any middle bit."""
    half, last = (length - 1) // 2, length - 1
    return Parity(0, range(1, 1 + half), False), Parity(last, range(last - half, last), True)


_CORPORATE_PARITY = (
    Parity(1, [at for at in range(2, 34) if at % 3 != 1], odd=False),
    Parity(34, [at for at in range(1, 33) if at % 3 != 0], odd=True),
    Parity(0, range(1, 35), odd=True),
)

FORMATS: dict[FormatName, CardFormat] = {
    "h10301": CardFormat(8, 16, _halves(26)),
    "h10306": CardFormat(16, 16, _halves(34)),
    "corporate1000": CardFormat(12, 20, _CORPORATE_PARITY),
    "h10304": CardFormat(16, 19, _halves(37)),
    "h10302": CardFormat(0, 35, _halves(37)),
    "raw32": CardFormat(0, 32),
    "raw56": CardFormat(0, 56),
}


class CardSettings(Settings):
    """The `[cards]` section."""

    formats: tuple[FormatName, ...] = Field(DEFAULT_FORMATS, min_length=1)
    """The card formats that the door takes."""

    @field_validator("formats")
    @classmethod
    def _lengths_differ(cls, formats: tuple[FormatName, ...]) -> tuple[FormatName, ...]:
        by_length: dict[int, FormatName] = {}
        for name in formats:
            if (other := by_length.setdefault(FORMATS[name].length, name)) != name:
                raise ValueError(f"{other} and {name} are equally long, so choose one of them")
        return tuple(by_length.values())


def encode(card: str, formats: Formats) -> str:
    """In the first of the formats that it fits."""
    for form in stored_forms(card, formats):
        for name in formats:
            with suppress(CardError):
                return FORMATS[name].encode(form)
    raise CardError(f"the card does not fit {_limits(formats)}")


def decode(bits: str, formats: Formats, order: ByteOrder = "as-sent") -> str:
    for name in formats:
        if FORMATS[name].length == len(bits):
            return FORMATS[name].decode(bits, order)
    lengths = " or ".join(str(FORMATS[name].length) for name in formats)
    raise CardError(f"the card has {len(bits)} bits, and this door takes {lengths}")


def parse_card(text: str, formats: Formats) -> str:
    """A card however it is printed, as it is stored. `raw32 1234` names the format too."""
    words = text.lower().split(maxsplit=1)
    named = [name for name in formats if len(words) == 2 and name == words[0]]
    card = plain(words[1] if named else text)
    readings = _readings(card, named or formats)
    if not readings:
        raise CardError(f"card {card} does not fit {_limits(named or formats)}")
    if len(readings) > 1:
        choices = " or ".join(f'"{name} {card}" ({each})' for each, name in readings.items())
        raise CardError(f"card {card} reads differently in two formats: write {choices}")
    (reading,) = readings
    return card if reading == f"0:{card}" and not named else reading  # as it is printed


def stored_forms(card: str, formats: Formats) -> list[str]:
    """What this very card may be stored as, starting with `card`.

    A single number stands for a card with a facility code wherever it has no other reading.
    """
    if ":" not in card:
        readings = list(_readings(card, formats))
        return list(dict.fromkeys([card, *readings])) if len(readings) == 1 else [card]
    values = {str(value) for name in formats if (value := FORMATS[name].value_of(card)) is not None}
    return [card, *sorted(each for each in values if list(_readings(each, formats)) == [card])]


def format_of(card: str, formats: Formats) -> FormatName | None:
    """Of a card as `parse_card` gives it. A number that reads in two ways was named as it is."""
    fitting = [name for name in formats if FORMATS[name].value_of(card) is not None]
    as_it_is = [name for name in fitting if not FORMATS[name].facility_bits]
    return next(iter(as_it_is or fitting), None)


def as_read(card: str, name: FormatName) -> str:
    """A card of this format, as a reader gives it."""
    value = FORMATS[name].value_of(card)
    return card if value is None else FORMATS[name].card_of(value)


def _readings(card: str, formats: Formats) -> dict[str, FormatName]:
    """Each card that this could be, with a format that says so."""
    values = {name: FORMATS[name].value_of(card) for name in formats}
    return {FORMATS[name].card_of(v): name for name, v in values.items() if v is not None}


def _limits(formats: Formats) -> str:
    ends = "; ".join(f"{name} ends at {FORMATS[name].largest}" for name in formats)
    return f"any card format in use ({ends})"


def plain(text: str) -> str:
    """`FACILITY:NUMBER` or `NUMBER`, in decimal and without leading zeros."""
    if len(text) <= MAX_PRINTED_CHARS:
        text = text.strip().lower()
        if re.fullmatch(r"[0-9]{1,20}", text):
            return str(int(text))
        if pair := re.fullmatch(r"([0-9]{1,20})(?:\s*[-–:,/]\s*|\s+)([0-9]{1,20})", text):
            return f"{int(pair[1])}:{int(pair[2])}"
        if re.fullmatch(r"(0x)?[0-9a-f]{1,16}", text) and re.search("[0-9]", text):
            return str(int(text, 16))
        if re.fullmatch(r"\d+[-:]\d\d[-:]\d\d", text):  # what a spreadsheet makes of 21:15
            raise CardError(f"{text} is a time or a date, and a card is a number such as 21:15")
        if re.fullmatch(r"[0-9a-f]{2}([-: ][0-9a-f]{2}){2,7}", text):
            return str(int(re.sub("[-: ]", "", text), 16))
    raise CardError(
        "a card is a number such as 8106606 or 0x7BB26E, or 123:45678 with its facility code"
    )


CardNumber = Annotated[str, AfterValidator(plain)]
"""One spelling, so that equal cards are equal strings. It knows no format: see `parse_card`."""
