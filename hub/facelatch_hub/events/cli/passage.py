"""The commands about who is inside and who is at the door."""

import time
from contextlib import suppress
from typing import Annotated
from uuid import UUID

import typer

from facelatch.cli.options import JsonOption, YesOption, counted, print_table, say
from facelatch_hub.cli.options import HomeOption, as_json_text, insist, open_hub, when
from facelatch_hub.errors import HubError

LOOK_S = 0.5

AreaOption = Annotated[str | None, typer.Option(help="This area, and those behind it.")]
Anyone = Annotated[str | None, typer.Argument(metavar="[PERSON]", help="A name, number or id.")]
Everyone = Annotated[bool, typer.Option("--all", help="Everyone on site.")]


def muster(area: AreaOption = None, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """List who is inside now."""
    open_hub(home)
    from facelatch_hub.events import passage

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
    from facelatch_hub.events import passage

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
    from facelatch_hub.events import passage

    if (person_id := _chosen(who, area, everyone)) is None:
        insist(f"Take everyone in {area or 'the site'} off the muster list?", yes)
    say(f"Signed out {counted(passage.sign_out(actor, person_id, area), 'person', 'people')}.")


def rings(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until Ctrl-C.")] = False,
    home: HomeOption = None,
) -> None:
    """Show at which doors someone is ringing."""
    open_hub(home)
    from facelatch_hub.doors import doorbell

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


def _chosen(who: str | None, area: str | None, everyone: bool) -> UUID | None:
    from facelatch_hub.people import people

    if bool(who) + bool(area) + everyone != 1:
        raise HubError("say who, with one of a person, --area and --all")
    return people.find(who).id if who else None
