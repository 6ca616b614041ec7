"""`facelatch-hub demo`."""

from typing import Annotated

import typer

from facelatch_hub.cli.options import stop_signal


def demo(
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="The console's port. By default, a free one."),
    ] = None,
) -> None:
    """Try the console, with three simulated doors. Your own hub is not touched."""
    from facelatch_hub.demo.running import run

    run(port, stop_signal())
