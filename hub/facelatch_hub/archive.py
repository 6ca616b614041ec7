"""A backup file: SQLCipher under a passphrase, holding the hub's files and its tables as JSON."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from facelatch.gallery import backup
from facelatch.storage import Database, StorageError
from facelatch_hub.errors import HubError

SCHEMA = Path(__file__).with_name("archive_schema")


class Archive:
    def __init__(self, database: Database) -> None:
        self._db = database

    def put(self, name: str, text: str) -> None:
        self._db.run("INSERT INTO parts (name, text) VALUES (?, ?)", name, text)

    def parts(self, name: str) -> Iterator[str]:
        for (number,) in self._db.run("SELECT id FROM parts WHERE name = ? ORDER BY id", name):
            yield self._db.value("SELECT text FROM parts WHERE id = ?", number)

    def text(self, name: str) -> str:
        return "".join(self.parts(name))


@contextmanager
def writing(path: Path, passphrase: str) -> Iterator[Archive]:
    """`path` is whole or untouched."""
    with backup.writing(path, passphrase, SCHEMA) as database:
        yield Archive(database)


@contextmanager
def reading(path: Path, passphrase: str) -> Iterator[Archive]:
    """Every page is authenticated before anything is taken from it."""
    if not path.is_file():
        raise HubError(f"{path}: there is no such file")
    try:
        database = Database.connect(path, backup.as_key(passphrase), SCHEMA)
        whole = not database.run("PRAGMA cipher_integrity_check") and Archive(database).text("keys")
    except StorageError:
        whole = False
    if not whole:
        raise HubError(
            f"{path} does not open: the passphrase is wrong, or it is damaged, "
            "no hub's backup, or from a newer facelatch-hub"
        )
    with closing(database):
        yield Archive(database)
