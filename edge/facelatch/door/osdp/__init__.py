"""OSDP over RS-485, always in a secure channel. `[osdp] role` says which end this unit is.

    reader = open_reader(settings, home)    # we show cards to the site's panel: see `reader`
    panel = open_panel(settings, home)      # a card reader shows cards to us: see `panel`

libosdp is an extra, and is imported only by these two calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from facelatch.door.cards import Formats
from facelatch.door.osdp.settings import OsdpError, OsdpSettings
from facelatch.home import Home

if TYPE_CHECKING:
    from facelatch.door.osdp.panel import Panel
    from facelatch.door.osdp.reader import Reader

__all__ = ["OsdpError", "OsdpSettings", "open_panel", "open_reader"]


def open_reader(settings: OsdpSettings, home: Home, formats: Formats = ()) -> "Reader":
    require_libosdp()
    from facelatch.door.osdp.reader import Reader

    return Reader(settings, home, formats or [settings.card_format])


def open_panel(settings: OsdpSettings, home: Home, formats: Formats = ()) -> "Panel":
    require_libosdp()
    from facelatch.door.osdp.panel import Panel

    return Panel(settings, home, formats or [settings.card_format])


def require_libosdp() -> None:
    try:
        import_module("osdp")
        import_module("serial")
    except ImportError as error:
        raise OsdpError("OSDP needs Python 3.11 or later, and facelatch[osdp]") from error
