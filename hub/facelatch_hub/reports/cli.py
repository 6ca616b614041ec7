"""`facelatch-hub report` and `schedules`."""

import sys
from typing import Annotated

import typer

from facelatch.cli.options import JsonOption, print_table, say
from facelatch_hub.cli.options import (
    HomeOption,
    OnlyDoorOption,
    RenameOption,
    as_json_text,
    given,
    new_group,
    open_hub,
    print_rows,
    when,
)
from facelatch_hub.errors import HubError
from facelatch_hub.events.cli.logs import AsCsv, When, Who

schedules = new_group("Reports that are mailed each day, week or month.")

Area = Annotated[str | None, typer.Option(help="Only this area, and those behind it.")]
Name = Annotated[str, typer.Argument(metavar="NAME")]
_REPORT = typer.Option(help="passages, attendance, inside, access, refused or light.")
_EVERY = typer.Option(help="day, week or month.")
_TO = typer.Option(metavar="ADDRESS", help="Who gets it. Repeat it for more.")


def report(
    name: Annotated[str, typer.Argument(metavar="REPORT")],
    door: OnlyDoorOption = None,
    person: Who = None,
    area: Area = None,
    since: When = None,
    until: When = None,
    at: When = None,
    as_csv: AsCsv = False,
    as_html: Annotated[bool, typer.Option("--html", help="Print a page, for printing.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Make a report.

    \b
    passages    who passed which door: --door, --person, --since, --until
    attendance  first in and last out each day: --door, --person, --since, --until
    inside      who is inside now: --area
    access      who may open which door, when and through which group: --door, --person
    why         whether someone would be let in, and why not: --person and --door, --at
    refused     who is often refused or whose scores are falling: --door, --since, --until
    light       the doors and hours at which the light is bad: --door, --since, --until
    person      what is kept about someone, in plain words: --person
    """
    actor = open_hub(home)
    from facelatch_hub.common.validation import checked
    from facelatch_hub.reports import catalogue, formats

    if as_csv + as_html + as_json > 1:
        raise HubError("choose one of --csv, --html and --json")
    asked = {"door": door, "person": person, "area": area, "since": since, "until": until, "at": at}
    made = catalogue.make(actor, name, checked(catalogue.Filters, asked))
    if as_csv or as_html:
        actor.record("report_exported", name)
        sys.stdout.writelines(formats.as_csv(made) if as_csv else [formats.as_page(made)])
    elif as_json:
        print(as_json_text(vars(made)))
    else:
        say(f"{made.title} ({made.covers})" if made.covers else made.title)
        if made.rows:
            print_table(made.columns, made.rows)
        for line in [*["There is nothing to list."] * (not made.rows), *made.notes]:
            say(line)
        say(formats.dateline(made))


@schedules.command("list")
def list_(home: HomeOption = None) -> None:
    """List the schedules."""
    open_hub(home)
    from facelatch_hub.models import ReportSchedule
    from facelatch_hub.reports.schedules import covers

    rows = [
        [
            s.name,
            s.report,
            covers(s),
            s.every,
            ", ".join(s.recipients),
            when(s.due),
            s.failure,
        ]
        for s in ReportSchedule.objects.order_by("name")
    ]
    print_rows(
        ["Name", "Report", "Of", "Every", "To", "Next", "Failure"],
        rows,
        "No report is mailed: see `facelatch-hub schedules add --help`.",
    )


@schedules.command()
def add(
    name: Name,
    report: Annotated[str, _REPORT],
    every: Annotated[str, _EVERY],
    to: Annotated[list[str], _TO],
    door: OnlyDoorOption = None,
    person: Who = None,
    area: Area = None,
    home: HomeOption = None,
) -> None:
    """Mail a report of each period, at 06:00 on the day after it."""
    actor = open_hub(home)
    from facelatch_hub.reports import schedules as service

    values = {"name": name, "report": report, "every": every, "to": to}
    kept = service.add(actor, values | {"door": door, "person": person, "area": area})
    say(f"The first mail is due at {when(kept.due)}.")


@schedules.command("set")
def set_(
    name: Name,
    rename: RenameOption = None,
    report: Annotated[str | None, _REPORT] = None,
    every: Annotated[str | None, _EVERY] = None,
    to: Annotated[list[str] | None, _TO] = None,
    door: OnlyDoorOption = None,
    person: Who = None,
    area: Area = None,
    home: HomeOption = None,
) -> None:
    """Change a schedule. `none` clears a door, person or area; addresses are replaced."""
    values = given({"name": rename, "report": report, "every": every, "to": to})
    if not (values := values | given({"door": door, "person": person, "area": area})):
        raise HubError("nothing to change: see `facelatch-hub schedules set --help`")
    actor = open_hub(home)
    from facelatch_hub.reports import schedules as service

    say(f"The next mail is due at {when(service.change(actor, name, values).due)}.")


@schedules.command()
def remove(name: Name, home: HomeOption = None) -> None:
    """Stop mailing a report."""
    actor = open_hub(home)
    from facelatch_hub.reports import schedules as service

    service.remove(actor, name)
    say(f"Removed {name}.")
