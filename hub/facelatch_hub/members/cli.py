"""`facelatch-hub invitations` and `consent`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import complain, counted, say
from facelatch.config import read_text
from facelatch_hub.cli.options import HomeOption, PersonName, new_group, open_hub, when
from facelatch_hub.cli.privileges import new_file
from facelatch_hub.errors import HubError

invitations_app = new_group("Let people enrol themselves.")
consent_app = new_group("The text that people agree to.")


@invitations_app.command()
def send(
    who: Annotated[str | None, typer.Argument(metavar="[PERSON]")] = None,
    everyone: Annotated[
        bool, typer.Option("--all", help="Everyone with no face who has not been invited.")
    ] = False,
    group: Annotated[str | None, typer.Option(help="As --all, within this group.")] = None,
    mail: Annotated[bool, typer.Option("--mail", help="Mail the links.")] = False,
    qr: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page of QR codes to print.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Invite people. Without --mail or --qr, their links are printed."""
    if bool(who) == bool(everyone or group) or (mail and qr):
        raise HubError("give either a person, --all or --group, and at most one of --mail and --qr")
    actor = open_hub(home)
    from facelatch_hub.members import invitations, links, sheet
    from facelatch_hub.people import people

    person = people.find(who) if who else None
    with new_file(qr) if qr else nullcontext() as file:  # before anyone is invited
        if person:
            made = [invitations.invite(actor, person.id, mail=mail)]
        else:
            made = invitations.invite_all(actor, group, mail=mail)
        if file:
            file.write_text(sheet.html(made), "utf-8")
    if mail:
        say(f"{counted(len(made), 'invitation')} will be mailed while `facelatch-hub serve` runs.")
    elif qr or not made:
        say(f"Made {counted(len(made), 'invitation')}.")
    else:
        for each in made:
            print(each.link if person else f"{each.link} {each.person.name}")
    if notice := links.notice():
        complain(notice, "facelatch-hub")


@invitations_app.command()
def status(home: HomeOption = None) -> None:
    """Say how far everyone has come, who waits to be confirmed, and what mail has failed."""
    open_hub(home)
    from facelatch_hub.credentials import self_enrolment
    from facelatch_hub.members import invitations

    say(f"{invitations.uninvited().count():6,}  Can be invited")
    for state, count in invitations.counts().items():
        say(f"{count:6,}  {invitations.STATES[state]}")
    for found in self_enrolment.awaiting_an_operator().select_related("person"):
        seen = ", ".join(f"{when(time)} at {door}" for door, time in found.sightings)
        like = found.session and found.session.look_alike
        say(
            f"To confirm: {found.person.name}, seen {seen}"
            + (f"; like {like.name}" if like else "")
        )
    for mail in invitations.unsent():
        say(f"Not mailed to {mail.person.name}: {mail.failure}")


@invitations_app.command()
def confirm(who: PersonName, home: HomeOption = None) -> None:
    """Confirm an enrolment that waits for an operator."""
    actor = open_hub(home)
    from facelatch_hub.credentials import enrolment, self_enrolment
    from facelatch_hub.people import people

    person = people.find(who)
    found = self_enrolment.awaiting_an_operator().filter(person=person).first()
    if not (found and found.session_id):
        raise HubError(f"{person.name} has no enrolment to confirm")
    enrolment.confirm(actor, found.session_id)
    say(f"Enrolled {person.name}.")


@invitations_app.command()
def code(who: PersonName, home: HomeOption = None) -> None:
    """Give someone who has agreed a one-time code, to type at a door for a scan."""
    actor = open_hub(home)
    from facelatch_hub.credentials import self_enrolment
    from facelatch_hub.people import people

    digits, expires = self_enrolment.give_code(actor, people.find(who).id)
    say(f"{digits}, then #. It works once, until {when(expires)}.")


@invitations_app.command()
def stop(who: PersonName, home: HomeOption = None) -> None:
    """End someone's invitation and links, and erase their unfinished enrolment."""
    actor = open_hub(home)
    from facelatch_hub.members import invitations
    from facelatch_hub.people import people

    invitations.stop(actor, people.find(who).id)
    say("Their invitation and their links have ended.")


def drop_looks(who: PersonName, home: HomeOption = None) -> None:
    """Drop the looks that were learned of someone. Their first enrolment stays."""
    actor = open_hub(home)
    from facelatch_hub.credentials import learning
    from facelatch_hub.people import people

    person = people.find(who)
    dropped = counted(len(learning.times(person)), "learned look")
    learning.drop(actor, person.id)
    say(f"Dropped {dropped} of {person.name}.")


@consent_app.command()
def show(
    version: Annotated[int | None, typer.Argument(metavar="[VERSION]")] = None,
    home: HomeOption = None,
) -> None:
    """Print the latest text, or an earlier one."""
    open_hub(home)
    from facelatch_hub.credentials import consent

    text = consent.latest() if version is None else consent.get(version)
    covers = "covers" if text.covers_learning else "does not cover"
    print(f"Version {text.version} of {when(text.added)} {covers} learned looks.\n\n{text.text}")


@consent_app.command()
def publish(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    covers_learning: Annotated[
        bool, typer.Option("--covers-learning", help="The text allows looks from later visits.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Make the plain text in this file the next version."""
    text = read_text(file)
    actor = open_hub(home)
    from facelatch_hub.credentials import consent

    version = consent.publish(actor, text, covers_learning=covers_learning).version
    say(f"Version {version} is shown from now on.")
