"""`facelatch-hub review`."""

from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.options import counted, print_table, say
from facelatch_hub.cli.options import HomeOption, open_hub
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.services.review import Review


def review(
    door: Annotated[str | None, typer.Option(help="Only this door.")] = None,
    approve: Annotated[
        bool, typer.Option("--approve", help="Let the doors shown follow the hub.")
    ] = False,
    bring: Annotated[
        bool | None,
        typer.Option("--bring/--drop", help="Take in, or remove, those who are only at a door."),
    ] = None,
    keep_out: Annotated[
        list[str] | None,
        typer.Option(metavar="PERSON", help="Disable them first. Repeat it, or say `all`."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Settle a door that brings its own people, or the doors after a restore."""
    actor = open_hub(home)
    from facelatch_hub.services import people
    from facelatch_hub.services import review as service

    if (bring is not None or keep_out) and not approve:
        raise HubError("--bring, --drop and --keep-out go with --approve")
    found = service.pending(door)
    _show(found)
    if approve:
        if bring is None and found.only_at_doors:
            raise HubError("some people are only at the doors: give --bring or --drop")
        everyone = [each.person_id for each in found.would_regain]
        barred = everyone if keep_out == ["all"] else [people.find(n).id for n in keep_out or ()]
        service.approve(actor, found.ready, bring=bring, keep_out=barred)
        say(f"Approved {counted(len(found.ready), 'door')}.")
    elif found.ready:
        say("To go ahead, add --approve; see --help for keeping people out, or bringing them.")


def _show(found: "Review") -> None:
    kinds = {
        "would regain access": found.would_regain,
        "would get the hub's card, hours or face": found.would_revert,
        "is only at the door": found.only_at_doors,
    }
    rows = [
        [each.name, kind, ", ".join(each.doors), str(each.person_id)]
        for kind, affected in kinds.items()
        for each in affected
    ]
    if rows:
        print_table(["Person", "Finding", "Doors", "Id"], rows)
    if found.ready:
        say(f"Ready for review{'' if rows else ', with no difference'}: {', '.join(found.ready)}.")
    if found.waiting:
        say(f"Not yet heard from: {', '.join(found.waiting)}.")
    if not (found.ready or found.waiting):
        say("No door is waiting for a review.")
