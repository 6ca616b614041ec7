"""Adding, replacing and revoking doors and listeners."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.options import YesOption, say
from facelatch_hub.cli.options import (
    BrokerPasswordOption,
    DoorName,
    HomeOption,
    given,
    insist,
    open_hub,
    when,
)
from facelatch_hub.cli.privileges import new_file

if TYPE_CHECKING:
    from facelatch.messages.upkeep import Invitation
    from facelatch_hub.doors.doors import Login

Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Where to write it.")]
Username = Annotated[
    str | None, typer.Option(help="The door's user name, if the site's broker takes passwords.")
]
ListenerName = Annotated[str, typer.Argument(metavar="NAME")]


def add_door(
    name: DoorName,
    description: Annotated[str, typer.Option(help="Where it is.")] = "",
    out: Out = None,
    username: Username = None,
    password_file: BrokerPasswordOption = None,
    home: HomeOption = None,
) -> None:
    """Write the file with which a door joins."""
    actor = open_hub(home)
    from facelatch_hub.doors import doors

    login = _login(username, password_file)
    _write(name, out, lambda: doors.add(actor, name, description, login))


def replace_door(
    name: DoorName,
    out: Out = None,
    username: Username = None,
    password_file: BrokerPasswordOption = None,
    as_reported: Annotated[
        bool, typer.Option("--as-reported", help="Pass on the changes that were listed last time.")
    ] = False,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Invite a new board under a door's name, keeping its history. The old one is revoked."""
    actor = open_hub(home)
    from facelatch_hub.doors import board_replacement, doors

    board, login = doors.get(name).board, _login(username, password_file)
    if board and board.joined:
        insist(f"Revoke the board now in {name}, which then erases its people?", yes)
    _write(name, out, lambda: doors.replace(actor, name, login, as_reported=as_reported))
    if withheld := board_replacement.why_withheld(doors.get(name)):
        say(withheld)


def revoke_door(name: DoorName, yes: YesOption = False, home: HomeOption = None) -> None:
    """Shut a door out. Its history stays."""
    actor = open_hub(home)
    from facelatch_hub.doors import doors

    insist(f"Revoke {doors.get(name)}, which then erases its people?", yes)
    doors.revoke(actor, name)
    say(f"Revoked {name}.")


def add_listener(name: ListenerName, out: Out = None, home: HomeOption = None) -> None:
    """Let a program, such as Home Assistant, read decisions, logs and alerts at the broker."""
    actor = open_hub(home)
    from facelatch_hub.boot import current
    from facelatch_hub.doors import doors

    path = out or Path(f"{Path(name).name}.pem")
    with new_file(path) as draft:
        draft.write_text(doors.add_listener(actor, name), "ascii")
    say(f"Wrote its certificate and key to {path}. It should trust {current().home.authority}.")


def revoke_listener(name: ListenerName, home: HomeOption = None) -> None:
    """Shut a listener out."""
    actor = open_hub(home)
    from facelatch_hub.doors import doors

    doors.revoke_listener(actor, name)
    say(f"Revoked {name}.")


def _login(username: str | None, password_file: Path | None) -> "Login | None":
    from facelatch.config import read_text
    from facelatch_hub.common.validation import checked
    from facelatch_hub.doors.doors import Login

    password = read_text(password_file).rstrip("\n") if password_file else None
    values = given({"username": username, "password": password})
    return checked(Login, values) if values else None


def _write(name: str, out: Path | None, invite: Callable[[], "Invitation"]) -> None:
    path = out or Path(f"{Path(name).name}.join")
    with new_file(path) as draft:
        invitation = invite()
        draft.write_text(invitation.model_dump_json(), "utf-8")
    say(f"Wrote {path}. It is a secret, and works once, until {when(invitation.expires)}.")
    say(f"At the door, run: sudo systemd/install.sh --join {path.name}")
