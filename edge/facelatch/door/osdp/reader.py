"""This unit as a card reader on the site's panel, which then owns lock and rules.

    reader.present(access.card)     # after a granted ruling
    answer = reader.poll()          # on every turn of the door loop; each card gets one answer
    signals.show(answer.cue, now_s)

OSDP has no message for a verdict. A panel shows it on the reader's light, and so we read it there.
"""

import hashlib
import logging
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import osdp
from osdp import commands, events

from facelatch.door.cards import CardError, Formats
from facelatch.door.machine import NEVER
from facelatch.door.osdp.key import KEY_BYTES, KeyKeeper
from facelatch.door.osdp.settings import OsdpSettings
from facelatch.door.osdp.wire import LATE_S, Port, card_event, prepare_library, start
from facelatch.door.signals import Cue
from facelatch.errors import FacelatchError
from facelatch.home import Home

ANSWER_S = 4.0
VENDOR_CODE = 0x4C4602  # 02:46:4C on the wire: locally administered, so that it is no maker's
BOARD_IDS = (Path("/proc/device-tree/serial-number"), Path("/etc/machine-id"))

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    granted: bool
    reason: str

    @property
    def cue(self) -> Cue:
        return "granted" if self.granted else "denied"


class _PunctualPort(Port):
    """Lets no card out after its deadline, whether or not anyone is calling `Reader.poll`.

    A card goes out late in two ways: it waits in libosdp's queue for a poll, or its reply was
    lost and libosdp sends that again when the panel repeats itself.
    """

    deadline_s = NEVER
    card_queued = False
    stuck = False  # the panel wants a reply that it may no longer have
    _last_frame = b""
    _card_frame, _card_deadline_s = b"", NEVER

    def read(self, max_bytes: int) -> bytes:
        data = super().read(max_bytes)
        return b"" if self.card_queued and time.monotonic() > self.deadline_s else data

    def write(self, buf: bytes) -> int:
        self._last_frame = buf
        if buf == self._card_frame and time.monotonic() > self._card_deadline_s:
            self.stuck = True
            return len(buf)
        return super().write(buf)

    def card_left(self) -> None:
        """The frame just written held the card. In a secure channel no other will equal it."""
        self._card_frame, self._card_deadline_s = self._last_frame, self.deadline_s


class Reader:
    """Answers the panel from a thread of libosdp's until `close`. Set `tamper` to report it."""

    def __init__(self, settings: OsdpSettings, home: Home, formats: Formats) -> None:
        self._keeper = KeyKeeper(home)
        stored = self._keeper.load(pairing=settings.pairing)
        self.tamper = self._tamper_told = self._status_queued = False
        self._formats = formats
        self._id = osdp.PdId(vendor_code=VENDOR_CODE, serial_number=_serial_number(home))
        self._settings = settings
        self._key = bytes.fromhex(stored.key) if stored else None
        self._asked_s: float | None = None
        self._answer: Answer | None = None
        self._port = _PunctualPort(settings)
        self._start_session()

    def _start_session(self) -> None:
        guard = osdp.LibFlag.EnforceSecure if self._key else osdp.LibFlag.InstallMode
        kinds = osdp.Capability
        abilities = osdp.PDCapabilities(
            [
                (kinds.CardDataFormat, 1, 0),
                (kinds.LEDControl, 4, 2),
                (kinds.AudibleControl, 2, 1),
                (kinds.Readers, 0, 1),
            ]
        )
        info = osdp.PDInfo(
            self._settings.address,
            self._port,
            self._key,
            flags=[guard, osdp.LibFlag.EnableNotification],
            id=self._id,
            baud_rate=self._settings.baud,
        )
        self._trusted = self._port.stuck = False
        prepare_library()
        self._device = osdp.PeripheralDevice(
            info, abilities, osdp.LogLevel.Warning, self._on_command, self._on_sent
        )
        start(self._device)

    @property
    def problem(self) -> str | None:
        """Why a card would not get through, or None if it would."""
        if self._port.problem:
            return self._port.problem
        if self._key is None:
            return "waiting for the panel to set a key"
        if not (self._trusted and self._device.is_sc_active()):
            return "no secure channel to the panel: check wiring, address, baud rate and key"
        return None

    def present(self, card: str | None) -> None:
        """Send the card now or never. It replaces one that is still unanswered."""
        with self._device.lock:  # which libosdp holds around our handlers
            self._device.flush_events()
            self._asked_s, self._answer = None, None
            if refusal := self._submit(card):
                self._answer = Answer(False, refusal)

    def _submit(self, card: str | None) -> str | None:
        if card is None:
            return "the person has no card number to show the panel"
        if problem := self.problem:
            return problem
        try:
            queued = self._device.submit_event(card_event(card, self._formats))
        except CardError as error:
            return str(error)
        if not queued:
            return "libosdp did not take the card"
        self._asked_s = time.monotonic()
        self._port.deadline_s, self._port.card_queued = self._asked_s + LATE_S, True
        return None

    def poll(self) -> Answer | None:
        if self._port.stuck:  # only a new session makes libosdp forget that reply
            self._device.flush_events()
            self._device.teardown()
            self._start_session()
        with self._device.lock:
            _discard(self._device)
            if self._asked_s is not None:
                waited_s = time.monotonic() - self._asked_s
                if self._port.card_queued and waited_s > LATE_S:
                    self._device.flush_events()
                elif waited_s > ANSWER_S:
                    self._conclude(False, "the panel gave no verdict")
            self._volunteer_tamper()
            answer, self._answer = self._answer, None
            return answer

    def _volunteer_tamper(self) -> None:
        """Most panels never ask. A report that a card pushed out of the queue is made again."""
        if self.tamper != self._tamper_told and not self._status_queued and not self.problem:
            status = events.Status(type=osdp.StatusReportType.Local, report=self._local_status)
            self._status_queued = self._device.submit_event(status)

    @property
    def _local_status(self) -> bytes:
        return bytes([self.tamper, False])  # and the power is good

    def close(self) -> None:
        self._device.teardown()
        self._port.close()

    def _conclude(self, granted: bool, reason: str) -> None:
        self._asked_s, self._answer = None, Answer(granted, reason)

    def _on_sent(self, event: osdp.Event, status: osdp.CompletionStatus) -> None:
        if isinstance(event, events.Status):
            self._status_queued = False
            if status is osdp.CompletionStatus.Ok:
                self._tamper_told = bool(event.report[0])
            return
        self._port.card_queued = False
        if status is osdp.CompletionStatus.Ok:
            self._port.card_left()
        else:
            self._conclude(False, "the panel did not collect the card in time")

    def _on_command(self, command: osdp.Command) -> osdp.Command | None:
        match command:
            case commands.LED() if self._asked_s is not None and not self._port.card_queued:
                self._read_light(command)
            case commands.Status(type=osdp.StatusReportType.Local):
                return commands.Status(type=command.type, report=self._local_status)
            case commands.Status(type=osdp.StatusReportType.Reader):
                return commands.Status(type=command.type, report=bytes([2 * self.tamper]))
            case commands.Comset(address=self._settings.address, baud_rate=self._settings.baud):
                pass
            case commands.Keyset(data=key):
                self._keep(key)
            case commands.Notification(type=osdp.NotificationType.SecureChannelStatus):
                self._trusted = bool(self._key) and command.active and not command.scbk_d
                if not self._trusted:
                    self._port.deadline_s = NEVER
                elif self.tamper:  # the panel may have restarted, and forgotten
                    self._tamper_told = False
            case (
                commands.LED() | commands.Buzzer() | commands.ComsetDone() | commands.Notification()
            ):
                pass
            case _:  # a new address or baud rate too: those are the config's to say
                raise osdp.NakError(osdp.NakCode.Record)
        return None

    def _read_light(self, command: commands.LED) -> None:
        flash = command.temporary
        if flash and flash.control_code is not osdp.TemporaryLEDControlCode.Set:
            flash = None
        shown = flash or command.permanent
        if shown and shown.on_color is osdp.LEDColor.Green:
            self._conclude(True, "the panel granted access")
        elif flash and flash.on_color is osdp.LEDColor.Red:  # a lasting red only means "locked"
            self._conclude(False, "the panel refused access")

    def _keep(self, key: bytes) -> None:
        """A key that would not survive a restart is refused, so the panel keeps the old one."""
        if len(key) != KEY_BYTES:
            raise osdp.NakError(osdp.NakCode.Record)
        try:
            self._keeper.save(key)
        except (OSError, FacelatchError) as error:
            log.error("the panel's new key was refused, since it cannot be saved: %s", error)
            raise osdp.NakError(osdp.NakCode.Record) from error
        self._key = key


def _serial_number(home: Home) -> int:
    """The same at every start, and another for each board and home."""
    digest = hashlib.sha256(os.fsencode(home.folder))
    for path in BOARD_IDS:
        with suppress(OSError):
            digest.update(path.read_bytes())
    return int.from_bytes(digest.digest()[:4], "big") >> 1 or 1  # some panels keep it signed


def _discard(device: osdp.PeripheralDevice) -> None:
    """libosdp also queues every command that it hands to us, without limit."""
    while device.get_command(timeout=-1):
        pass
