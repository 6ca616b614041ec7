"""systemd, and the files outside the home."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

COMMANDS_WAIT_S = 60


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


def await_programs_of(release: str) -> None:
    """Those that do not end in time are killed."""
    deadline_s = time.monotonic() + COMMANDS_WAIT_S
    while running := _programs_of(release):
        for process in running if time.monotonic() > deadline_s else ():
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        time.sleep(0.1)


def _programs_of(release: str) -> list[int]:
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            if (path / "cmdline").read_bytes().startswith(os.fsencode(f"{release}/bin/")):
                found.append(int(path.name))
    return [process for process in found if process != os.getpid()]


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
