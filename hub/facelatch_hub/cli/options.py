"""What all commands share."""

import getpass
import json
import os
import signal
import threading
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facelatch.cli.options import agreed, inherit_home, new_app, print_table, say
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.common.authorisation import Actor


HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        callback=inherit_home,
        metavar="FOLDER",
        help="The hub's folder. By default FACELATCH_HUB_HOME, the service's, or your data folder.",
    ),
]
DoorName = Annotated[str, typer.Argument(metavar="DOOR")]
PersonName = Annotated[str, typer.Argument(metavar="PERSON", help="A name, number or id.")]
DoorsOption = Annotated[
    list[str] | None, typer.Option("--door", help="A door's name. Repeat it for more.")
]
HoursOption = Annotated[
    list[str] | None,
    typer.Option(metavar="SPAN", help="Such as 'mon-fri 08:00-18:00'. Repeat it for more."),
]
OnlyDoorOption = Annotated[str | None, typer.Option("--door", help="Only this door.")]
RenameOption = Annotated[str | None, typer.Option(metavar="NAME", help="A new name.")]
BrokerPasswordOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Holds the password of that --username.")
]


def new_group(purpose: str) -> typer.Typer:
    """Of subcommands. `--home` may stand before them too."""
    group = new_app(purpose)

    @group.callback()
    def before(home: HomeOption = None) -> None:
        pass

    return group


def print_rows(headings: list[str], rows: list[list[str]], nothing: str) -> None:
    if rows:
        print_table(headings, rows)
    else:
        say(nothing)


def stop_signal() -> threading.Event:
    """It is set by Ctrl-C, and by systemd."""
    stopping = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())
    return stopping


def shell_user() -> str:
    return f"shell:{os.environ.get('SUDO_USER') or getpass.getuser()}"[:100]


def open_hub(home: Path | None, *, even_on_trial: bool = False) -> "Actor":
    """Whoever can read the home holds its keys, and so is an administrator."""
    from facelatch_hub import boot
    from facelatch_hub.home import ON_TRIAL

    hub = boot.Hub.read(home)
    if hub.home.on_trial and not even_on_trial:
        raise HubError(ON_TRIAL)
    boot.boot(hub)
    from facelatch_hub.backups import database
    from facelatch_hub.common.authorisation import Actor
    from facelatch_hub.models import Role

    database.prepare()
    return Actor(shell_user(), Role.ADMINISTRATOR)


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were used. The value `none` clears one."""
    return {
        key: None if value in ("none", ["none"]) else value
        for key, value in values.items()
        if value not in (None, [])
    }


def insist(question: str, yes: bool) -> None:
    if not (yes or agreed(question)):
        raise HubError("nothing was changed: answer yes, or give --yes")


def when(time: datetime | None) -> str:
    from django.utils import timezone

    return f"{timezone.localtime(time):%F %T}" if time else "never"


def as_json_text(value: object, indent: int | None = None) -> str:
    from django.core.serializers.json import DjangoJSONEncoder

    return json.dumps(value, cls=DjangoJSONEncoder, ensure_ascii=False, indent=indent)
