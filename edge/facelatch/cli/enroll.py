"""`facelatch enroll`."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.enrolling import announce, consent_given
from facelatch.cli.options import HomeOption, complain, open_gallery, progress, say
from facelatch.errors import FacelatchError

if TYPE_CHECKING:
    from facelatch.control.enroller import Applicant, Enroller, Intent
    from facelatch.gallery.person import Person


def enroll(
    name: Annotated[str | None, typer.Argument(metavar="NAME", show_default=False)] = None,
    captures: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CAPTURE]...", help="Without one, the live camera is used."),
    ] = None,
    each: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Enrol every capture in FOLDER under its own name."),
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Add views to an enrolment.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an enrolment.")] = False,
    namesake: Annotated[
        bool, typer.Option("--namesake", help="Another person with a name already in use.")
    ] = False,
    consent: Annotated[
        str | None,
        typer.Option(metavar="NOTE", help="Record consent: who took it, or where the form is."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Enrol a person from captures, or guide them before the live camera."""
    if add + replace + namesake > 1:
        raise FacelatchError("choose one of --add, --replace and --namesake")
    if (name is None) == (each is None):
        raise FacelatchError("give either a NAME or --each FOLDER")
    intent: Intent = "add" if add else "replace" if replace else "namesake" if namesake else "new"

    from facelatch.control.enroller import Applicant, Enroller

    with open_gallery(home) as client:
        applicant = Applicant(name or "", intent, consent_given(consent))
        enroller = Enroller(client)
        if each:
            _enroll_each(enroller, applicant, each)
        elif captures:
            enroller.check(applicant)
            announce(_from_captures(enroller, applicant, captures))
        else:
            from facelatch.cli import enroll_live

            enroll_live.run(client, enroller, applicant)


def _from_captures(enroller: "Enroller", applicant: "Applicant", captures: list[Path]) -> "Person":
    from facelatch.capture.reader import read_capture

    frames = chain.from_iterable(map(read_capture, captures))
    return enroller.enrol(applicant, enroller.recognizer.enrol(frames))


def _enroll_each(enroller: "Enroller", everyone: "Applicant", folder: Path) -> None:
    """A damaged capture stops it before any change. A refused face does not stop the others."""
    import dataclasses

    from facelatch.capture.reader import list_captures, read_capture
    from facelatch.control.enroller import AlreadyEnrolled
    from facelatch.face.enrolment import PoorCapture
    from facelatch.gallery.person import GalleryError, clean_name

    captures = list_captures(folder)
    for name, capture in progress(captures.items(), "Reading"):
        clean_name(name)
        for _ in read_capture(capture):
            pass
    refused = 0
    for name, capture in progress(captures.items(), "Enrolling"):
        try:
            announce(_from_captures(enroller, dataclasses.replace(everyone, name=name), [capture]))
        except AlreadyEnrolled:
            say(f"{name} is already enrolled.")
        except (PoorCapture, GalleryError) as error:
            complain(f"{name} was not enrolled: {error}")
            refused += 1
    if refused:
        raise typer.Exit(2)
