"""`facelatch-hub people`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facelatch.cli.credentials import listed
from facelatch.cli.options import (
    FreezeOption,
    FromOption,
    JsonOption,
    UntilOption,
    YesOption,
    counted,
    print_table,
    say,
)
from facelatch.time_text import period_options
from facelatch_hub.cli.options import (
    HomeOption,
    HoursOption,
    PersonName,
    RenameOption,
    as_json_text,
    given,
    insist,
    new_group,
    open_hub,
    print_rows,
    when,
)
from facelatch_hub.cli.privileges import new_file
from facelatch_hub.errors import HubError
from facelatch_hub.imports import cli as importing

if TYPE_CHECKING:
    from facelatch_hub.models import Person

app = new_group("List, add, change, import and erase people.")

Number = Annotated[str | None, typer.Option(help="Their employee number.")]
Email = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Their email address.")]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="A note for operators.")]
Groups = Annotated[
    list[str] | None, typer.Option("--group", help="A group of theirs. Repeat it for more.")
]
Card = Annotated[str | None, typer.Option(metavar="NUMBER", help="Such as 123:45678.")]


@app.command("list")
def list_(
    search: Annotated[str, typer.Argument(metavar="[SEARCH]")] = "",
    group: Annotated[str | None, typer.Option(help="Only the people in this group.")] = None,
    expiring: Annotated[
        bool, typer.Option("--expiring", help="Only those whose face is erased within 30 days.")
    ] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List people."""
    open_hub(home)
    from facelatch_hub.people import people, retention
    from facelatch_hub.people.person_details import Details

    found = list(people.search(search, group).iterator(500))
    if expiring:
        soon = set(retention.expiring())
        found = [person for person in found if person in soon]
    if as_json:
        print(as_json_text([{"id": p.id, **Details.of(p).model_dump()} for p in found]))
    elif found:
        headings = ["Name", "Number", "Groups", "Access", "Card", "Face"]
        print_table(headings, [[facts[key] for key in headings] for facts in map(_facts, found)])
    elif search or group or expiring:
        say("Nobody matches.")
    else:
        say("There is nobody to list: add people with `people add` or `people import`.")


@app.command()
def show(who: PersonName, home: HomeOption = None) -> None:
    """Show one person, and where they may enter."""
    open_hub(home)
    from facelatch_hub.people import people

    _show(people.find(who))


@app.command()
def add(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    number: Number = None,
    email: Email = None,
    note: Note = None,
    groups: Groups = None,
    card: Card = None,
    valid_from: FromOption = None,
    valid_until: UntilOption = None,
    hours: HoursOption = None,
    visitor: Annotated[
        bool, typer.Option("--visitor", help="Erase their face soon after their last day.")
    ] = False,
    add_erased: Annotated[
        bool, typer.Option("--add-erased", help="Even with the number of someone who was erased.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Add a person. Their groups say which doors they may pass."""
    actor = open_hub(home)
    from facelatch_hub.people import people

    values = _details(number, groups, card, hours) | period_options(valid_from, valid_until, None)
    values |= given({"email": email, "note": note, "visitor": visitor})
    _show(people.add(actor, values | {"name": name}, add_erased=add_erased))


@app.command("set")
def set_(
    who: PersonName,
    rename: RenameOption = None,
    number: Number = None,
    email: Email = None,
    note: Note = None,
    groups: Groups = None,
    card: Card = None,
    valid_from: FromOption = None,
    valid_until: UntilOption = None,
    freeze: FreezeOption = None,
    hours: HoursOption = None,
    enabled: Annotated[
        bool | None, typer.Option("--enable/--disable", help="Restore or suspend their access.")
    ] = None,
    card_only: Annotated[
        bool | None,
        typer.Option("--card-only/--no-card-only", help="No face needed at a card-and-face door."),
    ] = None,
    longer: Annotated[
        bool | None,
        typer.Option("--longer-release/--no-longer-release", help="More time to get through."),
    ] = None,
    retention_days: Annotated[
        str | None, typer.Option(metavar="DAYS", help="Erase the face after so long unused.")
    ] = None,
    consent: Annotated[str | None, typer.Option(metavar="NOTE", help="Record consent.")] = None,
    home: HomeOption = None,
) -> None:
    """Change a person. `none` clears a value; groups and hours are replaced, not added to."""
    more = {"enabled": enabled, "card_only": card_only, "longer_release": longer}
    values = _details(number, groups, card, hours) | period_options(valid_from, valid_until, freeze)
    values |= given({"email": email, "note": note})
    values |= given(more | {"retention_days": retention_days}) | (
        {"name": rename} if rename else {}
    )
    if consent == "none":
        raise HubError("withdrawing consent erases the face: use `people erase --face-only`")
    if not values and consent is None:
        raise HubError("nothing to change: see `facelatch-hub people set --help`")
    actor = open_hub(home)
    from facelatch_hub.people import people

    person = people.change(actor, people.find(who).id, values)
    _show(person if consent is None else people.record_consent(actor, person.id, consent))


@app.command()
def leave(who: PersonName, yes: YesOption = False, home: HomeOption = None) -> None:
    """Take away a leaver's face, cards and access. Their name stays on past events."""
    actor = open_hub(home)
    from facelatch_hub.people import people

    person = people.find(who)
    insist(f"Erase {person.name}'s face and cards, and end their access?", yes)
    people.leave(actor, person.id)
    say(f"{person.name} has left. `people removals` shows any door yet to confirm it.")


@app.command()
def erase(
    who: PersonName,
    face_only: Annotated[
        bool, typer.Option("--face-only", help="Keep the person and their card.")
    ] = False,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Erase a person, here and at every door."""
    actor = open_hub(home)
    from facelatch_hub.access import previews
    from facelatch_hub.assignments import removals
    from facelatch_hub.people import people

    person = people.find(who)
    for door, why in previews.doors_needing_face(person).items() if face_only else ():
        say(f"Without their face, {person.name} cannot get in at {door}: {why}.")
    what = f"{person.name}'s face" if face_only else person.name
    insist(f"Erase {what} for good?", yes)
    (people.erase_face if face_only else people.erase)(actor, person.id)
    doors = counted(len(removals.listed(person.id)), "door")
    say(f"Erased {what}, known to {doors}. `people removals` shows any yet to confirm it.")


@app.command("removals")
def list_removals(home: HomeOption = None) -> None:
    """Show which doors have yet to confirm a removal."""
    open_hub(home)
    from facelatch_hub.assignments import removals
    from facelatch_hub.models import Person

    waiting = removals.listed()
    names = dict(Person.objects.values_list("pk", "name")) if waiting else {}
    rows = [
        [
            each.door.name,
            names.get(each.person_id, f"{each.person_id} (erased)"),
            each.what,
            when(each.withdrawn),
        ]
        for each in waiting
    ]
    print_rows(
        ["Door", "Person", "To remove", "Since"], rows, "Every door has confirmed every removal."
    )


@app.command()
def export(
    who: PersonName, file: Annotated[Path, typer.Argument(metavar="FILE")], home: HomeOption = None
) -> None:
    """Write all that is kept of a person, as JSON, for when they ask."""
    actor = open_hub(home)
    from facelatch_hub.people import people
    from facelatch_hub.reports import personal_data

    with new_file(file) as draft:
        kept = personal_data.export(actor, people.find(who).id)
        draft.write_text(as_json_text(kept, indent=1), "utf-8")
    say(f"Wrote {file}.")


app.command("import")(importing.import_)
app.command()(importing.lists)
app.command()(importing.mappings)


def _details(
    number: str | None,
    groups: list[str] | None,
    card: str | None,
    hours: list[str] | None,
) -> dict[str, Any]:
    values = given({"employee_number": number, "card": card, "hours": hours})
    return values | ({"groups": [] if groups == ["none"] else groups} if groups else {})


def _facts(person: "Person") -> dict[str, str]:
    limits = [
        "" if person.enabled else "DISABLED",
        f"left on {when(person.left)[:10]}" if person.left else "",
        "visitor" * person.visitor,
        str(person.period),
        "" if person.hours is None else "; ".join(person.hours) or "no hours",
    ]
    return {
        "Name": person.name,
        "Id": str(person.id),
        "Number": person.employee_number or "none",
        "Email": person.email or "none",
        "Note": person.note or "none",
        "Groups": ", ".join(sorted(group.name for group in person.groups.all())) or "none",
        "Access": ", ".join(filter(None, limits)) or "as the groups allow",
        "Card": listed(person.cards, person.lost_cards) + " (enough alone)" * person.card_only,
        "PIN": "set" if person.has_pin else "none",
        "Face": f"kept until {when(person.face_expires)[:10]}" if person.enrolled else "none",
        "Consent": f"{when(person.consent_given)} {person.consent_note}"
        if person.consent_given
        else "none on record",
        "Last admitted": when(person.last_admitted),
    }


def _show(person: "Person") -> None:
    from facelatch_hub.access import permissions

    doors = [
        door.name
        + ("" if may.hours is None else f" ({'; '.join(may.hours) or 'no hours'})")
        + (f": refused, since {may.refusal_now}" if may.refusal_now else f" by {may.how}")
        for door, may in permissions.of_person(person).items()
    ]
    facts = _facts(person) | {"Doors": "\n".join(doors) or "none"}
    print_table(["", ""], [list(fact) for fact in facts.items()])
