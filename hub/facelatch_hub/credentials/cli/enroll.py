"""`facelatch-hub enroll`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.options import YesOption, counted, say
from facelatch_hub.cli.options import HomeOption, PersonName, insist, open_hub
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.models import EnrolmentSession

LOOK_S = 0.2


def enroll(
    who: PersonName,
    captures: Annotated[list[Path] | None, typer.Argument(metavar="[CAPTURE]...")] = None,
    door: Annotated[str | None, typer.Option(help="Take the face with this door's camera.")] = None,
    consent: Annotated[
        str | None,
        typer.Option(metavar="NOTE", help="Record consent: who took it, or where the form is."),
    ] = None,
    add: Annotated[
        bool, typer.Option("--add", help="Add a second look, such as with or without glasses.")
    ] = False,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Take a person's face, at a door or from captures. Without --add, it replaces any other."""
    if bool(captures) == bool(door):
        raise HubError("give either captures or --door")
    actor = open_hub(home)
    from facelatch_hub.access import permissions
    from facelatch_hub.credentials import enrolment
    from facelatch_hub.people import people

    person = people.find(who)
    if consent is not None:
        people.record_consent(actor, person.id, consent)
    elif person.consent_given is None:
        raise HubError(f"{person.name} must agree first: record that with --consent NOTE")
    if door:
        session = enrolment.start(actor, person.id, door)
    else:
        session = enrolment.from_captures(actor, person.id, captures or [])
    try:
        session = _follow(session)
        if not add and (doubt := _doubt(session)):
            insist(f"{doubt}. Enrol it all the same?", yes)
        face = enrolment.confirm(actor, session.pk, add=add).face
    finally:
        enrolment.cancel(actor, session.pk)  # nothing, once it is confirmed or has failed
    kinds = " and ".join(("depth", *face.pictures))
    doors = counted(len(permissions.of_person(person)), "door")
    say(f"Enrolled {person.name}: {counted(face.views, 'view')}, {kinds}; for {doors}.")


def _follow(session: "EnrolmentSession") -> "EnrolmentSession":
    from facelatch_hub.credentials import enrolment

    hint = None
    while session.state in (session.State.SITTING, session.State.TAKEN):
        if session.hint != hint:
            say(f"{session.fraction:4.0%}  {(hint := session.hint)}")
        time.sleep(LOOK_S)
        session = enrolment.get(session.pk)
    return session


def _doubt(session: "EnrolmentSession") -> str | None:
    if session.same_face:  # it is refused whatever the answer
        return None
    if session.matches_earlier is False:
        return f"This face does not match {session.person.name}'s earlier enrolment"
    return f"This face looks like {session.look_alike.name}'s" if session.look_alike else None
