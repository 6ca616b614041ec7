"""A folder whose disk can fill up or turn read-only."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from campaigns.forks import Fork


class Disk:
    """A small tmpfs. Where mounting is forbidden, the user's writes are made to fail instead."""

    def __init__(self, folder: Path, mount: bool) -> None:
        folder.mkdir()
        self.folder, self._ballast = folder, folder / "ballast"
        self.mounted = mount and self._mount("-t", "tmpfs", "-o", "size=40m,mode=700", "tmpfs")

    def close(self) -> None:
        if self.mounted:
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    @contextmanager
    def full(self, user: Fork, spare_bytes: int = 0) -> Iterator[None]:
        if not self.mounted:
            with refusing_writes(user):
                yield
            return
        with self._ballast.open("wb") as ballast, suppress(OSError):
            while (more := shutil.disk_usage(self.folder).free - spare_bytes) > 0:
                os.write(ballast.fileno(), bytes(more))
        yield
        self._ballast.unlink()

    @contextmanager
    def read_only(self, user: Fork) -> Iterator[None]:
        """`user` must be stopped: a disk with a file open for writing cannot be remounted."""
        if not self.mounted:
            with refusing_writes(user):
                yield
            return
        assert self._mount("-o", "remount,ro")
        yield
        assert self._mount("-o", "remount,rw")

    def _mount(self, *words: str) -> bool:
        return not subprocess.run(["mount", *words, self.folder], capture_output=True).returncode


@contextmanager
def refusing_writes(user: Fork) -> Iterator[None]:
    """What a process sees when the kernel gives up on a worn card."""
    user.forbid_writes(True)
    yield
    user.forbid_writes(False)


def damage(path: Path, start: int = 0) -> None:
    """Zeros from `start` on."""
    data = path.read_bytes()
    path.write_bytes(data[:start].ljust(len(data), b"\0"))


@contextmanager
def damaged(path: Path, start: int = 0) -> Iterator[None]:
    """A good copy is put back afterwards."""
    good = path.read_bytes()
    damage(path, start)
    yield
    path.write_bytes(good)
