"""`facelatch-hub demo`."""

import signal
import threading
from typing import Annotated

import typer


def demo(
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="The console's port. By default, a free one."),
    ] = None,
) -> None:
    """Try the console, with three simulated doors. Your own hub is not touched."""
    from facelatch_hub.demo.running import run

    stopping = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())
    run(port, stopping)
