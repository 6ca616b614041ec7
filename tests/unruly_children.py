"""Camera processes that misbehave. They are spawned, so they live in a module of their own."""

import ctypes
import os

from facelatch.daemon import ipc


def hang_once(pipe, reset, marker):
    """The first stops as a hung SDK call does, holding the interpreter's lock."""
    pipe.send(ipc.Ready())
    if not marker.exists():
        marker.write_text(str(os.getpid()))
        pipe.send(ipc.Pulse(0.2))
        ctypes.PyDLL(None).sleep(600)
    pipe.recv()
    os._exit(1)


def dead_until_reset(pipe, reset):
    pipe.send(ipc.Ready() if reset else ipc.Failed("no frames"))
    pipe.recv()
