"""The `[osdp]` section."""

from typing import Literal

from pydantic import Field, model_validator

from facelatch.door.cards import FormatName
from facelatch.door.settings import Settings
from facelatch.errors import FacelatchError


class OsdpError(FacelatchError):
    """OSDP cannot be started."""


class OsdpSettings(Settings):
    role: Literal["reader", "panel"]  # what this unit is
    port: str = Field(min_length=1)
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    address: int = Field(0, ge=0, le=126)
    exit_address: int | None = Field(None, ge=0, le=126)  # a second reader, for those going out
    card_format: FormatName = "h10301"  # unless `[cards]` names several
    # Agree on a key under OSDP's public default key. It has no effect once there is a key.
    pairing: bool = False

    @model_validator(mode="after")
    def _exit_reader_is_another(self) -> "OsdpSettings":
        if self.exit_address is not None and self.role != "panel":
            raise ValueError('exit_address needs role = "panel"')
        if self.exit_address == self.address:
            raise ValueError("exit_address must differ from address")
        return self
