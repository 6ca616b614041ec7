"""The hub's secrets. They live in one file, outside the database."""

import secrets
from functools import cached_property
from pathlib import Path
from typing import Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import Field, ValidationError

from facelatch.fleet.seal import Keyring, SecretKeys
from facelatch.home import MAX_KEY_BYTES, read_at_most
from facelatch.messages.sealed import Part, RawKey
from facelatch_hub.authority import Authority
from facelatch_hub.errors import HubError

_NONCE_BYTES = 12


class HubKeys(Part):
    v: Literal[1] = 1
    letters: SecretKeys  # for sealed messages; the name is part of the stored format
    faces: RawKey
    web: str = Field(repr=False)
    authority_pem: str = Field(repr=False)

    @classmethod
    def new(cls) -> "HubKeys":
        return cls(
            letters=SecretKeys.new(),
            faces=AESGCM.generate_key(256),
            web=secrets.token_urlsafe(50),
            authority_pem=Authority.new_pem(),
        )

    @classmethod
    def read(cls, path: Path) -> "HubKeys":
        try:
            return cls.model_validate_json(read_at_most(path, MAX_KEY_BYTES))
        except (FileNotFoundError, ValidationError) as error:
            fault = "missing" if isinstance(error, FileNotFoundError) else "damaged"
            raise HubError(f"the key {path} is {fault}: put it back, or restore a backup") from None

    @cached_property
    def keyring(self) -> Keyring:
        return Keyring(self.letters)

    @cached_property
    def authority(self) -> Authority:
        return Authority(self.authority_pem)

    @cached_property
    def fingerprint(self) -> str:
        """Kept in the database, so that another hub's key is noticed before it is used."""
        return self.letters.public.signing.hex()

    def encrypt(self, data: bytes, label: str) -> bytes:
        """`label` says whose it is, so that rows cannot be swapped in the database."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + AESGCM(self.faces).encrypt(nonce, data, label.encode())

    def decrypt(self, stored: bytes | memoryview, label: str) -> bytes:
        nonce, ciphertext = stored[:_NONCE_BYTES], stored[_NONCE_BYTES:]
        try:
            return AESGCM(self.faces).decrypt(nonce, ciphertext, label.encode())
        except (InvalidTag, ValueError):
            raise HubError(f"the stored {label} is damaged: enrol that person again") from None
