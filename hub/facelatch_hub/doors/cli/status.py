"""`facelatch-hub status`."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from facelatch.cli.options import JsonOption, print_table, say
from facelatch_hub.alerts.cli import print_in_force
from facelatch_hub.cli.options import HomeOption, open_hub

if TYPE_CHECKING:
    from facelatch_hub.doors.fleet import DoorView


def status(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show the fleet, trouble first."""
    open_hub(home)
    from facelatch_hub.doors import fleet

    views = fleet.overview()
    if as_json:
        from facelatch_hub.doors.api.doors import DoorOut

        print(f"[{','.join(DoorOut.of(view).model_dump_json() for view in views)}]")
        return
    if not fleet.worker_is_up():
        say("The hub is not running, or has no broker, so this may be out of date.")
    if views:
        headings = ["Door", "Link", "Gallery", "People", "Mode", "Camera", "Software", "Model"]
        print_table(headings, [_row(view) for view in views])
        _say_what_doors_lack(views)
        _say_by_door(views, "the keys are ", lambda view: view.key_protection)
        for view in views:
            for notice in view.notices:
                say(f"At {view.door.name}, {notice}.")
    else:
        say("There are no doors yet: add one with `facelatch-hub add-door NAME`.")
    print_in_force()


def _say_what_doors_lack(views: list["DoorView"]) -> None:
    from facelatch_hub.doors import networks

    if _say_by_door(views, "", lambda view: view.lacks) and not networks.offered():
        say("`facelatch-hub networks install` gets the networks for every door.")


def _say_by_door(
    views: list["DoorView"], lead: str, fact: Callable[["DoorView"], str | None]
) -> bool:
    """One line for all the doors of which the same is true. Returns whether there was any."""
    doors = defaultdict(list)
    for view in views:
        if view.door.board and (told := fact(view)):
            doors[told].append(view.door.name)
    for told, names in doors.items():
        say(f"At {', '.join(names)}, {lead}{told}.")
    return bool(doors)


def _row(view: "DoorView") -> list[str]:
    gallery: str = view.sync if view.sync != "none" else ""
    if view.unconfirmed_removals:
        gallery += f", {view.unconfirmed_removals} to remove"
    row = [view.door.name, view.connection, gallery]
    if view.report is None:
        return row
    now = view.report.status
    awaited = view.door.lockdown and now.mode != "lockdown"
    mode = now.mode + ", lockdown pending" * awaited
    return [*row, str(now.people), mode, now.camera, now.software, now.model]
