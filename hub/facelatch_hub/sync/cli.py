"""`facelatch-hub review`."""

from typing import TYPE_CHECKING, Annotated
from uuid import UUID

import typer

from facelatch.cli.options import counted, print_table, say
from facelatch_hub.cli.options import HomeOption, open_hub
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.sync.review import Affected, Review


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
    bring_back: Annotated[
        list[str] | None,
        typer.Option(metavar="PERSON", help="Do not erase them again. Repeat it, or say `all`."),
    ] = None,
    same: Annotated[
        list[str] | None,
        typer.Option(metavar="PERSON", help="They are the hub's person shown. Or say `all`."),
    ] = None,
    not_same: Annotated[
        list[str] | None,
        typer.Option(metavar="PERSON", help="They are someone else. Or say `all`."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Settle a door that brings its own people, or the doors after a restore."""
    actor = open_hub(home)
    from facelatch_hub.people import people
    from facelatch_hub.sync import review as service

    if (bring is not None or keep_out or bring_back or same or not_same) and not approve:
        raise HubError("those options go with --approve")
    found = service.pending(door)
    _show(found)
    if not approve:
        if found.ready or found.erased_since:
            say("To go ahead, add --approve; see --help for keeping people out, or bringing them.")
        return
    if bring is None and found.only_at_doors:
        raise HubError("some people are only at the doors: give --bring or --drop")
    answers = dict.fromkeys(_among(found.doubts, same), True)
    answers |= dict.fromkeys(_among(found.doubts, not_same), False)
    if bring is not False and len(answers) < len(found.doubts):
        raise HubError("say of each who may be the hub's: --same PERSON or --not-same PERSON")

    def ids(names: list[str] | None, everyone: list[UUID]) -> list[UUID]:
        return everyone if names == ["all"] else [people.find(name).id for name in names or ()]

    gaining = [each.person_id for each in found.would_regain]
    gaining += [each.match.id for each in found.conflicts if each.match]
    service.approve(
        actor,
        found.ready,
        bring=bring,
        keep_out=ids(keep_out, gaining),
        bring_back=ids(bring_back, [each.person_id for each in found.erased_since]),
        same=answers,
    )
    say(f"Approved {counted(len(found.ready), 'door')}.")
    if bring is not False and (found.only_at_doors or found.doubts):
        say("Run this again in a minute: bringing people in may raise a question about some.")


def _among(doubts: list["Affected"], names: list[str] | None) -> list[UUID]:
    if names == ["all"]:
        return [each.person_id for each in doubts]
    ids = []
    for name in names or ():
        named = [each.person_id for each in doubts if name in (each.name, str(each.person_id))]
        if len(named) != 1:
            raise HubError(f"{name} is not one of those in doubt: give an id from the list")
        ids += named
    return ids


def _show(found: "Review") -> None:
    kinds = [
        ("would regain access", found.would_regain),
        ("would get the hub's card, hours or face", found.would_revert),
        ("is only at the door", found.only_at_doors),
        ("may be the hub's {}", found.doubts),
        ("is the hub's {}, and would lose their limits at the door", found.conflicts),
    ]
    rows = [
        [each.name, _finding(kind, each), ", ".join(each.doors), str(each.person_id)]
        for kind, affected in kinds
        for each in affected
    ]
    for lost in found.erased_since:
        what = "had their face erased" if lost.face_only else "was erased"
        finding = f"{what} since the backup: that will be done again"
        rows.append([lost.person.name, finding, "", str(lost.person_id)])
    if rows:
        print_table(["Person", "Finding", "Doors", "Id"], rows)
    if found.settings:
        changes = [[e.door, e.key, e.old_text, e.new_text] for e in found.settings]
        print_table(["Door", "Setting", "Now", "Would become"], changes)
    if found.ready:
        alike = "" if rows or found.settings else ", with no difference"
        say(f"Ready for review{alike}: {', '.join(found.ready)}.")
    if found.waiting:
        say(f"Not yet heard from: {', '.join(found.waiting)}.")
    if found.adopting:
        say(f"Still bringing people in from: {', '.join(found.adopting)}.")
    if not (found.ready or found.waiting or found.adopting):
        say("No door is waiting for a review.")


def _finding(kind: str, each: "Affected") -> str:
    if each.match and "{}" not in kind:
        return f"{kind}; the hub has a namesake, whose rules would apply"
    return kind.format(each.match)
