"""`facelatch-hub people import` and `people mappings`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facelatch.cli.options import YesOption, agreed, counted, print_table, say
from facelatch_hub.cli.options import HomeOption, insist, open_hub, print_rows
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.imports.import_plan import Line, Plan
    from facelatch_hub.models import Person

MOST_SHOWN = 40
_ADVICE = (
    ". Settle each with --map 'COLUMN=MEANING', --value 'COLUMN:VALUE=on' (or off, or a group) "
    "or --ignore COLUMN; the hub remembers it"
)


class Dates(str, Enum):
    dmy = "dmy"
    mdy = "mdy"
    ymd = "ymd"


def _flag(name: str, help_text: str) -> Any:
    return typer.Option(name, help=help_text)


def _repeated(name: str, metavar: str, help_text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=f"{help_text} Repeat it for more.")


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    list_name: Annotated[
        str | None,
        typer.Option("--list", metavar="NAME", help="Which list this is. By default, Staff."),
    ] = None,
    preview: Annotated[bool, _flag("--preview", "Only show what it would do.")] = False,
    dates: Annotated[
        Dates | None, typer.Option(help="The order of day, month and year in 01/02/27.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of a CSV that is not UTF-8, such as windows-1252."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook.")] = None,
    meanings: Annotated[
        list[str] | None,
        _repeated(
            "--map",
            "COLUMN=MEANING",
            "The meanings are employee_number, name, first_name, last_name, email, note, groups, "
            "card, facility, valid_from, valid_until, frozen_from, frozen_until, hours, status, "
            "enabled, barred, card_only, longer_release and retention_days.",
        ),
    ] = None,
    values: Annotated[
        list[str] | None,
        _repeated(
            "--value",
            "COLUMN:VALUE=ANSWER",
            "For a status, answer on, off or left. For a group, its name or none.",
        ),
    ] = None,
    ignored: Annotated[list[str] | None, _repeated("--ignore", "COLUMN", "Leave it out.")] = None,
    marks: Annotated[
        list[str] | None,
        _repeated(
            "--mark",
            "TEXT=ANSWER",
            "For a text or word about leaving, answer off, left, or on if it means nothing.",
        ),
    ] = None,
    full: Annotated[bool, _flag("--full", "Cut no list of the preview short.")] = False,
    disable_leavers: Annotated[
        bool, _flag("--disable-leavers", "Disable those of this list whom the file lacks.")
    ] = False,
    skip_errors: Annotated[
        bool, _flag("--skip-errors", "Import the sound rows of a faulty file.")
    ] = False,
    add_erased: Annotated[bool, _flag("--add-erased", "Add again those who were erased.")] = False,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Add and update people from a CSV or .xlsx file."""
    actor = open_hub(home)
    from facelatch_hub.imports import importing
    from facelatch_hub.stafflist.columns import Unsettled
    from facelatch_hub.stafflist.marks import Unanswered
    from facelatch_hub.stafflist.records import MAX_BYTES

    with file.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    choices = importing.choices_from(meanings or (), ignored or (), values or ())
    answers = importing.answers_from(marks or ())
    options = importing.Options(
        dates.value if dates else None, encoding, sheet, choices, add_erased, answers, list_name
    )
    try:
        plan = importing.preview(actor, data, options)
    except Unsettled as error:
        raise HubError(f"{error}{_ADVICE}") from None
    except Unanswered as error:
        word = error.marks[0].word
        raise HubError(
            f"{error}. Give --mark '{word}=off' to keep those people out, "
            f"or --mark '{word}=on' if the word means nothing here"
        ) from None
    _show(plan, None if full else MOST_SHOWN)
    if faulty := [line for line in plan.lines if line.error]:
        if not skip_errors:
            rows = counted(len(faulty), "row is", "rows are")
            first = f"line {faulty[0].line}: {faulty[0].error}"
            in_doubt = any(line.row.needs_order for line in faulty)
            cure = "--dates dmy, mdy or ymd" if in_doubt else "--skip-errors"
            raise HubError(f"{rows} faulty ({first}): mend the file, or give {cure}")
    elif plan.leavers and plan.lines and not (preview or yes or disable_leavers):
        disable_leavers = agreed(f"Disable {counted(len(plan.leavers), 'leaver')}?")
    if preview:
        return
    insist("Import?", yes)
    importing.apply(
        actor,
        data,
        options,
        previewed=plan.digest,
        disable_leavers=disable_leavers,
        skip_errors=skip_errors,
    )
    leavers = (
        " The leavers are disabled."
        if disable_leavers
        else " The leavers keep their access until you give --disable-leavers."
    )
    say("Imported." + leavers * bool(plan.leavers))


def mappings(
    forget: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Ask again next time.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Show what the hub remembers of staff lists' columns."""
    actor = open_hub(home)
    from facelatch_hub.common import formatting
    from facelatch_hub.imports import importing
    from facelatch_hub.models import ColumnMapping

    if forget:
        importing.forget(actor, forget)
    rows = [
        [each.heading, each.meaning or "as usual", formatting.value(each.values)]
        for each in ColumnMapping.objects.order_by("key")
    ]
    print_rows(["Column", "Meaning", "Values"], rows, "No column is mapped.")


def lists(
    forget: Annotated[
        str | None, typer.Option(metavar="NAME", help="Forget whom it has named. They stay.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Show the lists that have been imported."""
    actor = open_hub(home)
    from facelatch_hub.imports import lists

    if forget:
        lists.forget(actor, forget)
    rows = [[name, f"{size:,}"] for name, size in lists.sizes().items()]
    print_rows(["List", "People"], rows, "No list has been imported.")


def _show(plan: "Plan", most: int | None) -> None:
    counts = plan.counts
    skipped = f"{counts['skipped']} skipped, " * bool(counts["skipped"])
    say(
        f"{counts['add']} to add, {counts['update']} to update, {counts['unchanged']} unchanged, "
        f"{skipped}{counts['error']} faulty, {counted(len(plan.leavers), 'leaver')}."
    )
    say(f"List: {plan.roll.name}." + " It is new, so it has no leavers yet." * plan.roll.is_new)
    read = (f"{each.heading} ({each.meaning})" for each in plan.columns if each.meaning != "ignore")
    say(f"Columns read: {', '.join(read)}.")
    if plan.ignored_columns:
        say(f"Columns ignored: {', '.join(plan.ignored_columns)}.")
    if not plan.by_number:
        say("The file has no employee numbers, so people are found by name and card.")
    headings = ["Line", "Number", "Name", "Outcome", "Detail"]
    changed = [each for each in plan.ordinary if each.outcome != "unchanged"]
    _list("", headings, list(map(_row, changed)), most)
    absent = [
        ["", p.employee_number or "", p.name, "leaver", _absence(plan, p)] for p in plan.leavers
    ]
    _list("", headings, absent, most)
    careful = [[*_row(each), "; ".join(each.cautions)] for each in plan.lines if each.cautions]
    _list("Check these before you agree:", [*headings, "Why"], careful, most)


def _absence(plan: "Plan", person: "Person") -> str:
    return ", but on the list ".join(["not in the file", *plan.roll.others_of(person)[:1]])


def _list(title: str, headings: list[str], rows: list[list[str]], most: int | None) -> None:
    if rows:
        say(f"\n{title}".rstrip("\n"))
        print_table(headings, rows[:most])
    if most and rows[most:]:
        say(f"And {len(rows) - most:,} more, which --full shows.")


def _row(line: "Line") -> list[str]:
    from facelatch_hub.common import formatting

    told = formatting.changes(line.shown, new_only=not line.person)
    if line.error:
        told = f"{line.error}. Even if it is skipped, {told}" if told else line.error
    told = told or line.skipped
    return [str(line.line), line.employee_number, line.name, line.outcome, told]
