"""The supervised MQTT link: it reconnects for ever, and nothing else ever waits for it."""

import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from facelatch.config import MqttSettings
from facelatch.link import homeassistant
from facelatch.link.journal import Journal
from facelatch.link.outbox import Outbox
from facelatch.link.session import LinkDown, Session, VersionRefused, tls_context
from facelatch.messages.base import topic
from facelatch.messages.log import Decision, Entry
from facelatch.messages.status import Status
from facelatch.storage import StorageError

log = logging.getLogger(__name__)

LIVE_S = 2.0
RETRY_FIRST_S, RETRY_MAX_S = 0.5, 10.0
STATUS_LOOK_S, STATUS_REPEAT_S = 0.25, 60.0
FAREWELL_S = 2.0


class Correspondent(Protocol):
    """The hub client. All of this is called on the link's thread, and must not wait."""

    client_suffix: str
    wants_new_connection: bool

    def attach(self, session: Session, ring: Callable[[], None]) -> None:
        """A connection is up. `ring`, from any thread, has `advance` called at once."""

    def advance(self, session: Session) -> None: ...

    def detach(self) -> None: ...

    def sign_entry(self, entry_json: str) -> str: ...


class Uplink:
    def __init__(
        self,
        settings: MqttSettings,
        door: str,
        journal: Journal,
        status: Callable[[], Status],
        hub: Correspondent | None = None,
    ) -> None:
        self._hub = hub
        self._bell, self._bell_pull = socket.socketpair()
        self._bell.setblocking(False)
        self._bell_pull.setblocking(False)
        self._settings = settings
        self._door = door
        self._journal = journal
        self._status = status
        self._version = settings.version or "5"
        self._discoverable = settings.home_assistant
        self._live: deque[tuple[float, Entry]] = deque(maxlen=100)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="mqtt", daemon=True)
        self._status_sent: Status | None = None
        self._status_looked_at = self._status_sent_at = 0.0
        self.tried = threading.Event()
        self.connected = False
        self.fault: str | None = None

    @staticmethod
    def check(settings: MqttSettings) -> None:
        """Refuse, before anything starts, credentials that could never work."""
        tls_context(settings)
        settings.read_password()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._ring()
        self._thread.join(2 * FAREWELL_S)
        self._bell.close()
        self._bell_pull.close()

    def announce(self, entry: Entry) -> None:
        """Tell those listening now. If that cannot be done at once, `log` alone carries it."""
        if self.connected:
            self._live.append((time.monotonic(), entry))
            self._ring()

    def _ring(self) -> None:
        with suppress(OSError):  # it is ringing already, or the link has stopped
            self._bell_pull.send(b"!")

    def _supervise(self) -> None:
        wait_s = RETRY_FIRST_S
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                self._connect_and_serve()
                continue  # it was left on purpose
            except LinkDown as error:
                refused_5 = isinstance(error, VersionRefused) and self._version == "5"
                if refused_5 and not self._settings.version:
                    log.info("the broker does not speak MQTT 5: using 3.1.1")
                    self._version = "3.1.1"
                    continue
                self._report(str(error))
            except Exception:  # reporting must never stop for good, whatever the cause
                log.exception("the MQTT link failed")
                self.fault = "the MQTT link failed: see the service's log"
            self.tried.set()
            if time.monotonic() - began > 3 * RETRY_MAX_S:
                wait_s = RETRY_FIRST_S
            self._stopping.wait(wait_s)
            wait_s = min(2 * wait_s, RETRY_MAX_S)

    def _connect_and_serve(self) -> None:
        suffix = f"-{self._hub.client_suffix}" if self._hub else ""
        session = Session(self._settings, self._door, self._version, suffix)
        try:
            session.open()
            log.info("connected to %s:%d", self._settings.host, self._settings.port)
            self._live.clear()
            self.connected, self.fault, self._status_sent = True, None, None
            self.tried.set()
            self._serve(session)
        finally:
            self.connected = False
            if self._hub:
                self._hub.detach()
            session.close()

    def _serve(self, session: Session) -> None:
        outbox = Outbox(self._journal, session, self._hub.sign_entry if self._hub else str)
        if self._hub:
            if self._hub.wants_new_connection:  # what its invitation was refused, it may now have
                self._discoverable = self._settings.home_assistant
            self._hub.attach(session, self._ring)
        if self._discoverable:
            prefix = self._settings.discovery_prefix
            homeassistant.introduce(session, prefix, self._status(), self._on_discovery)
        leave_at = None
        while True:
            with suppress(BlockingIOError):
                self._bell.recv(4096)
            self._send_live(session)
            if self._hub:
                self._hub.advance(session)
            try:
                outbox.advance()
            except StorageError as error:  # status, decisions and messages still get through
                self._report(f"the log cannot be sent: {error}")
            else:
                self._report(session.refusal)
            if self._stopping.is_set() or (self._hub and self._hub.wants_new_connection):
                leave_at = leave_at or time.monotonic() + FAREWELL_S
                self._status_looked_at = 0.0
            self._send_status(session)
            if leave_at and (session.settled or time.monotonic() > leave_at):
                return
            session.pump(STATUS_LOOK_S, self._bell)

    def _send_live(self, session: Session) -> None:
        while self._live:
            made_at, entry = self._live.popleft()
            fresh = max(time.monotonic() - made_at, session.silence_s) < LIVE_S
            if fresh and isinstance(entry, Decision):
                session.publish_live(topic(self._door, "decision"), entry.model_dump_json())

    def _send_status(self, session: Session) -> None:
        now = time.monotonic()
        if now - self._status_looked_at < STATUS_LOOK_S:
            return
        self._status_looked_at, status = now, self._status()
        if status != self._status_sent or now - self._status_sent_at > STATUS_REPEAT_S:
            session.publish(topic(self._door, "status"), status.model_dump_json(), retain=True)
            self._status_sent, self._status_sent_at = status, now

    def _on_discovery(self, accepted: bool) -> None:
        """Some brokers hang up at each refusal, and the log matters more."""
        if not accepted:
            log.warning("the broker refuses Home Assistant discovery: off until the next start")
            self._discoverable = False

    def _report(self, problem: str | None) -> None:
        fault = problem and f"broker {self._settings.host}:{self._settings.port}: {problem}"
        if fault and fault != self.fault:
            log.warning("%s", fault)
        self.fault = fault
