"""`facelatch-hub groups`."""

from typing import Annotated

import typer

from facelatch.cli.options import YesOption, counted, print_table, say
from facelatch_hub.cli.options import (
    DoorsOption,
    HomeOption,
    HoursOption,
    RenameOption,
    given,
    insist,
    new_group,
    open_hub,
)

app = new_group("A group lets its people through its doors, in its hours.")

Name = Annotated[str, typer.Argument(metavar="GROUP")]
AllDoors = Annotated[
    bool | None, typer.Option("--all-doors/--listed-doors", help="All, those added later too.")
]


@app.command("list")
def list_(home: HomeOption = None) -> None:
    """List the groups."""
    open_hub(home)
    _show()


@app.command()
def add(
    name: Name,
    door: DoorsOption = None,
    all_doors: AllDoors = None,
    hours: HoursOption = None,
    home: HomeOption = None,
) -> None:
    """Add a group."""
    actor = open_hub(home)
    from facelatch_hub.access import groups

    values = given({"all_doors": all_doors, "hours": hours})
    groups.add(actor, values | {"name": name, "doors": door or []})
    _show()


@app.command("set")
def set_(
    name: Name,
    rename: RenameOption = None,
    door: DoorsOption = None,
    all_doors: AllDoors = None,
    hours: HoursOption = None,
    home: HomeOption = None,
) -> None:
    """Change a group. Doors and hours are replaced, not added to; `--hours none` is always."""
    actor = open_hub(home)
    from facelatch_hub.access import groups, previews

    values = given({"name": rename, "all_doors": all_doors, "hours": hours})
    if door:  # naming doors must narrow a group that had them all
        values = {"all_doors": False, "doors": [] if door == ["none"] else door} | values
    losses = previews.of_group(group := groups.get(name), groups.revised(group, values))
    groups.change(actor, name, values)
    _show()
    for loss in losses:
        say(loss)


@app.command()
def remove(name: Name, yes: YesOption = False, home: HomeOption = None) -> None:
    """Remove a group. Its people stay, without its doors."""
    actor = open_hub(home)
    from facelatch_hub.access import groups, previews

    for loss in previews.of_group(group := groups.get(name), None):
        say(loss)
    members = counted(group.people.count(), "person", "people")
    insist(f"Remove {name}, with {members} in it?", yes)
    groups.remove(actor, name)
    say(f"Removed {name}.")


def _show() -> None:
    from django.db.models import Count

    from facelatch_hub.models import Group

    every = Group.objects.annotate(size=Count("people")).prefetch_related("doors")
    rows = [
        [
            group.name,
            str(group.size),
            "all" if group.all_doors else ", ".join(sorted(map(str, group.doors.all()))) or "none",
            "always" if group.hours is None else "; ".join(group.hours) or "never",
        ]
        for group in every.order_by("name")
    ]
    print_table(["Group", "People", "Doors", "Hours"], rows)
