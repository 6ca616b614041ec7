"""`facelatch-hub status`, `events` and `audit`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.options import JsonOption, print_table, say
from facelatch_hub.cli.options import HomeOption, open_hub, when
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.services.fleet import DoorView

Last = Annotated[int, typer.Option(min=1, max=10_000, help="How many.")]


def status(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show the fleet, trouble first."""
    open_hub(home)
    from facelatch_hub.services import fleet

    views = fleet.overview()
    if as_json:
        from facelatch_hub.api.doors import DoorOut

        print(f"[{','.join(DoorOut.of(view).model_dump_json() for view in views)}]")
        return
    if not fleet.worker_is_up():
        say("The hub is not running, or has no broker, so this may be out of date.")
    if views:
        headings = ["Door", "Link", "Gallery", "People", "Mode", "Camera", "Software", "Model"]
        print_table(headings, [_row(view) for view in views])
    else:
        say("There are no doors yet: add one with `facelatch-hub add-door NAME`.")
    if alerts := fleet.open_alerts():
        say("")
        rows = [[when(a.raised), str(a.door or "site"), a.kind, a.detail] for a in alerts]
        print_table(["Since", "Where", "Alert", "Detail"], rows)


def events(
    door: str | None = None,
    person: Annotated[str | None, typer.Option(help="A name, number or id.")] = None,
    result: Annotated[str | None, typer.Option(help="granted, refused or event.")] = None,
    last: Last = 50,
    as_csv: Annotated[bool, typer.Option("--csv", help="All that match, as CSV.")] = False,
    home: HomeOption = None,
) -> None:
    """Show the latest events from the doors' logs."""
    open_hub(home)
    from facelatch_hub.models import Event
    from facelatch_hub.services import events as service
    from facelatch_hub.services import people

    if result and result not in Event.Result.values:
        raise HubError("--result is granted, refused or event")
    person_id = people.find(person).id if person else None
    chosen = service.Filter(door, person_id, Event.Result(result) if result else None)
    if as_csv:
        sys.stdout.writelines(service.as_csv(chosen))
        return
    rows = [
        [when(e.time), e.door.name, e.result, e.what, str(e.person or ""), e.reason]
        for e in reversed(service.page(chosen, limit=last))
    ]
    print_table(["Time", "Door", "Result", "What", "Person", "Reason"], rows)


def audit(last: Last = 50, home: HomeOption = None) -> None:
    """Show who changed or commanded what."""
    open_hub(home)
    from facelatch_hub.models import AuditEntry

    latest = AuditEntry.objects.select_related("door", "person").order_by("-pk")[:last]
    rows = [
        [when(e.time), e.actor, e.action, str(e.door or e.person or e.person_id or ""), e.detail]
        for e in reversed(latest)
    ]
    print_table(["Time", "Who", "Did", "To", "Detail"], rows)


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
