"""`facelatch networks`."""

from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import HomeOption, say

app = typer.Typer(no_args_is_help=True, help="The pretrained face networks, SFace and YuNet.")

FromOption = Annotated[
    Path | None,
    typer.Option("--from", metavar="FOLDER", help="Take the two files there; download nothing."),
]


@app.command()
def install(source: FromOption = None, home: HomeOption = None) -> None:
    """Download the networks from their makers, and check them. A running door takes them up."""
    from facelatch.home import Home

    install_into(Home.locate(home).folder, source)


def install_into(home: Path, source: Path | None) -> None:
    from facelatch.control.installed_networks import InstalledNetworks

    installed = InstalledNetworks(home)
    when = "now" if installed.install(source) else "already"
    say(f"SFace and YuNet are {when} installed in {installed.folder}.")
