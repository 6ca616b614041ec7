"""`facelatch-hub networks`."""

import typer

from facelatch.cli.networks import FromOption, install_into
from facelatch.cli.options import say
from facelatch_hub.cli.options import HomeOption, open_hub

app = typer.Typer(no_args_is_help=True, help="The pretrained face networks, SFace and YuNet.")


@app.command()
def install(source: FromOption = None, home: HomeOption = None) -> None:
    """Download the networks from their makers, for the hub and all its doors."""
    open_hub(home)
    from facelatch_hub.boot import current

    install_into(current().home.folder, source)
    say("The doors fetch them from the hub: follow it with `facelatch-hub status`.")
