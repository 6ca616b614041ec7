"""Waiting for another thread or process, patiently enough for a loaded machine."""

import inspect
import time
from contextlib import suppress


def eventually(ask, timeout_s=90):
    """The first truthy answer."""
    deadline = time.monotonic() + timeout_s
    while not (answer := ask()):
        assert time.monotonic() < deadline, f"gave up after {timeout_s} s on: {_source(ask)}"
        time.sleep(0.02)
    return answer


def _source(ask):
    with suppress(OSError, TypeError):
        return " ".join(inspect.getsource(ask).split())
    return repr(ask)
