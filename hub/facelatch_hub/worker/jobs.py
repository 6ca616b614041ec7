"""The threads that deal with doors."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from facelatch_hub.alerts import notifier, webhooks
from facelatch_hub.sync import occupants
from facelatch_hub.sync.gateway import DoorGateway
from facelatch_hub.sync.ingest import LogIngester
from facelatch_hub.sync.recorder import Recorder
from facelatch_hub.worker.monitor import AlertMonitor
from facelatch_hub.worker.threads import Jobs, on_threads

MONITOR_EVERY_S = 1.0
MOST_SHARE, LONGEST_SKIP_S = 0.03, 5.0  # of a core, for a job that looks at every door


@contextmanager
def working() -> Iterator[None]:
    webhooks.begin()
    recorder, ingester, sender = Recorder(), LogIngester(), occupants.OccupantsSender()
    gateway = DoorGateway(recorder)
    monitor = AlertMonitor(gateway.connection, recorder)
    jobs: Jobs = {
        "messages": (gateway.turn, 0),
        "records": (recorder.turn, 0),
        "log": (ingester.turn, 0),
        "monitor": (_sparing(monitor.turn, gateway), MONITOR_EVERY_S),
        "occupants": (sender.turn, occupants.LOOK_S),
        "notifier": (notifier.turn, 1),
    }
    try:
        with on_threads(jobs):
            yield
    finally:
        for part in (gateway, recorder, ingester, sender):
            part.connection.close()


def _sparing(job: Callable[[], object], gateway: DoorGateway) -> Callable[[], None]:
    """It skips turns to keep within `MOST_SHARE`, which takes hundreds of doors, and in a burst."""
    next_at_s = 0.0

    def turn() -> None:
        nonlocal next_at_s
        if (began_s := time.monotonic()) >= next_at_s + LONGEST_SKIP_S * gateway.in_a_burst:
            used_s = time.thread_time()
            job()
            next_at_s = began_s + min((time.thread_time() - used_s) / MOST_SHARE, LONGEST_SKIP_S)

    return turn
