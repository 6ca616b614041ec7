"""Processes that are forked from this one, so that hundreds of starts cost one round of imports."""

import faulthandler
import logging
import multiprocessing
import os
import resource
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from django.db import connections

PATIENCE_S = 90


def forked(target: Callable[[], object]) -> multiprocessing.process.BaseProcess:
    connections.close_all()  # SQLite's locks do not survive a fork
    sys.stdout.flush()
    process = multiprocessing.get_context("fork").Process(target=target)
    process.start()
    return process


def command(main: Callable[[], None], *words: object, output: Path) -> tuple[int | None, str]:
    """One of the product's commands: its exit status, and all that it printed."""

    def run() -> None:
        _print_to(output, "w")
        sys.argv = ["-", *map(str, words)]
        main()

    process = forked(run)
    process.join()
    return process.exitcode, output.read_text()


class Fork:
    """`live` runs in the child. `ask` has one of this object's methods called there, beside it."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self._process: multiprocessing.process.BaseProcess | None = None
        self._file_limit = resource.RLIM_INFINITY

    def live(self, stopping: threading.Event) -> None:
        raise NotImplementedError

    def start(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = forked(lambda: self._inhabit(theirs))

    def stop(self) -> None:
        assert self._process
        self._process.terminate()
        self._process.join(PATIENCE_S)
        if self._process.is_alive():
            os.kill(self.pid, signal.SIGABRT)  # which leaves each thread's stack in the log
            self._process.join()
        assert self._process.exitcode == 0, f"it ended with {self._process.exitcode}"

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()

    @property
    def pid(self) -> int:
        assert self._process and self._process.is_alive(), f"{self._process} has ended"
        return self._process.pid or 0

    def forbid_writes(self, forbidden: bool) -> None:
        """Every write to a file fails, now and after a restart."""
        self._file_limit = 0 if forbidden else resource.RLIM_INFINITY
        if self._process and self._process.is_alive():
            self._limit_files(self.pid)

    def tell(self, method: Callable[..., Any], *arguments: object) -> None:
        self._pipe.send((method.__name__, arguments))

    def ask(self, method: Callable[..., Any], *arguments: object) -> Any:
        self.tell(method, *arguments)
        assert self._pipe.poll(2 * PATIENCE_S), f"{method.__name__} got no answer"
        return self._answer()

    def answered(self) -> bool:
        """After a kill: whether what it was told had been confirmed."""
        with suppress(EOFError, ConnectionError):
            self._answer()
            return True
        return False

    def _answer(self) -> Any:
        result, failure = self._pipe.recv()
        assert failure is None, failure
        return result

    def _inhabit(self, pipe: Connection) -> None:
        self._pipe.close()
        stopping = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stopping.set())
        _print_to(self.log, "a")
        faulthandler.enable()
        logging.basicConfig(format="%(message)s", force=True)
        self._limit_files(0)
        threading.Thread(target=self._obey, args=[pipe], daemon=True).start()
        self.live(stopping)

    def _obey(self, pipe: Connection) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                name, arguments = pipe.recv()
                try:
                    answer = getattr(self, name)(*arguments), None
                except Exception:
                    answer = None, traceback.format_exc()
                pipe.send(answer)
        os._exit(1)  # the campaign has gone

    def _limit_files(self, pid: int) -> None:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (self._file_limit, resource.RLIM_INFINITY))


def _print_to(path: Path, mode: str) -> None:
    with path.open(mode) as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
