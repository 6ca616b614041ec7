"""The pretrained networks in a home, a door's or a hub's, and a model that uses them if it can."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facelatch.channels.network import SIDE_PX
from facelatch.home import Home
from facelatch.messages.status import NetworkState
from facelatch.model import Model
from facelatch.networks import FILES, NetworkError, NetworkFile, Networks

FileStamp = tuple[tuple[str, int, int, int], ...]


@dataclass(frozen=True)
class Equipped:
    """`model` has the networks if they can be used. `cause` says what is wrong with them."""

    model: Model
    state: NetworkState
    cause: str = ""


@dataclass(frozen=True)
class InstalledNetworks:
    home: Path

    @property
    def folder(self) -> Path:
        return self.home / "networks"

    def stamp(self) -> FileStamp:
        """It changes whenever a file does, and is cheap enough to ask every second."""
        found = []
        for file in FILES:
            with suppress(OSError):
                stat = (self.folder / file.name).stat()
                found.append((file.name, stat.st_ino, stat.st_size, stat.st_ctime_ns))
        return tuple(found)

    def read(self) -> Networks | None:
        with suppress(NetworkError):
            return Networks.read(self.folder)
        return None

    def lacking(self) -> list[NetworkFile]:
        """Those that are missing or damaged."""
        files = []
        for file in FILES:
            try:
                file.read(self.folder)
            except NetworkError:
                files.append(file)
        return files

    def install(self, source: Path | None) -> bool:
        """From that folder, or else from their makers. Returns False if they were here already."""
        if source is None and self.read():
            return False
        self.store((Networks.read(source) if source else Networks.download()).files)
        return True

    def store(self, files: Mapping[str, bytes]) -> None:
        """Each appears whole or not at all, and neither is used without the other."""
        home = Home(self.home)
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        home.hand_over(self.folder)
        for name, data in files.items():
            with home.drafting(self.folder / name) as draft:
                draft.write_bytes(data)

    def equip(self, model: Model) -> Equipped:
        """Nothing that is wrong with the networks is an error: the model then works without."""
        if len(self.stamp()) < len(FILES):
            return Equipped(model, "missing")
        try:
            equipped = model.with_networks(Networks.read(self.folder))
            _try_out(equipped)
        except NetworkError as error:
            return Equipped(model, "damaged", str(error))
        except Exception as error:  # what OpenCV raises depends on its version
            return Equipped(model, "unusable", " ".join(str(error).split())[:200])
        return Equipped(equipped, "ok" if equipped.network else "uncalibrated")


def _try_out(model: Model) -> None:
    """A runtime that cannot run them should fail here, not at someone's visit."""
    blank = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    if model.finder.landmarks:
        model.finder.landmarks.detect(blank)
    if model.network:
        model.network.embed(blank)
