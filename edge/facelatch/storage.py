"""An encrypted SQLite file with a numbered schema: what gallery and journal both stand on."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlcipher3

from facelatch.errors import FacelatchError
from facelatch.home import Home

BUSY_WAIT_S = 30


class StorageError(FacelatchError):
    """A database cannot be opened, read or written."""


class Database:
    """One connection that threads take in turn. Other processes may read beside it."""

    def __init__(self, path: Path, connection: Any) -> None:
        self.path = path
        self._connection = connection
        self._turn = threading.RLock()

    @classmethod
    def open(cls, home: Home, path: Path, schema: Path) -> "Database":
        """Open a file of the home's, making it first if need be. The caller holds the home."""
        raw_key = _key_of(home, path)
        if not path.exists():
            for suffix in (
                "-wal",
                "-shm",
            ):  # of a file that was moved aside: SQLite would replay it
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            with home.drafting(path) as draft, closing(cls.create(draft, raw_key, schema)) as new:
                new.run("PRAGMA journal_mode = WAL")
        return cls.connect(path, raw_key, schema)

    @classmethod
    def read(cls, home: Home, path: Path, schema: Path) -> "Database":
        """Open a file of the home's without holding it. One not yet made reads as empty."""
        return cls.open(home, path, schema) if path.exists() else cls.in_memory(schema)

    @classmethod
    def in_memory(cls, schema: Path) -> "Database":
        return cls.create(Path(":memory:"), "x'" + "0" * 64 + "'", schema)

    @classmethod
    def create(cls, path: Path, key: str, schema: Path) -> "Database":
        """`key` is a passphrase, or a raw key written x'HEX'."""
        with _explained(path):
            connection = _connect(path, key)
            _migrate(connection, schema)
        return cls(path, connection)

    @classmethod
    def connect(cls, path: Path, key: str, schema: Path) -> "Database":
        with _explained(path):
            connection = _connect(path, key)
            version = _version(connection)
            if not 0 < version <= len(_steps(schema)):
                connection.close()
                fault = "from a newer facelatch: upgrade" if version else "damaged: it is empty"
                raise StorageError(f"{path} is {fault}")
            _migrate(connection, schema)
        return cls(path, connection)

    def run(self, sql: str, *values: object) -> list[Any]:
        with self._turn, _explained(self.path):
            return list(self._connection.execute(sql, values).fetchall())

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on disk when the block ends. A nested one joins the outer."""
        with self._turn:
            if self._connection.in_transaction:
                yield
                return
            self.run("BEGIN IMMEDIATE")
            try:
                yield
                self.run("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self.run("ROLLBACK")

    def scrub(self) -> None:
        """Deleted rows are zeroed in the file, but live on in the write-ahead log until this."""
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise StorageError(f"another program is holding {self.path} open: close it")

    def used_bytes(self) -> int:
        pages = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return int(pages) * int(self.value("PRAGMA page_size"))

    def close(self) -> None:
        with self._turn:
            self._connection.close()


def rekey(home: Home, path: Path) -> None:
    """Put a file under the home's newest key, in one transaction. The caller holds the home."""
    key, newest = _key_of(home, path), f"x'{home.key()}'"
    if key != newest:
        with _explained(path), closing(_connect(path, key)) as connection:
            connection.execute(f'PRAGMA rekey = "{newest}"')
    if not _opens(path, newest):  # SQLCipher reports no failure to rekey
        raise StorageError(f"{path} could not be given its new key: is the disk full?")


def _key_of(home: Home, path: Path) -> str:
    keys = home.keys()
    earlier = f"x'{keys.earlier}'"
    return earlier if keys.earlier and _opens(path, earlier) else f"x'{keys.key}'"


def _opens(path: Path, key: str) -> bool:
    with suppress(sqlcipher3.Error):
        if path.exists():
            with closing(_connect(path, key)) as connection:
                return _version(connection) > 0
    return False


def _connect(path: Path, key: str) -> Any:
    connection = sqlcipher3.connect(
        path, timeout=BUSY_WAIT_S, isolation_level=None, check_same_thread=False
    )
    quoted = key.replace("'", "''")  # a PRAGMA takes no parameters
    connection.executescript(
        f"""
        PRAGMA cipher_log_level = NONE;
        PRAGMA key = '{quoted}';
        PRAGMA synchronous = FULL;
        PRAGMA secure_delete = ON;
        PRAGMA temp_store = MEMORY;
        PRAGMA foreign_keys = ON;
        """
    )
    return connection


def _version(connection: Any) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _steps(schema: Path) -> list[Path]:
    return sorted(schema.glob("*.sql"))


def _migrate(connection: Any, schema: Path) -> None:
    for version, step in enumerate(_steps(schema), start=1):
        if _version(connection) < version:
            connection.executescript(
                f"BEGIN IMMEDIATE; {step.read_text('utf-8')} PRAGMA user_version = {version}; END;"
            )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlcipher3.Error as error:
        if "not a database" in str(error):
            raise StorageError(
                f"{path} does not open with this key: the key is wrong or the file is damaged"
            ) from None
        raise StorageError(f"{path}: {error}") from None
