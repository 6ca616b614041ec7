"""The part of a status that the wires give, whether the door is deciding or standing by."""

from importlib.metadata import version
from typing import Any

from facelatch.config import Config
from facelatch.daemon.hardware import Hardware
from facelatch.door.machine import DoorState
from facelatch.link.uplink import Uplink

SOFTWARE = version("facelatch")


def of_wires(
    config: Config, hardware: Hardware, door: DoorState, uplink: Uplink | None
) -> dict[str, Any]:
    """Keys of `Status`."""
    has_contact = config.bench or (config.inputs and config.inputs.contact)
    return {
        "door": config.door.id,
        "software": SOFTWARE,
        "lock": ("released" if door.released else "locked") if hardware.lock else "none",
        "contact": ("open" if door.open else "closed") if has_contact else "none",
        "mode": door.mode,
        "card_formats": config.card_formats if config.card_readers or config.osdp else (),
        "broker": ("connected" if uplink.connected else "away") if uplink else "none",
    }
