"""Card numbers, written `FACILITY:NUMBER` or `NUMBER`, and their bits on the wire."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator

from facelatch.errors import FacelatchError

FormatName = Literal["h10301", "h10306", "h10304", "h10302", "raw32", "raw56"]


class CardError(FacelatchError):
    """A card does not fit the door's card format."""


def _checked(text: str) -> str:
    if not re.fullmatch(r"(\d{1,20}:)?\d{1,20}", text.strip(), re.ASCII):
        raise ValueError("a card is a number such as 45678, or 123:45678 with its facility code")
    return ":".join(str(int(part)) for part in text.split(":"))


CardNumber = Annotated[str, AfterValidator(_checked)]
"""Without leading zeros, so that equal cards are equal strings."""


@dataclass(frozen=True)
class CardFormat:
    """Facility code then number; with `parity`, between an even and an odd parity bit."""

    facility_bits: int
    number_bits: int
    parity: bool = True

    def encode(self, card: str) -> str:
        """The card as a string of 0 and 1."""
        widths = [width for width in (self.facility_bits, self.number_bits) if width]
        parts = [int(part) for part in card.split(":")]
        fields = list(zip(parts, widths, strict=False))
        if len(parts) != len(widths) or any(part >> width for part, width in fields):
            largest = ":".join(str(2**width - 1) for width in widths)
            raise CardError(f"the card does not fit this door's format, which ends at {largest}")
        bits = "".join(f"{part:0{width}b}" for part, width in fields)
        if not self.parity:
            return bits
        half = (len(bits) + 1) // 2  # of an odd count, the middle bit is in both halves
        return f"{bits[:half].count('1') % 2}{bits}{1 - bits[-half:].count('1') % 2}"

    def decode(self, bits: str) -> str:
        expected = self.facility_bits + self.number_bits + 2 * self.parity
        if len(bits) != expected:
            raise CardError(f"the card has {len(bits)} bits, and this door's format {expected}")
        data = bits[1:-1] if self.parity else bits
        parts = (data[: self.facility_bits], data[self.facility_bits :])
        card = ":".join(str(int(part, 2)) for part in parts if part)
        if self.encode(card) != bits:
            raise CardError("the card's parity is wrong")
        return card


FORMATS: dict[FormatName, CardFormat] = {
    "h10301": CardFormat(8, 16),
    "h10306": CardFormat(16, 16),
    "h10304": CardFormat(16, 19),
    "h10302": CardFormat(0, 35),
    "raw32": CardFormat(0, 32, parity=False),
    "raw56": CardFormat(0, 56, parity=False),
}
