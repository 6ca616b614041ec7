"""Waiting for another thread or process, patiently enough for a loaded machine."""

import time


def eventually(ask, timeout_s=90):
    """The first truthy answer."""
    deadline = time.monotonic() + timeout_s
    while not (answer := ask()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return answer
