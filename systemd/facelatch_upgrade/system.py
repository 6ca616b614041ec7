"""systemd, and the files outside the home."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any


class UpgradeError(Exception):
    """It is told in one line."""


def run(*command: str | Path, **how: Any) -> str:
    """Returns what it printed."""
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | how
    try:
        done = subprocess.run(command, **how)
    except OSError as error:
        raise UpgradeError(f"{command[0]}: {error.strerror}") from None
    if done.returncode:
        raise UpgradeError(last_line(done.stderr) or f"{command[0]} has failed")
    return str(done.stdout)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def copy(source: Path, target: Path) -> None:
    """With owners, modes and links as they are. A folder's content is added to `target`."""
    run("cp", "--archive", "--remove-destination", "--no-target-directory", source, target)


def tell(text: str) -> None:
    """The terminal may be gone, which must stop nothing."""
    with suppress(OSError):
        os.write(1, f"{text}\n".encode())


def write(path: Path, text: str) -> None:
    """Whole or not at all, and on disk after all that came before it."""
    draft = path.with_name(f".{path.name}")
    draft.write_text(text, "utf-8")
    flush(draft)
    draft.replace(path)
    flush(path)


def flush(path: Path) -> None:
    run("sync", "--file-system", path)


def as_owner_of(folder: Path) -> dict[str, Any]:
    """Arguments for `subprocess`."""
    owner = folder.stat()
    if owner.st_uid == os.geteuid():
        return {"cwd": "/"}
    return {"cwd": "/", "user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}


class Service:
    def __init__(self, unit: str) -> None:
        self.name = f"{unit}.service"

    def start(self) -> None:
        run("systemctl", "daemon-reload")
        run("systemctl", "start", self.name)

    def stop(self) -> None:
        run("systemctl", "stop", self.name)

    @property
    def process(self) -> int:
        """0 if there is none."""
        return int(run("systemctl", "show", "--value", "--property=MainPID", self.name))
