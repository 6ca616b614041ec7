"""Slow chores, and the faults that must be looked for because nothing announces them."""

import logging
import threading
from collections.abc import Callable

from facelatch.control.gallery_writer import GalleryWriter
from facelatch.daemon.hardware import Hardware
from facelatch.daemon.journal_writer import JournalWriter
from facelatch.door.clock import Clock, TrustedClock
from facelatch.door.machine import NEVER
from facelatch.door.rules import Rules
from facelatch.home import Home, lack_of_space
from facelatch.messages.log import EventBody
from facelatch.storage import StorageError

log = logging.getLogger(__name__)

ROUND_S = 0.5
CHORES_EVERY_S = 3600
OSDP_GRACE_S = 10  # a secure channel takes a moment to come up

# What is journalled when each fault begins, and when it ends.
EVENTS = {
    "clock": ("clock_untrusted", "clock_trusted"),
    "disk": ("disk_low", "disk_low_cleared"),
    "osdp": ("osdp_failed", "osdp_recovered"),
    "reader_tamper": ("reader_tamper", "reader_tamper_cleared"),
    "retention": ("retention_failed", "retention_recovered"),
}


class HealthMonitor:
    def __init__(
        self,
        home: Home,
        rules: Rules,
        gallery_writer: GalleryWriter,
        journal_writer: JournalWriter,
        hardware: Hardware,
        clock: Clock,
        trusted: TrustedClock,
    ) -> None:
        self._home = home
        self._rules = rules
        self._gallery_writer = gallery_writer
        self._journal_writer = journal_writer
        self._hardware = hardware
        self._clock = clock
        self._trusted = trusted
        self._chores_at_s = self._forget_at_s = NEVER
        self._chores_failure: str | None = None
        self._osdp_good_s = clock.monotonic()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self.alarms: dict[str, str] = {}

    def start(self, tick: Callable[[], None]) -> None:
        def make_rounds() -> None:
            while not self._stopping.wait(ROUND_S):
                try:
                    tick()
                    self._do_chores()
                    self._look_for_faults()
                except Exception:  # faces must still be erased next time
                    log.exception("a routine check failed")

        self._look_for_faults()
        self._thread = threading.Thread(target=make_rounds, name="health", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _do_chores(self) -> None:
        """Nothing is erased by age on the word of an untrusted clock."""
        now, now_s = self._trusted.now(), self._clock.monotonic()
        try:
            if now_s >= self._forget_at_s:
                self._forget_at_s = now_s + CHORES_EVERY_S
                self._gallery_writer.forget_removed()
            if now is None or now_s < self._chores_at_s:
                return
            self._chores_at_s = now_s + CHORES_EVERY_S
            self._gallery_writer.enforce_retention(self._rules, now)
            self._journal_writer.expire(now)
            self._chores_failure = None
        except StorageError as error:
            self._chores_failure = f"what is past its limit cannot be erased: {error}"

    def _look_for_faults(self) -> None:
        panel = self._hardware.panel
        faults = {
            "clock": self._trusted.problem,
            "disk": lack_of_space(self._home.folder),
            "osdp": self._osdp_problem(),
            "reader_tamper": "the card reader is open" if panel and panel.tamper else None,
            "retention": self._chores_failure,
        }
        for name, problem in faults.items():
            if bool(problem) != (name in self.alarms):
                begun, ended = EVENTS[name]
                self._journal_writer.note(
                    EventBody(event=begun if problem else ended, detail=problem)
                )
        self.alarms = {name: problem for name, problem in faults.items() if problem}

    def _osdp_problem(self) -> str | None:
        end, now_s = self._hardware.reader or self._hardware.panel, self._clock.monotonic()
        problem = end.problem if end else None
        if problem is None:
            self._osdp_good_s = now_s
        return problem if now_s - self._osdp_good_s > OSDP_GRACE_S else None
