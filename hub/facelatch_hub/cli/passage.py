"""`facelatch-hub areas`, and the commands about who is inside and who is at the door."""

import time
from contextlib import suppress
from typing import Annotated, Any
from uuid import UUID

import typer

from facelatch.cli.door import seconds_in
from facelatch.cli.options import JsonOption, counted, print_table, say
from facelatch_hub.cli.options import (
    DoorName,
    HomeOption,
    RenameOption,
    YesOption,
    as_json_text,
    insist,
    open_hub,
    when,
)
from facelatch_hub.errors import HubError

LOOK_S = 0.5

app = typer.Typer(no_args_is_help=True)

AreaName = Annotated[str, typer.Argument(metavar="AREA")]
AreaOption = Annotated[str | None, typer.Option(help="This area, and those behind it.")]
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
Anyone = Annotated[str | None, typer.Argument(metavar="[PERSON]", help="A name, number or id.")]
Everyone = Annotated[bool, typer.Option("--all", help="Everyone on site.")]


@app.callback()
def areas_(home: HomeOption = None) -> None:
    """Areas, their anti-passback, and the doors between them."""


@app.command("list")
def list_(home: HomeOption = None) -> None:
    """List the areas, and the doors that lead into each."""
    open_hub(home)
    from facelatch_hub.models import Area, Sides
    from facelatch_hub.services import areas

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
    if rows:
        print_table(["Area", "Anti-passback", "Reset", "Doors in"], rows)
    else:
        say("There are no areas: add one with `areas add`.")


@app.command()
def add(name: AreaName, mode: Mode = None, reset: Reset = None, home: HomeOption = None) -> None:
    """Add an area. Then say which doors lead into it, with `areas connect`."""
    actor = open_hub(home)
    from facelatch_hub.services import areas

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
    from facelatch_hub.services import areas

    area = areas.change(actor, name, values)
    say(f"Anti-passback is {area.anti_passback} for {area.name}.")


@app.command()
def remove(name: AreaName, home: HomeOption = None) -> None:
    """Remove an area that no door leads to or from."""
    actor = open_hub(home)
    from facelatch_hub.services import areas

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
    from facelatch_hub.services import areas

    start, end = areas.sides_of(
        areas.connect(actor, door, outer, None if inner == "none" else inner)
    )
    say(
        f"{door} leads from {start or areas.OFF_SITE} to {end}." if end else f"{door} has no areas."
    )


def muster(area: AreaOption = None, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """List who is inside now."""
    open_hub(home)
    from facelatch_hub.services import passage

    found = passage.muster(area)
    if as_json:
        print(as_json_text(found.model_dump()))
        return
    rows = [
        [each.area, each.name, each.employee_number or "", when(each.since), each.door or ""]
        for each in found.people
    ]
    if rows:
        print_table(["Area", "Name", "Number", "Since", "By"], rows)
    say(f"{counted(len(rows), 'person', 'people')} inside, by the doors' logs.")
    if found.unheard_doors:
        say(f"Passages may be missing at: {', '.join(found.unheard_doors)}.")


def forgive(
    who: Anyone = None, area: AreaOption = None, everyone: Everyone = False, home: HomeOption = None
) -> None:
    """Let someone in again whom anti-passback takes to be inside. They stay on the muster list."""
    actor = open_hub(home)
    from facelatch_hub.services import passage

    count = passage.forgive(actor, _chosen(who, area, everyone), area)
    say(f"Forgave {counted(count, 'person', 'people')} inside.")


def sign_out(
    who: Anyone = None,
    area: AreaOption = None,
    everyone: Everyone = False,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Take off the muster list someone who left without showing a card."""
    actor = open_hub(home)
    from facelatch_hub.services import passage

    if (person_id := _chosen(who, area, everyone)) is None:
        insist(f"Take everyone in {area or 'the site'} off the muster list?", yes)
    say(f"Signed out {counted(passage.sign_out(actor, person_id, area), 'person', 'people')}.")


def rings(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until Ctrl-C.")] = False,
    home: HomeOption = None,
) -> None:
    """Show at which doors someone is ringing."""
    open_hub(home)
    from facelatch_hub.services import doorbell

    told: set[int] = set()
    with suppress(KeyboardInterrupt):
        while True:
            now = doorbell.ringing()
            for ring in (each for each in now if each.pk not in told):
                say(f"{when(ring.received)}  Someone is ringing at {ring.door.name}.")
            told = {ring.pk for ring in now}
            if not follow:
                break
            time.sleep(LOOK_S)
    if not (follow or told):
        say("Nobody is ringing.")


def _values(name: str | None, mode: str | None, reset: str | None) -> dict[str, Any]:
    if (reset_s := None if reset is None else seconds_in(reset)) is None and reset is not None:
        raise HubError(f"{reset} is not a time such as 90s, 15m or 2h")
    values = {"name": name, "anti_passback": mode, "reset_s": reset_s}
    return {key: value for key, value in values.items() if value is not None}


def _chosen(who: str | None, area: str | None, everyone: bool) -> UUID | None:
    from facelatch_hub.services import people

    if bool(who) + bool(area) + everyone != 1:
        raise HubError("say who, with one of a person, --area and --all")
    return people.find(who).id if who else None
