"""`facelatch people`."""

import json
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facelatch.cli import backup, check
from facelatch.cli.credentials import listed
from facelatch.cli.door_rules import rules_in_force
from facelatch.cli.enrolling import consent_given
from facelatch.cli.options import (
    FreezeOption,
    FromOption,
    HomeOption,
    JsonOption,
    Name,
    UntilOption,
    YesOption,
    agreed,
    open_gallery,
    print_table,
    say,
)
from facelatch.errors import FacelatchError
from facelatch.time_text import period_options

if TYPE_CHECKING:
    from facelatch.control.gallery_client import Change, GalleryClient
    from facelatch.door.rules import Rules
    from facelatch.gallery.person import Person

app = typer.Typer(no_args_is_help=True)


@app.callback()
def people(home: HomeOption = None) -> None:
    """List, change, remove and back up people."""


@app.command("list")
def list_(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """List everyone."""
    with open_gallery(home) as client:
        everyone, rules = client.gallery.people(), rules_in_force(client.config, client.gallery)
    if as_json:
        private: Any = {"retained_from": True, "access": {"pin"}}
        rows = [each.model_dump(mode="json", exclude=private) for each in everyone]
        print(json.dumps(rows, ensure_ascii=False))
    elif everyone:
        facts = [_facts(person, rules) for person in everyone]
        # An id is needed only to tell namesakes apart.
        namesakes = len({person.name for person in everyone}) < len(everyone)
        headings = ["Name", "Face", "Card", "Access", "Last admitted", *["Id"] * namesakes]
        print_table(headings, [[each[heading] for heading in headings] for each in facts])
    else:
        say(f"Nobody is enrolled in {client.home.folder}: start with `facelatch enroll NAME`.")


@app.command()
def show(name: Name, home: HomeOption = None) -> None:
    """Show all that is kept of one person."""
    with open_gallery(home) as client:
        _show(client.gallery.require(name), client)


@app.command()
def add(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    card: Annotated[str | None, typer.Option(metavar="NUMBER", help="Such as 123:45678.")] = None,
    home: HomeOption = None,
) -> None:
    """Add someone without a face: to use a card, or to get their rules before they enrol."""
    from facelatch.gallery.person import Person, clean_name

    with open_gallery(home) as client:

        def decide() -> "Change":
            if client.gallery.find(name):
                raise FacelatchError(f"{name} is already here: change them with `people set`")
            return _changed(Person(name=clean_name(name)), {"card": card}, client), None

        _show(client.save(decide), client)


@app.command("set")
def set_(
    name: Name,
    rename: Annotated[str | None, typer.Option(metavar="NAME", help="A new name.")] = None,
    card: Annotated[str | None, typer.Option(metavar="NUMBER", help="Such as 123:45678.")] = None,
    card_only: Annotated[
        bool | None,
        typer.Option("--card-only/--no-card-only", help="No face needed at a card-and-face door."),
    ] = None,
    valid_from: FromOption = None,
    valid_until: UntilOption = None,
    freeze: FreezeOption = None,
    hours: Annotated[
        list[str] | None,
        typer.Option(metavar="SPAN", help="Such as 'mon-fri 08:00-18:00'. Repeat it for more."),
    ] = None,
    longer_release: Annotated[
        bool | None,
        typer.Option("--longer-release/--no-longer-release", help="More time to get through."),
    ] = None,
    enabled: Annotated[
        bool | None, typer.Option("--enable/--disable", help="Suspend without removing.")
    ] = None,
    consent: Annotated[str | None, typer.Option(metavar="NOTE", help="Record consent.")] = None,
    retention_days: Annotated[
        str | None, typer.Option(metavar="DAYS", help="Erase the face after so long unused.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Change a person's name, card and rules. The value `none` clears a card, date or limit."""
    from facelatch.gallery.person import clean_name

    given: dict[str, Any] = {
        "card": card,
        "card_only": card_only,
        "hours": hours or None,
        "longer_release": longer_release,
        "enabled": enabled,
        "consent": consent_given(consent),
        "retention_days": retention_days,
    }
    changes = {
        key: None if value in ("none", ["none"]) else value
        for key, value in given.items()
        if value is not None
    } | period_options(valid_from, valid_until, freeze)
    if consent == "none":
        raise FacelatchError("withdrawing consent erases the face: use `people remove --face-only`")
    if not changes and rename is None:
        raise FacelatchError("nothing to change: see `facelatch people set --help`")
    with open_gallery(home) as client:

        def decide() -> "Change":
            person = _changed(client.gallery.require(name), changes, client)
            new_name = person.name if rename is None else clean_name(rename)
            return person.model_copy(update={"name": new_name}), None

        _show(client.save(decide), client)


@app.command()
def remove(
    name: Name,
    yes: YesOption = False,
    face_only: Annotated[
        bool, typer.Option("--face-only", help="Keep the person, their card and their rules.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Remove a person, leaving nothing of their face."""
    from facelatch.control.requests import RemovePerson

    with open_gallery(home) as client:
        person = client.gallery.require(name)
        what = f"{person.name}'s face" if face_only else person.name
        if face_only and (why := client.config.rules.needs_face(person.access)):
            say(f"Without their face, {person.name} cannot get in at this door: {why}.")
        if not yes and not agreed(f"Remove {what} for good?"):
            raise FacelatchError(f"{what} was not removed: answer yes, or give --yes")
        client.submit(RemovePerson(person_id=person.id, face_only=face_only))
    say(f"Removed {what}.")


app.command()(check.check)
app.command()(backup.export)
app.command("import")(backup.import_)


def _changed(person: "Person", changes: dict[str, Any], client: "GalleryClient") -> "Person":
    from facelatch.config import checked
    from facelatch.door.access import Access
    from facelatch.door.hours import refuse_ambiguous

    access, formats = person.access, client.config.card_formats
    if "card" in changes:
        held = access.card_set(formats)
        if changes["card"] and held.stored_as(changes["card"]) in held.lost:
            raise FacelatchError("that card was reported lost: use `facelatch cards found`")
        access = access.holding(held.with_first(changes["card"]))
    others = {key: value for key, value in changes.items() if key != "card"}
    changed = person.model_copy(update={"access": checked(Access, access.model_dump() | others)})
    try:
        refuse_ambiguous(changed.access.hours, access.hours)
    except ValueError as error:
        raise FacelatchError(f"hours: {error}") from None
    client.gallery.refuse_taken_cards(changed, formats)
    return changed


def _show(person: "Person", client: "GalleryClient") -> None:
    facts = _facts(person, rules_in_force(client.config, client.gallery))
    print_table(["", ""], [list(fact) for fact in facts.items()])


def _facts(person: "Person", rules: "Rules") -> dict[str, str]:
    def when(time: datetime | None) -> str:
        return f"{rules.local(time):%Y-%m-%d %H:%M}" if time else "never"

    access, face, consent = person.access, person.face, person.access.consent
    limits = [
        "" if access.enabled else "DISABLED",
        str(access.period),
        "" if access.hours is None else "; ".join(access.hours) or "no hours",
    ]
    days = access.retention_days or rules.retention_days
    return {
        "Name": person.name,
        "Id": person.id,
        "Face": ", ".join(("depth", *face.pictures)) if face else "none",
        "Views": str(face.views) if face else "0",
        "Enrolled": when(face.enrolled if face else None),
        "Card": listed(access.cards, access.lost_cards) + " (enough alone)" * access.card_only,
        "PIN": "set" if access.pin else "none",
        "Access": ", ".join(filter(None, limits)) or "always",
        "Release": "longer" if access.longer_release else "normal",
        "Consent": f"{when(consent.given_at)} {consent.note}" if consent else "none on record",
        "Retention": f"{days} days from the last admission",
        "Last admitted": when(person.last_admitted),
    }
