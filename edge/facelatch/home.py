"""The one folder that holds a door's config, gallery, journal and key."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from facelatch.errors import FacelatchError
from facelatch.key_wrap import Binding, best_binding, binding_of, unwrap, wrap

SERVICE_HOME = Path("/var/lib/facelatch")
MAX_KEY_BYTES = 65_536
LOW_DISK_BYTES = 100_000_000


class HomeError(FacelatchError):
    """The home or its key cannot be used."""


class HomeBusy(HomeError):
    """Another process holds the home's lock."""


HexKey = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class KeyFile(BaseModel):
    v: Literal[1] = 1
    key: HexKey
    earlier: HexKey | None = None  # while some stores may still be under the key before this one


@dataclass(frozen=True)
class Home:
    folder: Path
    key_elsewhere: Path | None = None

    @classmethod
    def locate(cls, given: Path | None = None) -> "Home":
        """`--home`, else `FACELATCH_HOME`, else the installed service's, else the user's own."""
        default = SERVICE_HOME if SERVICE_HOME.is_dir() else platformdirs.user_data_dir("facelatch")
        folder = Path(given or os.environ.get("FACELATCH_HOME") or default).expanduser().absolute()
        if folder.exists() and not folder.is_dir():
            raise HomeError(f"the home {folder} is not a folder")
        if folder.exists() and not os.access(folder, os.R_OK | os.X_OK):
            raise HomeError(
                f"the home {folder} belongs to another user: run this with sudo, "
                "or name a home of your own with --home"
            )
        return cls(folder)

    @property
    def config(self) -> Path:
        return self.folder / "config.toml"

    @property
    def gallery(self) -> Path:
        return self.folder / "gallery.db"

    @property
    def journal(self) -> Path:
        return self.folder / "journal.db"

    @property
    def membership(self) -> Path:
        """There only once the door has joined a hub."""
        return self.folder / "membership.db"

    @property
    def recognition(self) -> Path:
        return self.folder / "recognition.json"

    @property
    def models(self) -> Path:
        return self.folder / "models"

    @property
    def socket(self) -> Path:
        return self.folder / "control.sock"

    @property
    def on_trial(self) -> bool:
        """Whether an upgrade is trying this release, and may yet put the old gallery back."""
        return (self.folder / "on-trial").exists()

    @property
    def key_file(self) -> Path:
        return self.key_elsewhere or self.folder / "storage.key"

    @contextmanager
    def locked(self, wait_s: float) -> Iterator[None]:
        """Be the home's only writer. The kernel frees the lock if this process dies."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self.folder / "home.lock"
        lock = FileLock(path, mode=0o600)
        try:
            lock.acquire(timeout=wait_s)
        except Timeout:
            raise HomeBusy(f"another facelatch process is using {self.folder}") from None
        try:
            self.hand_over(path)
            yield
        finally:
            lock.release()

    @contextmanager
    def drafting(self, path: Path) -> Iterator[Path]:
        """Yield an empty owner-only file that becomes `path` once it is whole and on disk."""
        with drafting(path) as draft:
            self.hand_over(draft)
            yield draft

    def hand_over(self, path: Path) -> None:
        """What root makes under sudo must stay usable by the service that owns the home."""
        if os.geteuid() == 0:
            owner = self.folder.stat()
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)

    @property
    def stores(self) -> tuple[Path, ...]:
        """What the storage key encrypts."""
        return self.gallery, self.journal, self.membership

    @property
    def binding(self) -> Binding:
        """What the keys are bound to. A home that has none yet takes the best of its board."""
        if self.key_elsewhere:
            return "elsewhere"
        try:
            return binding_of(_read_key_file(self.key_file))
        except FileNotFoundError:
            return best_binding()

    def read_secret(self, path: Path) -> str:
        return unwrap(_read_key_file(path), path)

    def write_secret(self, path: Path, text: str, binding: Binding | None = None) -> None:
        """It is bound as the storage key is, unless told otherwise."""
        with self.drafting(path) as draft:
            draft.write_text(wrap(text, binding or self.binding), "utf-8")

    def key(self) -> str:
        """The storage key in hex."""
        return self.keys().key

    def keys(self) -> KeyFile:
        """A new one is made only where there is nothing yet to lose."""
        if not any(map(Path.exists, (self.key_file, *self.stores))):
            self.write_secret(self.key_file, KeyFile(key=secrets.token_hex(32)).model_dump_json())
        try:
            return KeyFile.model_validate_json(self.read_secret(self.key_file))
        except (FileNotFoundError, ValidationError) as error:
            fault = "missing" if isinstance(error, FileNotFoundError) else "damaged"
            raise HomeError(
                f"the key {self.key_file} is {fault}: put it back, "
                "or import a backup into a new home"
            ) from None


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield an empty owner-only file that replaces `path` only if the block succeeds."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise HomeError(f"{path} cannot be written: {error.strerror}") from None
    try:
        yield draft
        _sync(draft)
        draft.replace(path)
        _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def lack_of_space(folder: Path) -> str | None:
    """A warning, while there is still room to record and send it."""
    disk = shutil.disk_usage(folder)
    if disk.free >= min(LOW_DISK_BYTES, disk.total / 10):
        return None
    return f"the disk of {folder} is nearly full: free some space"


def read_at_most(path: Path, size: int) -> bytes:
    """A device or a pipe has no size to ask for, and may have no end."""
    with path.open("rb") as file:
        return file.read(size)


def _read_key_file(path: Path) -> str:
    return read_at_most(path, MAX_KEY_BYTES).decode("utf-8", "replace")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
