"""Guided enrolment in the terminal, with the running door's camera or else with our own."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Protocol

import rich.progress
import typer

from facelatch.capture.camera import Camera, open_camera
from facelatch.cli.enrolling import announce, consent_given
from facelatch.cli.options import agreed, say, terminal
from facelatch.control.enroller import Applicant, Enroller
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.local_socket import NotRunning, call
from facelatch.control.requests import Coach, ControlError, GetStatus, Progress, Scan, TryMatch
from facelatch.control.template_loader import TemplateLoader
from facelatch.daemon import guided
from facelatch.errors import FacelatchError
from facelatch.face.enrolment import Enrolment, PoorCapture
from facelatch.gallery.findings import finding_of
from facelatch.gallery.person import GalleryError, Person
from facelatch.home import Home
from facelatch.messages.log import Finding

SESSION_S = 120
SECOND_LOOK = "a second look, with glasses if the first was without, or the other way round"


class Scanner(Protocol):
    def scan(self, coach: Coach) -> Enrolment: ...

    def try_match(self, coach: Coach) -> Finding: ...


class DoorScanner:
    def __init__(self, home: Home) -> None:
        self._home = home

    def scan(self, coach: Coach) -> Enrolment:
        reply = call(self._home, Scan(limit_s=SESSION_S), coach)
        return Enrolment.from_bytes(reply.enrolment or b"")

    def try_match(self, coach: Coach) -> Finding:
        finding = call(self._home, TryMatch(), coach).finding
        assert finding
        return finding


class OwnScanner:
    def __init__(self, client: GalleryClient, loader: TemplateLoader, camera: Camera) -> None:
        self._client = client
        self._loader = loader
        self._frames = iter(camera.read, None)

    def scan(self, coach: Coach) -> Enrolment:
        return guided.scan(self._loader.recognizer, self._frames, coach, SESSION_S)

    def try_match(self, coach: Coach) -> Finding:
        self._loader.refresh()
        within_mm = self._client.config.door.start_within_mm
        verdict = guided.try_match(self._loader.recognizer, within_mm, self._frames, coach)
        return finding_of(verdict, self._client.gallery)[0]


def run(client: GalleryClient, enroller: Enroller, applicant: Applicant) -> None:
    if applicant.consent is None and sys.stdin.isatty():
        if not typer.confirm(f"Does {applicant.name} agree to their face being stored here?"):
            raise FacelatchError("nobody is enrolled without their consent")
        applicant = replace(applicant, consent=consent_given("confirmed at enrolment"))
    enroller.check(applicant)
    with _scanner(client, enroller.loader) as scanner:
        with _coaching() as coach:
            enrolment = scanner.scan(coach)
        person = enroller.enrol(applicant, enrolment)
        announce(person)
        if applicant.intent != "add":
            _offer_second_look(scanner, enroller, person)
        with _coaching() as coach:
            finding = scanner.try_match(coach)
    if finding.person_id != person.id:
        why = f"it matched {finding.person}" if finding.person else finding.reason
        say(f"The trial failed: {why}. The enrolment is kept; improve it with --add or --replace.")
        raise typer.Exit(1)
    say(f"The trial matched {person.name}.")


def _offer_second_look(scanner: Scanner, enroller: Enroller, person: Person) -> None:
    if not sys.stdin.isatty():
        say(f"--add takes {SECOND_LOOK}.")
        return
    while agreed(f"If {person.name} sometimes wears glasses: take {SECOND_LOOK}?"):
        try:
            with _coaching() as coach:
                enrolment = scanner.scan(coach)
            announce(enroller.enrol(Applicant(person.id, "add"), enrolment))
            return
        except (PoorCapture, GalleryError, ControlError) as error:
            say(f"The first look is kept, but not the second: {error}.")


@contextmanager
def _scanner(client: GalleryClient, loader: TemplateLoader) -> Iterator[Scanner]:
    try:
        call(client.home, GetStatus())
    except NotRunning:
        pass
    else:
        yield DoorScanner(client.home)
        return
    with closing(open_camera(client.camera_settings())) as camera:
        yield OwnScanner(client, loader, camera)


@contextmanager
def _coaching() -> Iterator[Coach]:
    """A bar with the hint beside it; in a pipe, a line for each new hint."""
    console = terminal()
    columns = (
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TextColumn("{task.description}", style="bold", markup=False),
    )
    with rich.progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)

        def coach(progress: Progress) -> None:
            if not console.is_terminal and progress.hint != bar.tasks[0].description:
                say(f"{progress.fraction:4.0%}  {progress.hint}")
            bar.update(task, completed=progress.fraction, description=progress.hint)

        yield coach
