"""The web server and the chores, in a process of their own.

Python runs one thread at a time. Beside a large import or report, the threads that answer the
doors would stand still for seconds, and a lockdown with them.
"""

import logging
import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from facelatch.errors import FacelatchError
from facelatch_hub import boot
from facelatch_hub.errors import HubError

log = logging.getLogger(__name__)

NICENESS = 10  # on few cores, a removal must not share them with an import that is being planned
PROCESSES = multiprocessing.get_context("spawn")


class WebProcess:
    """Without `web` it does the chores alone."""

    def __init__(self, *, web: bool) -> None:
        self._web = web

    def __enter__(self) -> "WebProcess":
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._pipe:
            with suppress(OSError):
                self._pipe.send("stop")
            self._process.join()

    def tend(self) -> None:
        if (status := self._process.exitcode) is not None:
            log.warning("the web server's process ended with status %s: starting it again", status)
            self._pipe.close()
            self._start()

    def _start(self) -> None:
        self._pipe, theirs = PROCESSES.Pipe()
        arguments = [boot.current().home.folder, self._web, theirs]
        process = PROCESSES.Process(target=_run, args=arguments, name="facelatch-hub-web")
        with theirs:
            process.start()
        self._process = process
        try:
            fault = self._pipe.recv()
        except EOFError:
            fault = "the web server's process ended as it started"
        if fault:
            self._process.join()
            raise HubError(fault)


@contextmanager
def web_and_chores(*, web: bool) -> Iterator[None]:
    """On threads of this process."""
    from facelatch_hub.server.web import web_server
    from facelatch_hub.worker.chores import doing_chores

    with ExitStack() as later:
        if web:
            later.enter_context(web_server())
            log.info("listening at %s", boot.current().config.web.url)
        later.enter_context(doing_chores())
        yield


def start_logging() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("facelatch_hub").setLevel(logging.INFO)
    logging.getLogger("django.request").setLevel(logging.ERROR)


def _run(home: Path, web: bool, parent: Connection) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # the parent says when
        signal.signal(stop, signal.SIG_IGN)
    os.nice(NICENESS)
    start_logging()
    with ExitStack() as later:
        try:
            boot.boot(hub := boot.Hub.read(home))
            later.enter_context(hub.home.in_use())
            later.enter_context(web_and_chores(web=web))
        except (FacelatchError, OSError) as error:
            parent.send(str(error))
            return
        try:
            parent.send(None)
            parent.recv()
        except (EOFError, OSError):
            os._exit(1)  # the hub was killed, and its successor needs the port
