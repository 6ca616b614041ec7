"""The one folder that holds a hub's config, keys, broker files and, by default, its database."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from facelatch.config import read_text
from facelatch.home import drafting
from facelatch_hub.config import HubConfig, parse_config
from facelatch_hub.errors import HubError

SERVICE_HOME = Path("/var/lib/facelatch-hub")
ON_TRIAL = (
    "the hub is being upgraded, and takes only a lockdown until that ends: try again in a minute"
)


@dataclass(frozen=True)
class HubHome:
    folder: Path

    @classmethod
    def locate(cls, given: Path | None = None) -> "HubHome":
        """`--home`, else `FACELATCH_HUB_HOME`, else the installed service's, else the user's."""
        own = platformdirs.user_data_dir("facelatch-hub")
        default = SERVICE_HOME if SERVICE_HOME.is_dir() else own
        folder = Path(given or os.environ.get("FACELATCH_HUB_HOME") or default)
        folder = folder.expanduser().absolute()
        if folder.exists() and not folder.is_dir():
            raise HubError(f"the home {folder} is not a folder")
        # What root wrote there, the service could no longer read.
        if folder.exists() and folder.stat().st_uid != os.geteuid():
            raise HubError(f"{folder} is not yours: run this with `sudo -u {folder.owner()}`")
        return cls(folder)

    @property
    def config(self) -> Path:
        return self.folder / "hub.toml"

    @property
    def database(self) -> Path:
        return self.folder / "hub.db"

    @property
    def database_files(self) -> list[Path]:
        return [Path(f"{self.database}{suffix}") for suffix in ("", "-wal", "-shm")]

    @property
    def restrictions(self) -> Path:
        return self.folder / "restrictions.log"

    @property
    def authority(self) -> Path:
        """The certificate that doors and the broker trust. It is public."""
        return self.folder / "authority.pem"

    @property
    def identity(self) -> Path:
        """The certificate and key with which the hub logs in to the broker."""
        return self.folder / "hub.pem"

    @property
    def broker_config(self) -> Path:
        return self.folder / "mosquitto" / "mosquitto.conf"

    @property
    def broker_acl(self) -> Path:
        return self.folder / "mosquitto" / "acl"

    @property
    def broker_identity(self) -> Path:
        return self.folder / "mosquitto" / "broker.pem"

    @property
    def console_identity(self) -> Path:
        return self.folder / "console.pem"

    @property
    def browsers_authority(self) -> Path:
        """The same authority, confined to the console's names. It is public."""
        return self.folder / "console-authority.pem"

    @property
    def on_trial(self) -> bool:
        """Whether an upgrade may yet go back, so that a change made now could be lost."""
        return (self.folder / "on-trial").exists()

    def key_file(self, config: HubConfig) -> Path:
        return config.storage.key_file or self.folder / "hub.key"

    @contextmanager
    def in_use(self, *, alone: bool = False) -> Iterator[None]:
        """Any number of hubs and workers may share a home, but not with a restore."""
        with (self.folder / "hub.lock").open("a") as lock:
            try:
                fcntl.flock(lock, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            except BlockingIOError:
                busy = "a hub is running there: stop it first" if alone else "it is being restored"
                raise HubError(f"{self.folder} is in use, since {busy}") from None
            yield

    @contextmanager
    def restoring(self, config: str, keys: str) -> Iterator["HubHome"]:
        """Yield a home beside this one. It takes this one's place whole, or not at all."""
        new = HubHome(self.folder / "restoring")
        shutil.rmtree(new.folder, ignore_errors=True)
        try:
            write_file(new.config, config)
            write_file(new.folder / "hub.key", keys)
            yield new
            new.folder.rename(self.folder / "restored")  # from here on, the new one counts
        finally:
            shutil.rmtree(new.folder, ignore_errors=True)
        self.finish_restore()

    def finish_restore(self) -> None:
        """Each step may be done again, so whoever next opens the hub finishes a broken-off one."""
        new = HubHome(self.folder / "restored")
        if not new.folder.exists():
            return
        with FileLock(self.folder / "migration.lock", mode=0o600):
            if new.database.exists():
                for log in self.database_files[1:]:  # SQLite would replay it into the new file
                    log.unlink(missing_ok=True)
                new.database.replace(self.database)
            if new.config.exists():
                text = read_text(new.config)
                key_file = self.key_file(parse_config(text, self.config))
                write_file(key_file, read_text(new.folder / "hub.key"))
                new.config.replace(self.config)
            shutil.rmtree(new.folder, ignore_errors=True)

    def read_config(self) -> HubConfig:
        self.finish_restore()
        if not self.config.exists():
            raise HubError(f"there is no hub in {self.folder}: make one with `facelatch-hub init`")
        return parse_config(read_text(self.config), self.config)


def write_file(path: Path, text: str) -> None:
    """Whole or not at all, and for the owner alone. An unchanged file is left as it is."""
    data = text.encode()
    if not path.exists() or path.read_bytes() != data:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with drafting(path) as draft:
            draft.write_bytes(data)
