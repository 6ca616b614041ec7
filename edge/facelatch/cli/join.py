"""`facelatch join` and `leave`."""

from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import HomeOption, YesOption, agreed, counted, open_gallery, say
from facelatch.errors import FacelatchError


def join(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `facelatch-hub add-door`.")],
    home: HomeOption = None,
) -> None:
    """Take people, lockdown and settings from a hub from now on."""
    from facelatch.config import open_home
    from facelatch.fleet import joining
    from facelatch.home import SERVICE_HOME

    invitation = joining.read_invitation(file)
    with open_gallery(home) as client:
        people = client.gallery.size
    joining.join(client.home, invitation)
    installed = client.home.folder == SERVICE_HOME
    start = "sudo systemctl start facelatch" if installed else "facelatch run"
    say(f"This door is now {invitation.door}. Delete {file}, and start the door: {start}")
    if not open_home(home)[1].hub.allow_unlock:
        say("The hub may not unlock it. To allow that: facelatch commission --hub-unlock yes")
    if people:
        say(
            f"It goes on admitting its {counted(people, 'person', 'people')}. If any are new to "
            "the hub, it then waits for `facelatch-hub review`."
        )


def leave(
    keep_people: Annotated[
        bool, typer.Option("--keep-people", help="Keep them, though no removal will reach them.")
    ] = False,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Stand alone again, and erase the people that came from the hub."""
    from facelatch.fleet import joining
    from facelatch.home import Home

    if not yes and not agreed("Leave the hub" + ("?" if keep_people else ", and erase everyone?")):
        raise FacelatchError("nothing was changed: answer yes, or give --yes")
    joining.leave(Home.locate(home), keep_people=keep_people)
    say("This door stands alone. Revoke it at the hub too: facelatch-hub revoke-door")
