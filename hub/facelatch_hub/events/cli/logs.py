"""`facelatch-hub events` and `audit`."""

import sys
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Annotated
from uuid import UUID

import typer

from facelatch.cli.options import JsonOption, print_table, say
from facelatch_hub.cli.options import HomeOption, OnlyDoorOption, as_json_text, open_hub, when
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.models import Event

SHOWN = 50

Text = Annotated[
    str | None, typer.Argument(metavar="[TEXT]", help="Only entries that mention this.")
]
Who = Annotated[str | None, typer.Option(help="A name, number or id.")]
When = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN", help="2027-03-01, '2027-03-01 14:00', today, or an age such as 7d."
    ),
]
Limit = Annotated[
    int | None,
    typer.Option(
        "--limit", "--last", min=1, max=10**9, help=f"The newest so many; a table has {SHOWN}."
    ),
]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV, for spreadsheets.")]


def events(
    text: Text = None,
    door: OnlyDoorOption = None,
    person: Who = None,
    result: Annotated[str | None, typer.Option(help="granted, refused or event.")] = None,
    refused: Annotated[bool, typer.Option("--refused", help="Only refusals.")] = False,
    since: When = None,
    until: When = None,
    limit: Limit = None,
    summary: Annotated[bool, typer.Option("--summary", help="Rates, not entries.")] = False,
    as_csv: AsCsv = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Search the doors' logs."""
    open_hub(home)
    from facelatch_hub.common import times
    from facelatch_hub.events import events as service
    from facelatch_hub.models import Event

    if summary + as_csv + as_json > 1:
        raise HubError("choose one of --summary, --csv and --json")
    if result and result not in (["refused"] if refused else Event.Result.values):
        raise HubError("--result is granted, refused or event, and --refused goes without it")
    kind = Event.Result.REFUSED if refused else Event.Result(result) if result else None
    chosen = service.Filter(door, _id_of(person), kind, None, *times.period(since, until), text)
    chosen.events()  # a refusal must come before any output
    found = islice(
        service.everything(chosen), limit or (None if summary or as_csv or as_json else SHOWN)
    )
    if summary:
        _print_summary(found)
    elif as_csv:
        sys.stdout.writelines(service.as_csv(found))
    elif as_json:
        for event in found:
            print(as_json_text({"id": event.pk, **service.as_row(event)}))
    elif rows := [_row(event) for event in found]:
        print_table(["Time", "Door", "Result", "What", "Person", "Number", "Reason"], rows[::-1])
    else:
        say("No entries.")


def audit(
    text: Text = None,
    actor: Annotated[
        str | None, typer.Option(metavar="WHO", help="Who did it, as the trail names them.")
    ] = None,
    action: Annotated[str | None, typer.Option(help="Such as person_changed.")] = None,
    door: OnlyDoorOption = None,
    person: Who = None,
    since: When = None,
    until: When = None,
    limit: Limit = None,
    as_csv: AsCsv = False,
    home: HomeOption = None,
) -> None:
    """Search who changed or commanded what."""
    reader = open_hub(home)
    from facelatch_hub.common import times
    from facelatch_hub.events import audit as service

    chosen = service.Filter(text, actor, action, door, _id_of(person), *times.period(since, until))
    if as_csv:
        sys.stdout.writelines(islice(service.as_csv(reader, chosen), limit and limit + 1))
    elif entries := service.page(reader, chosen, limit=limit or SHOWN):
        print_table(list(service.HEADINGS), [service.as_row(each) for each in reversed(entries)])
    else:
        say("No entries.")


def _id_of(person: str | None) -> UUID | None:
    """Someone erased is still known by their id."""
    from facelatch_hub.common import validation
    from facelatch_hub.people import people

    return None if person is None else validation.as_uuid(person) or people.find(person).id


def _row(event: "Event") -> list[str]:
    number = event.person.employee_number if event.person else None
    what = [when(event.time), event.door.name, event.result, event.what]
    return [*what, str(event.person or ""), number or "", event.reason]


def _print_summary(found: Iterable["Event"]) -> None:
    from facelatch.cli.events import print_rates

    decisions = (event for event in found if event.result != "event")
    print_rates((event.result == "granted", event.what, event.reason) for event in decisions)
