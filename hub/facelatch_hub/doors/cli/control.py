"""Commands to doors, lockdown, settings and models."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facelatch.cli.door import Switch
from facelatch.cli.options import counted, say
from facelatch.time_text import seconds_in
from facelatch_hub.cli.options import DoorName, DoorsOption, HomeOption, open_hub, print_rows
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.models import Command

LOOK_S = 0.1
LISTS = ("holidays", "hold_open")

GroupOption = Annotated[str | None, typer.Option(help="The doors of this group.")]
AllOption = Annotated[bool, typer.Option("--all", help="The whole site.")]


def unlock(door: DoorName, home: HomeOption = None) -> None:
    """Release a door's lock once."""
    actor = open_hub(home)
    from facelatch_hub.doors import commands

    await_command(commands.send(actor, door, "unlock"))
    say(f"Unlocked {door}.")


def hold_open(
    door: DoorName,
    duration: Annotated[
        str,
        typer.Argument(
            metavar="DURATION",
            help="Such as 15m or 2h; `off` to lock; `resume` for its hours.",
        ),
    ],
    home: HomeOption = None,
) -> None:
    """Keep a door unlocked for a time."""
    seconds = 0 if duration in ("off", "resume") else seconds_in(duration)
    if seconds is None:
        raise HubError(f"{duration} is not `off`, or a time such as 90s, 15m or 2h")
    actor = open_hub(home)
    from facelatch_hub.doors import commands

    if duration == "resume":
        await_command(commands.send(actor, door, "resume_hours"))
        say(f"{door} keeps its hold-open hours again.")
        return
    await_command(commands.send(actor, door, "hold_open", seconds))
    say(f"{door} is held open for {duration}." if seconds else f"{door} is not held open.")


def lockdown(
    switch: Switch,
    door: DoorsOption = None,
    group: GroupOption = None,
    everywhere: AllOption = False,
    home: HomeOption = None,
) -> None:
    """Have doors refuse everyone. Exit and fire release still work."""
    actor = open_hub(home, even_on_trial=True)
    from facelatch_hub.access.lockdown import set_lockdown

    doors = set_lockdown(actor, _chosen(door, group, everywhere), switch is Switch.on)
    say(f"Lockdown is {switch.value} for {counted(len(doors), 'door')}.")
    if away := [each.name for each in doors if each.board and not each.board.online]:
        say(f"These are offline, and will follow when they return: {', '.join(away)}.")
    if deaf := [each.name for each in doors if each.board and each.board.is_misunderstood]:
        say(f"These will not follow until they are upgraded: {', '.join(deaf)}.")


def settings(
    changes: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KEY=VALUE]...",
            help="Put `;` between the items of a list. The value `none` unsets a key.",
        ),
    ] = None,
    door: DoorsOption = None,
    group: GroupOption = None,
    everywhere: AllOption = False,
    home: HomeOption = None,
) -> None:
    """Show or change the settings that doors take from the hub."""
    actor = open_hub(home)
    from facelatch_hub.access import policy, previews
    from facelatch_hub.models import Door, Site

    if changes:
        values, names = dict(map(_setting, changes)), _chosen(door, group, everywhere)
        losses = previews.of_settings(names, values)
        policy.change_settings(actor, names, values)
        for loss in losses:
            say(loss)
    holders = {"all doors": Site.objects.get().settings}
    for each in Door.objects.order_by("name"):
        holders |= {each.name: each.settings, f"{each.name}, from an earlier board": each.inherited}
    rows = [
        [name, key, "; ".join(value) if key in LISTS else str(value)]
        for name, values in holders.items()
        for key, value in values.items()
    ]
    print_rows(
        ["Where", "Setting", "Value"],
        rows,
        f"Each door has its own. The hub can set {', '.join(policy.DoorSettings.model_fields)}.",
    )


def roll_out(
    model: Annotated[
        str, typer.Argument(metavar="FOLDER", help="A trained model, or `default` to go back.")
    ],
    door: DoorsOption = None,
    group: GroupOption = None,
    everywhere: AllOption = False,
    home: HomeOption = None,
) -> None:
    """Send doors a model. Each keeps deciding with the old one until the new one is ready."""
    actor = open_hub(home)
    from facelatch_hub.access import policy

    folder = None if model == "default" else Path(model)
    model_id = policy.roll_out(actor, _chosen(door, group, everywhere), folder)
    say(f"Rolling out {model_id or 'the default model'}: follow it with `facelatch-hub status`.")


def _chosen(doors: list[str] | None, group: str | None, everywhere: bool) -> list[str] | None:
    from facelatch_hub.access import policy

    if bool(doors) + bool(group) + everywhere != 1:
        raise HubError("say where, with one of --door, --group and --all")
    return policy.doors_of(group) if group else doors or None


def _setting(change: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in change.partition("="))
    if not equals:
        raise HubError(f"{change} is not KEY=VALUE, such as release_s=8")
    if value == "none":
        return key, None
    return key, [
        part.strip() for part in value.split(";") if part.strip()
    ] if key in LISTS else value


def await_command(command: "Command") -> "Command":
    from facelatch_hub.doors import commands

    while not (command := commands.get(command.pk)).finished:
        time.sleep(LOOK_S)
    if command.state != command.State.DONE:
        raise HubError(f"{command.door.name}: {command.state}: {command.detail}")
    return command
