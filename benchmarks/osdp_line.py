"""How soon the door answers its panel after the traffic of seven other readers, over a pty."""

import os
import select
import statistics
import tempfile
import time
import tty
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from facelatch.door.osdp import OsdpSettings, open_reader
from facelatch.door.osdp.key import KeyKeeper
from facelatch.door.osdp.wire import start
from facelatch.home import Home

TRIALS = 30
ASK_ID, ACK = 0x61, 0x40


def frame(address: int, code: int) -> bytes:
    body = bytes([0x53, address, 8, 0, 0, code, 0])
    return b"\xff" + body + bytes([-sum(body) % 256])


def answer_ms(loop) -> float:
    """The others' fourteen frames arrive at once, which is worse than any baud rate."""
    traffic = b"".join(frame(n, ASK_ID) + frame(n | 0x80, ACK) for n in range(1, 8))
    far, near = os.openpty()
    tty.setraw(near)
    with tempfile.TemporaryDirectory() as folder, patch("facelatch.door.osdp.reader.start", loop):
        home, waits_ms = Home(Path(folder)), []
        KeyKeeper(home).save(os.urandom(16))
        with closing(open_reader(OsdpSettings(role="reader", port=os.ttyname(near)), home)):
            for _ in range(TRIALS):
                began = time.perf_counter()
                os.write(far, traffic + frame(0, ASK_ID))
                assert select.select([far], [], [], 5)[0], "no answer"
                waits_ms.append(1000 * (time.perf_counter() - began))
                os.read(far, 4096)
    return statistics.median(waits_ms)


if __name__ == "__main__":
    theirs, ours = answer_ms(lambda device: device.start()), answer_ms(start)
    print(f"Median of {TRIALS}: {ours:.0f} ms, against {theirs:.0f} ms with libosdp's own loop")
    print(f"That is {theirs / ours:.1f} times sooner. OSDP allows 200 ms.")
