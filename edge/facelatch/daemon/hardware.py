"""The wires that the config names, opened together."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from facelatch.config import Config
from facelatch.door import osdp, pins
from facelatch.door.inputs import Inputs
from facelatch.door.lock import Lock, RelayLock
from facelatch.door.signals import Signals
from facelatch.home import Home

if TYPE_CHECKING:
    from facelatch.door.osdp.panel import Panel
    from facelatch.door.osdp.reader import Reader


@dataclass
class Hardware:
    lock: Lock | None = None
    inputs: Inputs | None = None
    signals: Signals | None = None
    reader: "Reader | None" = None  # we are a reader on the site's panel
    panel: "Panel | None" = None  # we are the panel of a card reader


@contextmanager
def open_hardware(home: Home, config: Config, claim: pins.Claim = pins.claim) -> Iterator[Hardware]:
    hardware = Hardware()
    with ExitStack() as opened:
        if config.lock:
            hardware.lock = opened.enter_context(closing(RelayLock(config.lock, claim)))
        if config.inputs:
            hardware.inputs = opened.enter_context(closing(Inputs(config.inputs, claim)))
        if config.signals:
            hardware.signals = opened.enter_context(closing(Signals(config.signals, claim)))
        if config.osdp and config.osdp.role == "reader":
            hardware.reader = opened.enter_context(closing(osdp.open_reader(config.osdp, home)))
        if config.osdp and config.osdp.role == "panel":
            hardware.panel = opened.enter_context(closing(osdp.open_panel(config.osdp, home)))
        yield hardware
