"""`facelatch-hub people import`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.options import agreed, counted, print_table, say
from facelatch_hub.cli.options import HomeOption, YesOption, insist, open_hub
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.services.importing import Plan
    from facelatch_hub.services.spreadsheet import DateOrder

_SHOWN = ("groups", "card", "valid_from", "valid_until", "hours")


class Dates(str, Enum):
    dmy = "dmy"
    mdy = "mdy"


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    preview: Annotated[bool, typer.Option("--preview", help="Only show what it would do.")] = False,
    dates: Annotated[
        Dates | None, typer.Option(help="Whether 01/02/2027 has the day or the month first.")
    ] = None,
    disable_leavers: Annotated[
        bool, typer.Option("--disable-leavers", help="Disable employees whom the file lacks.")
    ] = False,
    skip_errors: Annotated[
        bool, typer.Option("--skip-errors", help="Import the sound rows of a faulty file.")
    ] = False,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Add and update people from a CSV file, by employee number."""
    actor = open_hub(home)
    from facelatch_hub.services import importing
    from facelatch_hub.services.spreadsheet import MAX_BYTES

    with file.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    order: DateOrder | None = dates.value if dates else None
    plan = importing.preview(actor, data, order)
    _show(plan)
    if faulty := plan.counts["error"]:
        if not skip_errors:
            rows = counted(faulty, "row is", "rows are")
            raise HubError(f"{rows} faulty: mend the file, or give --skip-errors")
    elif plan.leavers and plan.lines and not (preview or yes or disable_leavers):
        disable_leavers = agreed(f"Disable {counted(len(plan.leavers), 'leaver')}?")
    if not preview:
        insist("Import?", yes)
        importing.apply(
            actor, data, order, disable_leavers=disable_leavers, skip_errors=skip_errors
        )
        say("Imported." + " The leavers are disabled." * bool(disable_leavers and plan.leavers))


def _show(plan: "Plan") -> None:
    rows = []
    for line in plan.lines:
        values = line.details.model_dump(mode="json") if line.details else {}
        keys = line.changes if line.person else [key for key in _SHOWN if values.get(key)]
        told = ", ".join(f"{key} {_plain(values[key])}" for key in keys)
        if line.details and not line.details.enabled and not line.person:
            told = f"disabled, {told}".rstrip(", ")
        if line.outcome != "unchanged":
            who = [str(line.line), line.employee_number, line.name]
            rows.append([*who, line.outcome, line.error or told])
    rows += [
        ["", p.employee_number or "", p.name, "leaver", "not in the file"] for p in plan.leavers
    ]
    if rows:
        print_table(["Line", "Number", "Name", "Outcome", "Detail"], rows)
    if plan.ignored_columns:
        say(f"Columns ignored: {', '.join(plan.ignored_columns)}.")
    counts = plan.counts
    say(
        f"{counts['add']} to add, {counts['update']} to update, {counts['unchanged']} unchanged, "
        f"{counts['error']} faulty, {counted(len(plan.leavers), 'leaver')}."
    )


def _plain(value: object) -> str:
    if value in (None, []):
        return "none"
    return "; ".join(value) if isinstance(value, list) else str(value)
