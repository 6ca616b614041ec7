"""The `[osdp]` section."""

from typing import Literal

from pydantic import Field, model_validator

from facelatch.door.cards import FormatName
from facelatch.door.readers import Direction, ReaderSettings
from facelatch.errors import FacelatchError


class OsdpError(FacelatchError):
    """OSDP cannot be started."""


class OsdpSettings(ReaderSettings):
    role: Literal["reader", "panel"]
    """What this door is on the line."""
    port: str = Field(min_length=1)
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    address: int = Field(0, ge=0, le=126)
    """The RS-485 adapter's path, the line's speed and the reader's address."""
    exit_address: int | None = Field(None, ge=0, le=126)
    """The reader for those going out. Give `address` too, or the way in has none."""
    card_format: FormatName = "h10301"
    """The one format of a door that has no `[cards]`."""
    pairing: bool = False
    """Agree on a key with the other end, if there is none yet."""

    @property
    def card_readers(self) -> dict[Direction, int]:
        """Their addresses. With `exit_address` and no `address`, the way in has no reader."""
        if self.exit_address is None:
            return {"in": self.address} if self.role == "panel" else {}
        if "address" not in self.model_fields_set:
            return {"out": self.exit_address}
        return {"in": self.address, "out": self.exit_address}

    @model_validator(mode="after")
    def _exit_reader_is_another(self) -> "OsdpSettings":
        if self.exit_address is not None and self.role != "panel":
            raise ValueError('exit_address needs role = "panel"')
        if self.role != "panel" and "reversed" in (self.byte_order, self.exit_byte_order):
            raise ValueError('a byte order needs role = "panel"')
        if len({*self.card_readers.values()}) < len(self.card_readers):
            raise ValueError("exit_address must differ from address")
        return self
