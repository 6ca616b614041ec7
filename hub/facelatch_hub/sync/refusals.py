"""Messages that are turned away are logged, but too seldom to fill a disk."""

import logging
import time

log = logging.getLogger(__name__)

QUIET_S = 10
_quiet_until_s = 0.0


def refuse(door: str, why: object) -> None:
    global _quiet_until_s
    if time.monotonic() >= _quiet_until_s:
        _quiet_until_s = time.monotonic() + QUIET_S
        log.warning("a message in the name of %.70r is ignored: %s", door, why)
