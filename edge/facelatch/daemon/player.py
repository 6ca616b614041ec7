"""Captures in place of a camera: each is one visit."""

import threading
from collections.abc import Sequence
from pathlib import Path

from facelatch.daemon.controller import AccessController
from facelatch.daemon.ipc import Play
from facelatch.daemon.loop import DoorLoop
from facelatch.daemon.supervisor import Supervisor
from facelatch.link.uplink import Uplink

BROKER_WAIT_S = 15
LOOK_S = 0.05


def play(
    captures: Sequence[Path],
    camera: Supervisor,
    controller: AccessController,
    door: DoorLoop | None,
    uplink: Uplink | None,
    ending: threading.Event,
) -> None:
    """Each visitor waits until `door`, if there is one to open, has locked behind the last."""
    camera.tried.wait()
    if uplink:  # or the first decisions would be too late for their live topic
        uplink.tried.wait(BROKER_WAIT_S)
    for capture in captures:
        controller.on_verdict(camera.run_task(Play(capture))).result()
        while door and door.state.now_s < door.state.grant_until_s and not ending.is_set():
            ending.wait(LOOK_S)
