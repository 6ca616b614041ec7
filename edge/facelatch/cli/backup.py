"""`facelatch people export` and `import`."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import HomeOption, complain, counted, open_gallery, progress, say
from facelatch.errors import FacelatchError

File = Annotated[Path, typer.Argument(metavar="FILE")]
PassphraseFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Holds the passphrase. Without it or FACELATCH_PASSPHRASE, you are asked.",
    ),
]


def export(
    file: File,
    passphrase_file: PassphraseFile = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing FILE.")] = False,
    home: HomeOption = None,
) -> None:
    """Write everyone to a backup, encrypted with a passphrase."""
    from facelatch.gallery import backup

    with open_gallery(home) as client:
        ours = (*client.home.stores, client.home.key_file, client.home.config)
        if file.is_dir() or file.resolve() in (path.resolve() for path in ours):
            raise FacelatchError(f"{file} cannot hold a backup: name a new file")
        if file.exists() and not force:
            raise FacelatchError(f"{file} exists: choose another name, or give --force")
        if not client.gallery.size:
            raise FacelatchError(f"nobody is enrolled in {client.home.folder}: is that the home?")
        count = backup.export(client.gallery, file, ask_passphrase(passphrase_file, twice=True))
    say(f"Exported {counted(count, 'person', 'people')} to {file}.")


def import_(
    file: File,
    passphrase_file: PassphraseFile = None,
    add_erased: Annotated[
        bool, typer.Option("--add-erased", help="Bring back those who were erased at this door.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Add the people in a backup. Those who are here, or were erased here, stay as they are."""
    from facelatch.control.enroller import Enroller
    from facelatch.control.requests import ControlError
    from facelatch.gallery import backup
    from facelatch.gallery.person import GalleryError
    from facelatch.link.journal import Journal

    imported = present = refused = 0
    with (
        open_gallery(home) as client,
        backup.opened(file, ask_passphrase(passphrase_file, twice=False)) as saved,
    ):
        with closing(Journal.read(client.home, "")) as journal:
            erased = {} if add_erased else journal.erased()
            changed = journal.changed_since(backup.made(saved, file))
        enroller = Enroller(client)
        enroller.loader.refresh()  # once: the backup's people were checked against each other
        for person, face in progress(backup.contents(saved), "Importing", saved.size):
            if client.gallery.get(person.id):
                present += 1
                continue
            if erased.get(person.id) == "person_removed":
                say(f"{person.name} was erased at this door, and is left out: see --add-erased.")
                continue
            if face and person.id in erased:
                say(f"The face of {person.name} was erased at this door, and is left out.")
                access = person.access.model_copy(update={"consent": None})
                person, face = person.model_copy(update={"access": access, "face": None}), None
            if person.id in changed and person.access.enabled:  # they may have lost a card
                say(f"{person.name} was changed after this backup, so is disabled: check them.")
                access = person.access.model_copy(update={"enabled": False})
                person = person.model_copy(update={"access": access})
            try:
                enroller.restore(person, face)
                imported += 1
            except (GalleryError, ControlError) as error:
                complain(f"{person.name} was not imported: {error}")
                refused += 1
    already = f"; {present} already here" if present else ""
    say(f"Imported {counted(imported, 'person', 'people')}{already}.")
    if refused:
        raise typer.Exit(2)


def ask_passphrase(file: Path | None, *, twice: bool) -> str:
    from facelatch.config import read_text

    if file:
        return read_text(file).rstrip("\n")
    if given := os.environ.get("FACELATCH_PASSPHRASE"):
        return given
    if not sys.stdin.isatty():
        raise FacelatchError("give the passphrase with --passphrase-file or FACELATCH_PASSPHRASE")
    return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=twice))
