"""The serial port under libosdp, and cards as they travel on it."""

import logging
import threading
import time
from contextlib import suppress

import osdp
import serial

from facelatch.door.cards import FORMATS, Formats, encode
from facelatch.door.osdp.entropy import reseed
from facelatch.door.osdp.settings import OsdpSettings

LATE_S = 2.0  # room to repeat a lost frame; any older, a card could admit the next person
REOPEN_S = 1.0
TURN_S = 0.002

log = logging.getLogger(__name__)


def prepare_library() -> None:
    """Before a device is made."""
    reseed()
    osdp.set_log_handler(lambda _pd, _level, message, *_: log.debug("libosdp: %s", message))


def start(device: osdp.ControlPanel | osdp.PeripheralDevice) -> None:
    """In place of `device.start()`, whose loop is too slow and has no random source.

    libosdp takes one frame a turn, other readers' too, and sleeps 20 ms between turns. On a busy
    line that adds up to more than the 200 ms in which a reader must answer.
    """

    def serve() -> None:
        while not stopping.wait(TURN_S):
            with device.lock:
                reseed()
                device.ctx.refresh()

    device.event = stopping = threading.Event()  # `device.teardown()` stops us through these two
    device.thread = threading.Thread(target=serve, name="osdp")
    device.thread.start()


def card_event(card: str, formats: Formats) -> osdp.events.CardRead:
    bits = encode(card, formats)
    size = (len(bits) + 7) // 8
    checked = any(FORMATS[name].parity for name in formats if FORMATS[name].length == len(bits))
    kind = osdp.CardFormat.Wiegand if checked else osdp.CardFormat.Unspecified
    data = int(bits.ljust(size * 8, "0"), 2).to_bytes(size, "big")
    return osdp.events.CardRead(format=kind, data=data, bits=len(bits))


def bits_of(event: osdp.events.CardRead) -> str:
    return "".join(f"{byte:08b}" for byte in event.data)[: event.bits]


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
