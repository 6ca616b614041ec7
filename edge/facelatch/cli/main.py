"""The `facelatch` command."""

from typing import Annotated

import typer

from facelatch.cli import (
    bench,
    commission,
    credentials,
    demo,
    doctor,
    door,
    enroll,
    events,
    identify,
    join,
    key,
    networks,
    people,
    record,
    setup,
)
from facelatch.cli.options import HomeOption, new_app, run_app

app = new_app()
app.command()(enroll.enroll)
app.command()(identify.identify)
app.add_typer(people.app, name="people")
app.add_typer(credentials.cards, name="cards")
app.add_typer(credentials.pin, name="pin")
app.command()(door.run)
app.command()(door.status)
app.command()(door.lockdown)
app.command()(door.hold_open)
app.command()(door.forgive)
app.command()(events.events)
app.command()(commission.commission)
app.command()(setup.setup)
app.command()(join.join)
app.command()(join.leave)
app.add_typer(key.app, name="key")
app.add_typer(networks.app, name="networks")
app.command()(doctor.doctor)
app.command()(record.record)
app.add_typer(bench.app, name="bench")
app.command()(demo.demo)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"facelatch {version('facelatch')}")
        raise typer.Exit


@app.callback()
def facelatch(
    home: HomeOption = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print and exit."),
    ] = False,
) -> None:
    """A door that knows its people by the shape of their face."""


def main() -> None:
    run_app(app, "facelatch")
