"""`facelatch demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    output: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where the pictures of each stage go.")
    ] = Path("demo-output"),
) -> None:
    """See a whole door at work, with no camera, lock or broker. Your own home is not touched."""
    from facelatch.cli.demo_run import run_demo

    run_demo(output)
