"""A backup is a gallery file under a passphrase instead of the home's key, without templates."""

import shutil
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path

from facelatch.gallery.person import GalleryError, Person, StoredFace
from facelatch.gallery.store import SCHEMA, Gallery
from facelatch.home import drafting
from facelatch.storage import Database, StorageError

MIN_PASSPHRASE_LENGTH = 12


def export(gallery: Gallery, path: Path, passphrase: str) -> int:
    """Returns how many people it wrote."""
    began = datetime.now(timezone.utc)
    with writing(path, passphrase, SCHEMA) as database:
        copy = Gallery(database)
        for person, face in contents(gallery):
            copy.save(person, face)
        database.run("UPDATE state SET hub_heard = ?", began.isoformat())
        return copy.size


def made(backup: Gallery, path: Path) -> datetime:
    """When everyone in it was last vouched for. If it does not say, the file's time must do."""
    return backup.hub_heard or datetime.fromtimestamp(path.stat().st_mtime, timezone.utc)


@contextmanager
def writing(path: Path, passphrase: str, schema: Path) -> Iterator[Database]:
    """A new file under a passphrase, the door's or the hub's. It is whole or untouched."""
    if len(passphrase) < MIN_PASSPHRASE_LENGTH:
        raise GalleryError(f"a passphrase needs at least {MIN_PASSPHRASE_LENGTH} characters")
    with (
        drafting(path) as draft,
        closing(Database.create(draft, as_key(passphrase), schema)) as database,
        database.transaction(),
    ):
        yield database


@contextmanager
def opened(path: Path, passphrase: str) -> Iterator[Gallery]:
    """The backup, read through once to prove it whole. The file itself is never written."""
    if not path.is_file():
        raise GalleryError(f"{path}: there is no such file")
    with tempfile.TemporaryDirectory() as folder:
        # An older backup is brought up to date as it opens. The copy is as encrypted as it is.
        copy = Path(shutil.copyfile(path, Path(folder, "backup")))
        try:
            backup = Gallery(Database.connect(copy, as_key(passphrase), SCHEMA))
            for _ in contents(backup):
                pass
        except StorageError:
            raise GalleryError(
                f"{path} does not open: the passphrase is wrong, or it is damaged, "
                "no backup, or from a newer facelatch"
            ) from None
        with closing(backup):
            yield backup


def contents(gallery: Gallery) -> Iterator[tuple[Person, StoredFace | None]]:
    """Everyone, with one enrolment in memory at a time."""
    for person in gallery.people():
        enrolment = gallery.enrolment(person.id)
        if person.face and enrolment:
            yield person, StoredFace(summary=person.face, enrolment=enrolment)
        else:
            yield person, None


def as_key(passphrase: str) -> str:
    """Keyboards differ in how they compose an accent."""
    return unicodedata.normalize("NFC", passphrase)
