"""This unit as the panel of one card reader.

for read in panel.poll():       # on every turn of the door loop
    ...                         # read.card, or None and read.problem
panel.show("granted")           # the reader's own light and buzzer
"""

import secrets
import time
from dataclasses import dataclass

import osdp
from osdp import commands, events

from facelatch.door.cards import FORMATS, CardError
from facelatch.door.machine import NEVER
from facelatch.door.osdp.key import KEY_BYTES, KeyKeeper
from facelatch.door.osdp.settings import OsdpSettings
from facelatch.door.osdp.wire import LATE_S, Port, card_of, device_info, route_library_log
from facelatch.door.signals import PATTERNS, Cue

RETRY_S = 10  # left alone, libosdp gives up on a silent reader for five minutes


@dataclass(frozen=True)
class CardRead:
    card: str | None
    problem: str | None = None  # why there is no card number


class _AttentivePort(Port):
    """Notices a gap too short to end the session, but long enough to make a card late."""

    _heard_s = NEVER
    _resumed_s = NEVER

    def read(self, max_bytes: int) -> bytes:
        if data := super().read(max_bytes):
            now_s = time.monotonic()
            if now_s - self._heard_s > LATE_S:
                self._resumed_s = now_s
            self._heard_s = now_s
        return data

    @property
    def just_resumed(self) -> bool:
        return time.monotonic() - self._resumed_s < LATE_S


class Panel:
    """Polls the reader from a thread of libosdp's until `close`. `tamper` is the reader's."""

    def __init__(self, settings: OsdpSettings, keeper: KeyKeeper) -> None:
        stored = keeper.load(pairing=settings.pairing)
        self.tamper = False
        self._keeper = keeper
        self._settings = settings
        self._address = settings.address
        self._format = FORMATS[settings.card_format]
        self._key = bytes.fromhex(stored.key) if stored else secrets.token_bytes(KEY_BYTES)
        self._paired = bool(stored and stored.paired)
        if stored is None:  # before the reader gets it, or a crash could lock us out for good
            keeper.save(self._key, paired=False)
        self._secure_since_s: float | None = None
        self._reads: list[tuple[float, events.CardRead]] = []
        self._port = _AttentivePort(settings)
        route_library_log()
        self._start_session()

    def _start_session(self) -> None:
        flags = [osdp.LibFlag.EnforceSecure] if self._paired else []
        info = device_info(self._settings, self._port, self._key, flags)
        self._secure_since_s = None
        self._retry_at_s = time.monotonic() + RETRY_S
        self._device = osdp.ControlPanel([info], osdp.LogLevel.Warning, self._on_event)
        self._device.start()

    @property
    def problem(self) -> str | None:
        """Why a card would not get through, or None if it would."""
        if self._port.problem:
            return self._port.problem
        if self._secure_since_s is None or not self._paired:
            return "no secure channel to the card reader: check wiring, address, baud rate and key"
        # What a reader says first is what it saved up while nobody was listening.
        if time.monotonic() - self._secure_since_s < LATE_S or self._port.just_resumed:
            return "the card reader has only just come online"
        return None

    def poll(self) -> list[CardRead]:
        if self._secure_since_s is None:
            if time.monotonic() > self._retry_at_s:
                self._device.teardown()
                self._start_session()
        elif not self._paired:
            self._finish_pairing()
        with self._device.lock:
            reads, self._reads = self._reads, []
            while self._device.get_event(self._address, timeout=-1):
                pass  # libosdp also queues every event that it hands to us, without limit
        return [self._decode(read) for at_s, read in reads if time.monotonic() - at_s <= LATE_S]

    def show(self, cue: Cue) -> None:
        if self.problem:
            return
        pattern = PATTERNS[cue]
        on, off = round(pattern.on_s * 10), round(pattern.off_s * 10)  # OSDP counts tenths
        light = commands.TemporaryLEDParams(
            on_color=osdp.LEDColor[pattern.colour.title()],
            on_count=on,
            off_count=off,
            timer_count=20,
        )
        buzzer = commands.Buzzer(on_count=on, off_count=off, rep_count=pattern.count)
        self._device.submit_command(self._address, commands.LED(temporary=light))
        self._device.submit_command(self._address, buzzer)

    def close(self) -> None:
        self._device.teardown()
        self._port.close()

    def _finish_pairing(self) -> None:
        self._device.set_flag(self._address, osdp.LibFlag.EnforceSecure)
        self._keeper.save(self._key)
        self._paired = True

    def _decode(self, read: events.CardRead) -> CardRead:
        try:
            return CardRead(card_of(read, self._format))
        except CardError as error:
            return CardRead(None, str(error))

    def _on_event(self, address: int, event: osdp.Event) -> int:
        kinds = osdp.NotificationType
        match event:
            case events.CardRead() if self.problem is None:
                self._reads.append((time.monotonic(), event))
            case events.Status(type=osdp.StatusReportType.Local, report=report):
                self.tamper = any(report[:1])
            case events.Notification(type=kinds.SecureChannelStatus):
                secure = event.active and not event.scbk_d
                self._secure_since_s = time.monotonic() if secure else None
            case events.Notification(type=kinds.PeripheralDeviceStatus) if not event.online:
                self._secure_since_s = None
        return 0
