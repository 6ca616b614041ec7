"""Everything reaches the journal through here, in the order in which it happened."""

import logging
import threading
import time
from collections import deque
from datetime import datetime, timedelta

from facelatch.config import Config
from facelatch.door.clock import Clock
from facelatch.link.journal import Journal
from facelatch.messages.log import DecisionBody, Entry, EventBody
from facelatch.storage import StorageError

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
RETRY_S = 1.0
GAP_ALARM_S = 24 * 3600

Waiting = deque[tuple[DecisionBody | EventBody, datetime]]


class JournalWriter:
    """While the disk fails, entries wait in memory and `alarms` says so."""

    def __init__(self, journal: Journal, config: Config, clock: Clock, waiting: Waiting) -> None:
        self._journal = journal
        self._limits = config.journal
        self._has_broker = config.mqtt is not None
        self._clock = clock
        self._waiting = waiting
        self._writing = threading.Lock()
        self._wake = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(
            target=self._keep_writing, name="journal_writer", daemon=True
        )
        self._failure: str | None = None
        self._gap_alarm_until_s = 0.0

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join()

    @property
    def caught_up(self) -> bool:
        return not self._waiting

    @property
    def alarms(self) -> dict[str, str]:
        alarms = {"journal": self._failure} if self._failure else {}
        if time.monotonic() < self._gap_alarm_until_s:
            alarms["journal_gap"] = "the journal was full, and unsent entries were dropped"
        return alarms

    def note(self, body: DecisionBody | EventBody) -> None:
        """Returns at once, so the door loop may call it."""
        if len(self._waiting) < MAX_WAITING:
            self._waiting.append((body, self._clock.wall()))
        self._wake.set()

    def write(self, body: DecisionBody | EventBody) -> Entry | None:
        """Returns once the entry is on disk; None, and forgets it, if it cannot be."""
        with self._writing:
            return self._append(body, self._clock.wall()) if self._catch_up() else None

    def keep(self, body: DecisionBody | EventBody) -> None:
        """For what has happened already: on disk now, or else as soon as it can be."""
        if self.write(body) is None:
            self.note(body)

    def expire(self, trusted_now: datetime) -> None:
        max_age = timedelta(self._limits.max_days)
        self._journal.expire(trusted_now, max_age, keep_unsent=self._has_broker)

    def _keep_writing(self) -> None:
        while True:
            self._wake.wait(RETRY_S if self._waiting else None)
            self._wake.clear()
            last_round = self._stopping
            with self._writing:
                self._catch_up()
            if last_round:
                return

    def _catch_up(self) -> bool:
        while self._waiting:
            if self._append(*self._waiting[0]) is None:
                return False
            self._waiting.popleft()
        return True

    def _append(self, body: DecisionBody | EventBody, when: datetime) -> Entry | None:
        try:
            max_bytes = round(self._limits.max_mb * 1e6)
            if self._journal.shrink(when, max_bytes, record_gap=self._has_broker):
                self._gap_alarm_until_s = time.monotonic() + GAP_ALARM_S
            entry = self._journal.append(body, when)
        except StorageError as error:
            if self._failure is None:
                log.error("nobody is admitted until the journal can be written: %s", error)
            self._failure = f"the journal cannot be written: {error}"
            return None
        self._failure = None
        log.info("%s", entry.summary)
        return entry
