"""This unit as the panel of a card reader, or of one on each side of the door.

for read in panel.poll():       # on every turn of the door loop
    ...                         # a `CardRead` or a `KeyPress`
panel.show("granted")           # the reader's own light and buzzer
"""

import secrets
import time

import osdp
from osdp import commands, events

from facelatch.door.cards import Formats
from facelatch.door.machine import NEVER
from facelatch.door.osdp.key import EXIT_KEY_FILE, KEY_BYTES, KeyKeeper
from facelatch.door.osdp.settings import OsdpSettings
from facelatch.door.osdp.wire import LATE_S, Port, bits_of, prepare_library, start
from facelatch.door.readers import CANCEL, ENTER, CardRead, Direction, KeyPress, Read
from facelatch.door.signals import PATTERNS, Cue
from facelatch.home import Home

RETRY_S = 10  # left alone, libosdp gives up on a silent reader for five minutes

# OSDP gives # as CR and * as DEL, and some keypads send the signs themselves.
KEYS = {ord(key): key for key in f"0123456789{ENTER}{CANCEL}"} | {0x0D: ENTER, 0x7F: CANCEL}


class _Link:
    """What we know of one reader."""

    def __init__(self, address: int, direction: Direction, keeper: KeyKeeper, pairing: bool):
        stored = keeper.load(pairing=pairing)
        self.address, self.direction, self.keeper = address, direction, keeper
        self.key = bytes.fromhex(stored.key) if stored else secrets.token_bytes(KEY_BYTES)
        self.paired = bool(stored and stored.paired)
        if stored is None:  # before the reader gets it, or a crash could lock us out for good
            keeper.save(self.key, paired=False)
        self.tamper = self.asked_status = False
        self.secure_since_s: float | None = None
        self.retry_at_s = time.monotonic() + RETRY_S
        self._heard_s = self._resumed_s = NEVER

    def heard(self) -> None:
        """Notices a gap too short to end the session, but long enough to make a card late."""
        now_s = time.monotonic()
        if now_s - self._heard_s > LATE_S:
            self._resumed_s = now_s
        self._heard_s = now_s

    @property
    def problem(self) -> str | None:
        name = "the card reader" if self.direction == "in" else "the exit reader"
        if self.secure_since_s is None or not self.paired:
            return f"no secure channel to {name}: check wiring, address, baud rate and key"
        # What a reader says first is what it saved up while nobody was listening.
        if time.monotonic() - max(self.secure_since_s, self._resumed_s) < LATE_S:
            return f"{name} has only just come online"
        return None


class _AttentivePort(Port):
    """Tells a link when its reader is heard. Only the one last spoken to may answer."""

    _spoken_to: _Link | None = None

    def __init__(self, settings: OsdpSettings, links: dict[int, _Link]) -> None:
        self._links = links
        super().__init__(settings)

    def write(self, buf: bytes) -> int:
        address = buf.lstrip(b"\xff")[1]  # after any mark byte, and the start of the message
        self._spoken_to = self._links.get(address)
        return super().write(buf)

    def read(self, max_bytes: int) -> bytes:
        if (data := super().read(max_bytes)) and self._spoken_to:
            self._spoken_to.heard()
        return data


class Panel:
    """Polls the readers from a thread of its own until `close`."""

    def __init__(self, settings: OsdpSettings, home: Home, formats: Formats) -> None:
        links: list[_Link] = []
        for direction, address in settings.card_readers.items():
            keeper, own = KeyKeeper(home), KeyKeeper(home, EXIT_KEY_FILE)
            if links and (settings.pairing or own.path.exists()):
                keeper = own  # pairing shows a key on the line, so not the one that is in use
            links.append(_Link(address, direction, keeper, settings.pairing))
        self._links = {link.address: link for link in links}
        self._settings, self._formats = settings, formats
        self._reads: list[tuple[float, Read]] = []
        self._port = _AttentivePort(settings, self._links)
        prepare_library()
        infos = [self._info(link, settings.baud) for link in links]
        self._device = osdp.ControlPanel(infos, osdp.LogLevel.Warning, self._on_event)
        start(self._device)

    def _info(self, link: _Link, baud: int) -> osdp.PDInfo:
        flags = [osdp.LibFlag.EnableNotification, *[osdp.LibFlag.EnforceSecure] * link.paired]
        return osdp.PDInfo(link.address, self._port, link.key, flags=flags, baud_rate=baud)

    @property
    def problem(self) -> str | None:
        """Why a card would not get through, or None if it would."""
        problems = [self._port.problem, *(link.problem for link in self._links.values())]
        return next(filter(None, problems), None)

    @property
    def tamper(self) -> bool:
        return any(link.tamper for link in self._links.values())

    def poll(self) -> list[Read]:
        with self._device.lock:
            for link in self._links.values():
                self._tend(link)
            reads, self._reads = self._reads, []
        return [read for at_s, read in reads if time.monotonic() - at_s <= LATE_S]

    def _tend(self, link: _Link) -> None:
        device = self._device
        while device.get_event(link.address, timeout=-1):
            pass  # libosdp also queues every event that it hands to us, without limit
        if link.secure_since_s is None:
            if not device.is_pd_enabled(link.address):
                device.enable_pd(link.address)
            elif time.monotonic() > link.retry_at_s:
                link.retry_at_s = time.monotonic() + RETRY_S
                device.disable_pd(link.address)  # which starts it afresh, and spares the other
        elif not link.paired:
            device.set_flag(link.address, osdp.LibFlag.EnforceSecure)
            link.keeper.save(link.key)
            link.paired = True
        elif not link.asked_status:  # a reader reports changes, and not a tamper from before
            question = commands.Status(type=osdp.StatusReportType.Local)
            link.asked_status = device.submit_command(link.address, question)

    def show(self, cue: Cue, direction: Direction = "in") -> None:
        pattern = PATTERNS[cue]
        on, off = round(pattern.on_s * 10), round(pattern.off_s * 10)  # OSDP counts tenths
        light = commands.TemporaryLEDParams(
            on_color=osdp.LEDColor[pattern.colour.title()],
            on_count=on,
            off_count=off,
            timer_count=20,
        )
        buzzer = commands.Buzzer(on_count=on, off_count=off, rep_count=pattern.count)
        for link in self._links.values():
            if link.direction == direction and not (self._port.problem or link.problem):
                self._device.submit_command(link.address, commands.LED(temporary=light))
                self._device.submit_command(link.address, buzzer)

    def close(self) -> None:
        self._device.teardown()
        self._port.close()

    def _decode(self, event: events.CardRead | events.KeyPress, direction: Direction) -> list[Read]:
        if isinstance(event, events.KeyPress):
            return [KeyPress(KEYS[code], direction) for code in event.data if code in KEYS]
        order = self._settings.order_at(direction)
        return [CardRead.of(bits_of(event), self._formats, order, direction)]

    def _on_event(self, address: int, event: osdp.Event) -> int:
        link, kinds = self._links[address], osdp.NotificationType
        match event:
            case events.CardRead() | events.KeyPress() if link.problem is None:
                now_s = time.monotonic()
                self._reads += [(now_s, read) for read in self._decode(event, link.direction)]
            case events.Status(type=osdp.StatusReportType.Local, report=report):
                link.tamper = any(report[:1])
            case events.Notification(type=kinds.SecureChannelStatus):
                secure = event.active and not event.scbk_d
                link.secure_since_s = time.monotonic() if secure else None
                link.asked_status = False
            case events.Notification(type=kinds.PeripheralDeviceStatus) if not event.online:
                link.secure_since_s = None
        return 0
