"""Messages are encrypted with HPKE (RFC 9180), then signed with Ed25519.

Both steps are bound to the direction, the door and the board, so a message opens nowhere else.
"""

import base64
import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeVar

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hpke import AEAD, KDF, KEM, Suite
from pydantic import TypeAdapter, ValidationError

from facelatch.errors import FacelatchError
from facelatch.messages.sealed import (
    MAX_PACKET_BYTES,
    Envelope,
    Part,
    PublicKeys,
    RawKey,
    SealedMessage,
)

_SUITE = Suite(KEM.X25519, KDF.HKDF_SHA256, AEAD.AES_256_GCM)
_SIGNATURE_KEY = ',"signature":"'

Way = Literal["to-hub", "to-door", "log"]
Opened = TypeVar("Opened")


class Forgery(FacelatchError):
    """A message is not from whom it claims, or not for us. The error never quotes it."""


class NotUnderstood(FacelatchError):
    """The other end really wrote it, so a change may be going astray."""


class SecretKeys(Part):
    signing: RawKey
    sealing: RawKey

    @classmethod
    def new(cls) -> "SecretKeys":
        return cls(
            signing=Ed25519PrivateKey.generate().private_bytes_raw(),
            sealing=X25519PrivateKey.generate().private_bytes_raw(),
        )

    @property
    def public(self) -> PublicKeys:
        keyring = Keyring(self)
        return PublicKeys(
            signing=keyring.signing.public_key().public_bytes_raw(),
            sealing=keyring.sealing.public_key().public_bytes_raw(),
        )


class Keyring:
    """Secret keys, loaded once."""

    def __init__(self, keys: SecretKeys) -> None:
        self.signing = Ed25519PrivateKey.from_private_bytes(keys.signing)
        self.sealing = X25519PrivateKey.from_private_bytes(keys.sealing)


def read_envelope(payload: bytes) -> Envelope:
    if len(payload) > MAX_PACKET_BYTES:
        raise Forgery(f"it is larger than {MAX_PACKET_BYTES:,} bytes")
    try:
        return Envelope.model_validate_json(payload)
    except ValidationError:
        raise Forgery("it is no envelope") from None


@dataclass(frozen=True)
class Seal:
    """One end's view of the correspondence between a hub and one board of one door."""

    door: str
    board: str
    ours: Keyring
    theirs: PublicKeys

    def close(self, message: SealedMessage, way: Way) -> str:
        reader = X25519PublicKey.from_public_bytes(self.theirs.sealing)
        ciphertext = _SUITE.encrypt(message.model_dump_json().encode(), reader, self._context(way))
        signature = self.ours.signing.sign(self._digest(way, ciphertext))
        envelope = Envelope(board=self.board, ciphertext=ciphertext, signature=signature)
        return envelope.model_dump_json()

    def signed(self, envelope: Envelope, way: Way) -> bool:
        return self._verified(envelope.signature, way, envelope.ciphertext)

    def open(self, envelope: Envelope, way: Way, messages: TypeAdapter[Opened]) -> Opened:
        if not self.signed(envelope, way):
            raise Forgery("its signature is wrong")
        try:
            text = _SUITE.decrypt(envelope.ciphertext, self.ours.sealing, self._context(way))
        except (InvalidTag, ValueError):
            raise Forgery("it is for another key") from None
        try:
            return messages.validate_json(text)
        except ValueError:
            raise NotUnderstood("it is signed but not understood") from None

    def sign_entry(self, entry_json: str) -> str:
        """The entry stays readable JSON, with a last key that signs all the text before it."""
        body = entry_json.removesuffix("}")
        signature = self.ours.signing.sign(self._digest("log", body.encode()))
        return f'{body}{_SIGNATURE_KEY}{base64.urlsafe_b64encode(signature).decode()}"}}'

    def verified_entry(self, payload: bytes) -> bytes:
        """The entry's JSON, as far as its signature covers it."""
        body, _, tail = payload.rpartition(_SIGNATURE_KEY.encode())
        with suppress(ValueError):
            if self._verified(base64.urlsafe_b64decode(tail.removesuffix(b'"}')), "log", body):
                return body + b"}"
        raise Forgery("its signature is missing or wrong")

    def _verified(self, signature: bytes, way: Way, data: bytes) -> bool:
        writer = Ed25519PublicKey.from_public_bytes(self.theirs.signing)
        try:
            writer.verify(signature, self._digest(way, data))
        except InvalidSignature:
            return False
        return True

    def _digest(self, way: Way, data: bytes) -> bytes:
        return self._context(way) + b" " + hashlib.sha256(data).digest()

    def _context(self, way: Way) -> bytes:
        return f"facelatch 1 {way} {self.door} {self.board}".encode()
