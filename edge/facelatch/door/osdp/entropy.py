"""Real randomness for the secure channel's challenges.

libosdp's wheel draws them from C's `rand()`, which starts from the same seed in every process, so
a recorded session could be played back after a restart. `srand` would leave only 32 bits to guess,
and each challenge would tell of the next. So the generator's whole state is replaced with the
kernel's random bytes before every call into the library. Each of its next 63 results is a sum
that takes in one more fresh word, and a call draws 24 at most.
"""

import ctypes
import os
import platform
from functools import cache

from facelatch.door.osdp.settings import OsdpError

STATE_BYTES = 256  # the most that glibc uses
HEADER_BYTES = 4  # glibc's own note of the generator's size and position


@cache
def _state() -> "ctypes.Array[ctypes.c_char]":
    """Cached for good, since glibc keeps a pointer to it."""
    if platform.libc_ver()[0] != "glibc":  # elsewhere `rand()` has a state that we cannot reach
        raise OsdpError("OSDP needs a Linux with glibc, or its secure channel could be replayed")
    state = ctypes.create_string_buffer(STATE_BYTES)
    ctypes.CDLL(None).initstate(1, state, ctypes.c_size_t(STATE_BYTES))
    return state


def reseed() -> None:
    size = STATE_BYTES - HEADER_BYTES
    ctypes.memmove(ctypes.byref(_state(), HEADER_BYTES), os.urandom(size), size)
