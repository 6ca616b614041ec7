"""One fault after another at a door and its hub. Each must show its behaviour, alarm and cure."""

import time
from contextlib import ExitStack
from pathlib import Path

from campaigns.starve import door, hub, link
from campaigns.starve.stage import Stage

FAULTS = [*door.FAULTS, *link.FAULTS, *hub.FAULTS]


def run(folder: Path, only: str, no_mount: bool) -> None:
    with ExitStack() as later:
        stage = Stage(later, folder, mount=not no_mount)
        if not stage.door_disk.mounted:
            print("no tmpfs: a limit on file size stands in for full and read-only disks")
        chosen = [fault for fault in FAULTS if only in fault.__name__]
        assert chosen, f"no fault is called {only}"
        for fault in chosen:
            began = time.monotonic()
            fault(stage)
            stage.await_health()
            print(f"{time.monotonic() - began:4.1f} s  {fault.__name__.replace('_', ' ')}")
        stage.await_whole_log()
        assert "Traceback" not in stage.door.log.read_text() + stage.hub.log.read_text()
        print(f"{len(chosen)} faults, each with its alarm, its recovery and both ways out")
