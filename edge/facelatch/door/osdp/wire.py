"""The serial port under libosdp, and cards as they travel on it."""

import logging
import time
from contextlib import suppress

import osdp
import serial

from facelatch.door.cards import CardFormat
from facelatch.door.osdp.settings import OsdpSettings

LATE_S = 2.0  # room to repeat a lost frame; any older, a card could admit the next person
REOPEN_S = 1.0

log = logging.getLogger(__name__)


def route_library_log() -> None:
    osdp.set_log_handler(lambda _pd, _level, message, *_: log.debug("libosdp: %s", message))


def device_info(
    settings: OsdpSettings, port: osdp.Channel, key: bytes | None, flags: list[osdp.LibFlag]
) -> osdp.PDInfo:
    flags = [*flags, osdp.LibFlag.EnableNotification]
    return osdp.PDInfo(settings.address, port, key, flags=flags, baud_rate=settings.baud)


def card_event(card: str, card_format: CardFormat) -> osdp.events.CardRead:
    bits = card_format.encode(card)
    size = (len(bits) + 7) // 8
    kind = osdp.CardFormat.Wiegand if card_format.parity else osdp.CardFormat.Unspecified
    data = int(bits.ljust(size * 8, "0"), 2).to_bytes(size, "big")
    return osdp.events.CardRead(format=kind, data=data, bits=len(bits))


def card_of(event: osdp.events.CardRead, card_format: CardFormat) -> str:
    return card_format.decode("".join(f"{byte:08b}" for byte in event.data)[: event.bits])


class Port(osdp.Channel):
    """A serial port that may be missing or unplugged, and comes back unaided.

    libosdp calls it from its own thread, where an exception would end the link for good.
    """

    def __init__(self, settings: OsdpSettings) -> None:
        self._serial = serial.Serial(
            baudrate=settings.baud, timeout=0, write_timeout=0.2, exclusive=True
        )
        self._serial.port = settings.port
        self._retry_at_s = 0.0
        self.problem: str | None = None
        self.read(0)

    def read(self, max_bytes: int) -> bytes:
        try:
            if not self._serial.is_open:
                if time.monotonic() < self._retry_at_s:
                    return b""
                self._serial.open()
                self.problem = None
            return bytes(self._serial.read(max_bytes))
        except OSError as error:
            self._fail(error)
            return b""

    def write(self, buf: bytes) -> int:
        """A frame that cannot be sent is lost, as on a cut wire, rather than kept for later."""
        try:
            if self._serial.is_open:
                self._serial.write(buf)
        except OSError as error:
            self._fail(error)
        return len(buf)

    def flush(self) -> None:
        self.read(4096)

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()

    def _fail(self, error: OSError) -> None:
        self.problem = f"{self._serial.port} cannot be used: {error.strerror or error}"
        self._retry_at_s = time.monotonic() + REOPEN_S
        self.close()
