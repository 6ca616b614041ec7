"""The real daemon on a thread of the test's, with fake pins."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

from facelatch.config import open_home
from facelatch.control.local_socket import NotRunning, call
from facelatch.control.requests import GetStatus
from facelatch.daemon.hardware import open_hardware
from facelatch.daemon.service import Devices, serve
from facelatch.link.journal import Journal
from fakes import FakePins
from waiting import eventually

RELAY, CONTACT, EXIT, FIRE, GREEN, RED = 17, 5, 6, 13, 20, 21
WIRING = f"""
[lock]
chip = "board"
line = {RELAY}
release_level = "high"
release_s = 1
[inputs]
chip = "board"
debounce_s = 0
contact = {{ line = {CONTACT}, active_level = "low" }}
exit = {{ line = {EXIT}, active_level = "low" }}
fire = {{ line = {FIRE}, active_level = "low" }}
[signals]
chip = "board"
green = {GREEN}
red = {RED}
on_level = "high"
"""


class RunningDoor:
    def __init__(self, home, config, pins=None, **devices):
        home.config.write_text(config)
        self.home, self.pins = home, pins or FakePins()
        self._stopping = threading.Event()
        devices = Devices(open_hardware=partial(open_hardware, claim=self.pins.claim), **devices)
        thread = ThreadPoolExecutor(1)
        self.serving = thread.submit(serve, *open_home(home.folder), self._stopping, devices)
        thread.shutdown(wait=False)
        eventually(self._answers)

    def close(self):
        self._stopping.set()
        self.serving.result(120)

    @property
    def status(self):
        return call(self.home, GetStatus()).status

    @property
    def relay(self):
        """Each level that it has had; True is released."""
        return self.pins.history[RELAY]

    def entries(self):
        with closing(Journal.read(self.home, "")) as journal:
            return list(journal.between(None, None))

    def decisions(self):
        return [entry for entry in self.entries() if entry.kind == "decision"]

    def events(self):
        return [entry.event for entry in self.entries() if entry.kind == "event"]

    def _answers(self):
        if self.serving.done():
            self.serving.result()
        with suppress(NotRunning):
            return self.status
