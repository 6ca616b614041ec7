"""A thread repeats one job, and outlives any failure of it."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from django.db import DatabaseError, InterfaceError, connection

from facelatch.errors import FacelatchError
from facelatch.link.session import LinkDown

log = logging.getLogger(__name__)

RETRY_S = 1.0

Jobs = Mapping[str, tuple[Callable[[], object], float]]
"""By name: one turn of the job, and the pause after it in seconds."""


@contextmanager
def on_threads(jobs: Jobs) -> Iterator[None]:
    stopping = threading.Event()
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
