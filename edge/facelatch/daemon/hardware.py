"""The wires that the config names, opened together."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from facelatch.config import Config, ConfigError
from facelatch.door import gpio, osdp
from facelatch.door.inputs import InputLines, Inputs
from facelatch.door.lock import Lock, RelayLock
from facelatch.door.readers import CardReaders
from facelatch.door.signals import Signals
from facelatch.door.wiegand import Wiegand
from facelatch.home import Home

if TYPE_CHECKING:
    from facelatch.door.osdp.reader import Reader


@dataclass
class Hardware:
    lock: Lock | None = None
    inputs: InputLines | None = None
    signals: Signals | None = None
    reader: "Reader | None" = None  # we are a reader on the site's panel
    panel: CardReaders | None = None  # we are the panel of OSDP card readers
    wiegand: CardReaders | None = None

    @property
    def card_readers(self) -> list[CardReaders]:
        return [each for each in (self.panel, self.wiegand) if each]


@contextmanager
def open_hardware(home: Home, config: Config, claim: gpio.Claim = gpio.claim) -> Iterator[Hardware]:
    if config.bench:
        raise ConfigError("this home has a [bench] section: start it with `facelatch bench run`")
    hardware, formats = Hardware(), config.card_formats
    with ExitStack() as opened:
        if config.lock:
            hardware.lock = opened.enter_context(closing(RelayLock(config.lock, claim)))
        if config.inputs:
            hardware.inputs = opened.enter_context(closing(Inputs(config.inputs, claim)))
        if config.signals:
            hardware.signals = opened.enter_context(closing(Signals(config.signals, claim)))
        if config.osdp and config.osdp.role == "reader":
            reader = osdp.open_reader(config.osdp, home, formats)
            hardware.reader = opened.enter_context(closing(reader))
        if config.osdp and config.osdp.role == "panel":
            panel = osdp.open_panel(config.osdp, home, formats)
            hardware.panel = opened.enter_context(closing(panel))
        if config.wiegand:
            hardware.wiegand = opened.enter_context(
                closing(Wiegand(config.wiegand, formats, claim))
            )
        yield hardware
