"""The secure channel's base key, kept in the home for its owner alone."""

from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from facelatch.door.osdp.settings import OsdpError
from facelatch.home import Home

KEY_BYTES = 16
KEY_FILE, EXIT_KEY_FILE = "osdp.key", "osdp-exit.key"


class StoredKey(BaseModel):
    v: Literal[1] = 1
    key: str = Field(pattern="^[0-9a-f]{32}$")
    paired: bool = True  # False while a reader has yet to take a key that we made


class KeyKeeper:
    def __init__(self, home: Home, name: str = KEY_FILE) -> None:
        self._home = home
        self.path = home.folder / name

    def load(self, *, pairing: bool) -> StoredKey | None:
        """The key. Only while `pairing` may it be missing, or not yet agreed."""
        try:
            stored = StoredKey.model_validate_json(self._home.read_secret(self.path))
        except FileNotFoundError:
            stored = None
        except (OSError, ValidationError):
            raise OsdpError(f"{self.path} cannot be read: delete it and pair again") from None
        if not pairing and not (stored and stored.paired):
            raise OsdpError(
                "OSDP has no key: enter one with `facelatch setup`, or set [osdp] pairing = true"
            )
        return stored

    def save(self, key: bytes, *, paired: bool = True) -> None:
        stored = StoredKey(key=key.hex(), paired=paired)
        self._home.write_secret(self.path, stored.model_dump_json())
