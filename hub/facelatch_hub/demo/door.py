"""The real daemon on a thread, with a simulated camera and lock."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from facelatch.config import HubSettings, open_home
from facelatch.daemon.hardware import Hardware
from facelatch.daemon.service import Devices, serve
from facelatch.door.clock import SystemClock
from facelatch.door.fakes import FakeLock
from facelatch.door.lock import LockSettings
from facelatch.home import Home
from facelatch_hub.demo.camera import Stage

_OWN = {
    "lock": LockSettings(chip="none", line=0, release_level="high", release_s=3),
    "hub": HubSettings(allow_unlock=True, allow_hold_open=True),
}


@dataclass(frozen=True)
class SimulatedDoor:
    stage: Stage
    lock: FakeLock
    serving: Future[None]


class _VouchedClock(SystemClock):
    """A laptop or a container may have no NTP client to ask."""

    def ntp_synchronized(self) -> bool:
        return True


@contextmanager
def simulated_door(joined: Home) -> Iterator[SimulatedDoor]:
    home, config = open_home(joined.folder)
    stage, lock, stopping = Stage(home.folder / "cue"), FakeLock(), threading.Event()
    stage.clear()
    clock = _VouchedClock(config.clock)
    devices = Devices(stage.open, lambda *_: nullcontext(Hardware(lock=lock)), clock)
    with ThreadPoolExecutor(1, config.door.id) as thread:
        serving = thread.submit(serve, home, config.model_copy(update=_OWN), stopping, devices)
        try:
            yield SimulatedDoor(stage, lock, serving)
        finally:
            stopping.set()
    serving.result()
