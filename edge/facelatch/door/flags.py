"""What must outlast a restart even on a full disk. A flag is a file: being there is all it says."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from facelatch.home import Home, HomeError

Name = Literal["lockdown", "lockdown-by-hub", "hold-ended", "outdated", "dismissed"]


@dataclass(frozen=True)
class Flag:
    """Its methods wait for the disk, so call them off the door loop."""

    home: Home
    name: Name

    @property
    def path(self) -> Path:
        return self.home.folder / f"{self.name}.json"

    def is_set(self) -> bool:
        return self.path.exists()

    def set(self, text: str = '{"v": 1}\n') -> None:
        """An empty file needs no free block, so it is made first, and filled if that can be."""
        self.path.touch(mode=0o600)
        with suppress(OSError, HomeError), self.home.drafting(self.path) as draft:
            draft.write_text(text, "ascii")

    def clear(self) -> None:
        if self.is_set():  # or a read-only disk would refuse
            self.path.unlink(missing_ok=True)
