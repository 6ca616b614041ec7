"""The `[osdp]` section."""

from typing import Literal

from pydantic import Field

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
    card_format: FormatName = "h10301"
    # Agree on a key under OSDP's public default key. It has no effect once there is a key.
    pairing: bool = False
