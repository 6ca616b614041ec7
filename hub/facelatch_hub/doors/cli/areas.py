"""`facelatch-hub areas`."""

from typing import Annotated, Any

import typer

from facelatch.cli.options import say
from facelatch.time_text import seconds_in
from facelatch_hub.cli.options import (
    DoorName,
    HomeOption,
    RenameOption,
    new_group,
    open_hub,
    print_rows,
)
from facelatch_hub.errors import HubError

app = new_group("Areas, their anti-passback, and the doors between them.")

AreaName = Annotated[str, typer.Argument(metavar="AREA")]
Mode = Annotated[
    str | None,
    typer.Option(
        "--anti-passback",
        metavar="off|soft|hard",
        help="Whether a second entry is admitted, logged or refused.",
    ),
]
Reset = Annotated[
    str | None,
    typer.Option(metavar="DURATION", help="Such as 30m or 12h: then they may go in again."),
]


@app.command("list")
def list_(home: HomeOption = None) -> None:
    """List the areas, and the doors that lead into each."""
    open_hub(home)
    from facelatch_hub.doors import areas
    from facelatch_hub.models import Area, Sides

    sides = Sides.objects.select_related("door", "outer").order_by("door__name")
    rows = [
        [
            area.name,
            area.anti_passback,
            f"{area.reset_s / 3600:.3g} h" if area.reset_s >= 3600 else f"{area.reset_s:g} s",
            ", ".join(
                f"{s.door} (from {s.outer or areas.OFF_SITE})"
                for s in sides
                if s.inner_id == area.pk
            ),
        ]
        for area in Area.objects.order_by("name")
    ]
    print_rows(
        ["Area", "Anti-passback", "Reset", "Doors in"],
        rows,
        "There are no areas: add one with `areas add`.",
    )


@app.command()
def add(name: AreaName, mode: Mode = None, reset: Reset = None, home: HomeOption = None) -> None:
    """Add an area. Then say which doors lead into it, with `areas connect`."""
    actor = open_hub(home)
    from facelatch_hub.doors import areas

    say(f"Added {areas.add(actor, _values(name, mode, reset)).name}.")


@app.command("set")
def set_(
    name: AreaName,
    rename: RenameOption = None,
    mode: Mode = None,
    reset: Reset = None,
    home: HomeOption = None,
) -> None:
    """Change an area."""
    if not (values := _values(rename, mode, reset)):
        raise HubError("nothing to change: see `facelatch-hub areas set --help`")
    actor = open_hub(home)
    from facelatch_hub.doors import areas

    area = areas.change(actor, name, values)
    say(f"Anti-passback is {area.anti_passback} for {area.name}.")


@app.command()
def remove(name: AreaName, home: HomeOption = None) -> None:
    """Remove an area that no door leads to or from."""
    actor = open_hub(home)
    from facelatch_hub.doors import areas

    areas.remove(actor, name)
    say(f"Removed {name}.")


@app.command()
def connect(
    door: DoorName,
    inner: Annotated[
        str, typer.Option("--to", metavar="AREA", help="Behind the camera; `none` disconnects it.")
    ],
    outer: Annotated[
        str, typer.Option("--from", metavar="AREA", help="Before the camera.")
    ] = "outside",
    home: HomeOption = None,
) -> None:
    """Say from which area to which a door leads."""
    actor = open_hub(home)
    from facelatch_hub.doors import areas

    start, end = areas.sides_of(
        areas.connect(actor, door, outer, None if inner == "none" else inner)
    )
    say(
        f"{door} leads from {start or areas.OFF_SITE} to {end}." if end else f"{door} has no areas."
    )


def _values(name: str | None, mode: str | None, reset: str | None) -> dict[str, Any]:
    if (reset_s := None if reset is None else seconds_in(reset)) is None and reset is not None:
        raise HubError(f"{reset} is not a time such as 90s, 15m or 2h")
    values = {"name": name, "anti_passback": mode, "reset_s": reset_s}
    return {key: value for key, value in values.items() if value is not None}
