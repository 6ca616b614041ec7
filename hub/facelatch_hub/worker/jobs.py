"""A worker's threads. Each repeats one job, and outlives any failure of it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import DatabaseError, InterfaceError, connection

from facelatch.errors import FacelatchError
from facelatch.link.session import LinkDown
from facelatch_hub.models import Discrepancy, EnrolmentSession
from facelatch_hub.services import (
    bringing,
    broker_files,
    enrolment,
    events,
    faces,
    retention,
)
from facelatch_hub.services.reporting import schedules
from facelatch_hub.worker import notify, occupants
from facelatch_hub.worker.gateway import DoorGateway
from facelatch_hub.worker.ingest import LogIngester
from facelatch_hub.worker.monitor import AlertMonitor
from facelatch_hub.worker.recorder import Recorder

log = logging.getLogger(__name__)

RETRY_S = 1.0
MONITOR_EVERY_S = 1.0
SIGNATURES_EVERY_S = 60
MOST_SHARE, LONGEST_SKIP_S = 0.03, 5.0  # of a core, for a job that looks at every door


@contextmanager
def working() -> Iterator[None]:
    stopping, recorder, ingester = threading.Event(), Recorder(), LogIngester()
    gateway = DoorGateway(recorder)
    sender = occupants.OccupantsSender()
    jobs: dict[str, tuple[Callable[[], object], float]] = {
        "messages": (gateway.turn, 0),
        "records": (recorder.turn, 0),
        "log": (ingester.turn, 0),
        "monitor": (_sparing(AlertMonitor(gateway.connection, recorder).turn), MONITOR_EVERY_S),
        "occupants": (sender.turn, occupants.LOOK_S),
        "notifier": (notify.turn, 1),
        "reports": (schedules.send_due, 60),
        "faces": (_FaceWork().turn, 0.25),
        "scrub": (retention.scrub, 60),
        "retention": (retention.enforce, 3600),
        "statistics": (events.update_statistics, 3600),
        "certificates": (broker_files.refresh, 3600),
    }
    threads = [
        threading.Thread(target=repeat, args=[name, *job, stopping], name=name, daemon=True)
        for name, job in jobs.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
        for part in (gateway, recorder, ingester, sender):
            part.connection.close()


def repeat(name: str, job: Callable[[], object], pause_s: float, stopping: threading.Event) -> None:
    last_failure = None
    while not stopping.is_set():
        try:
            job()
            last_failure = None
        except Exception as error:
            expected = LinkDown | DatabaseError | InterfaceError | FacelatchError | OSError
            if str(error) != last_failure:
                log.error("%s: %s", name, error, exc_info=not isinstance(error, expected))
            last_failure = str(error)
            connection.close()
        stopping.wait(pause_s if last_failure is None else max(RETRY_S, pause_s / 60))
    connection.close()


def _sparing(job: Callable[[], object]) -> Callable[[], None]:
    """It skips turns to keep within `MOST_SHARE`, which takes hundreds of doors."""
    next_at_s = 0.0

    def turn() -> None:
        nonlocal next_at_s
        if (began_s := time.monotonic()) >= next_at_s:
            used_s = time.thread_time()
            job()
            next_at_s = began_s + min((time.thread_time() - used_s) / MOST_SHARE, LONGEST_SKIP_S)

    return turn


class _FaceWork:
    def __init__(self) -> None:
        self._renew_at_s = 0.0

    def turn(self) -> None:
        for (session_id,) in EnrolmentSession.objects.filter(
            state=EnrolmentSession.State.TAKEN
        ).values_list("pk"):
            enrolment.examine(session_id)
        for discrepancy in Discrepancy.objects.filter(handover__isnull=False)[:10]:
            bringing.take_in(discrepancy)
        if time.monotonic() >= self._renew_at_s and not faces.renew_templates(limit=10):
            self._renew_at_s = time.monotonic() + SIGNATURES_EVERY_S
