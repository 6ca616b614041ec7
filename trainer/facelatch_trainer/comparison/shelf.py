"""Finished work on disk, one small file a result, so that a stopped run goes on where it was."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar, cast

# Raise this when a method's results change, so that old ones are not used.
VERSION = 2

Result = TypeVar("Result")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Shelf:
    """A key is a folder's name and a file's. The files are pickles, and hold faces."""

    folder: Path

    @classmethod
    def open(cls, folder: Path) -> "Shelf":
        folder.mkdir(0o700, parents=True, exist_ok=True)
        return cls(folder.resolve())

    def path(self, key: tuple[str, str]) -> Path:
        return self.folder.joinpath(f"v{VERSION}", *key)

    def keep(self, key: tuple[str, str], make: Callable[[], Result]) -> Result:
        """What is under the key, after making it if it is missing or was cut off by a power cut."""
        path = self.path(key)
        with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
            return cast(Result, pickle.loads(path.read_bytes()))
        result = make()
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as file:  # for its owner alone
            pickle.dump(result, file)
        Path(file.name).replace(path)
        return result
