"""`facelatch-hub networks`."""

from facelatch.cli.networks import FromOption, install_into
from facelatch.cli.options import say
from facelatch_hub.cli.options import HomeOption, new_group, open_hub

app = new_group("The pretrained face networks, SFace and YuNet.")


@app.command()
def install(source: FromOption = None, home: HomeOption = None) -> None:
    """Download the networks from their makers, for the hub and all its doors."""
    open_hub(home)
    from facelatch_hub.boot import current

    install_into(current().home.folder, source)
    say("The doors fetch them from the hub: follow it with `facelatch-hub status`.")
