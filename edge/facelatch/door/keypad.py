"""PINs, and how they are kept."""

import hmac
import re
import secrets
from typing import Literal

from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import Field

from facelatch.door.settings import Settings
from facelatch.errors import FacelatchError

MIN_DIGITS, MAX_DIGITS = 4, 12
PIN_WAIT_S = 15

_DIGEST = "^[0-9a-f]{32}$"


class PinChoiceError(FacelatchError):
    """A PIN cannot be used. The message never repeats it."""


class PinHash(Settings):
    """A PIN and any duress PIN. They share a salt, so that both take equally long to check."""

    v: Literal[1] = 1  # which also fixes scrypt's cost
    salt: str = Field(pattern=_DIGEST, repr=False)
    digest: str = Field(pattern=_DIGEST, repr=False)
    duress: str | None = Field(None, pattern=_DIGEST, repr=False)

    @classmethod
    def of(cls, pin: str, duress: str | None = None) -> "PinHash":
        for digits in (pin, *([] if duress is None else [duress])):
            if not re.fullmatch(f"[0-9]{{{MIN_DIGITS},{MAX_DIGITS}}}", digits):
                raise PinChoiceError(f"a PIN has {MIN_DIGITS} to {MAX_DIGITS} digits, and no more")
        if duress == pin:
            raise PinChoiceError("the duress PIN must differ from the PIN")
        salt = secrets.token_hex(16)
        return cls(salt=salt, digest=_hash(pin, salt), duress=duress and _hash(duress, salt))

    def changed_to(self, pin: str) -> "PinHash":
        """With the same duress PIN, and so the same salt."""
        new = PinHash.of(pin)
        if self.duress is None:
            return new
        if self.check(pin) == "duress":
            raise PinChoiceError("the duress PIN must differ from the PIN")
        return self.model_copy(update={"digest": _hash(pin, self.salt)})

    def check(self, digits: str) -> Literal["right", "duress", "wrong"]:
        digest = _hash(digits, self.salt)
        if hmac.compare_digest(digest, self.duress or ""):
            return "duress"
        return "right" if hmac.compare_digest(digest, self.digest) else "wrong"


def _hash(digits: str, salt: str) -> str:
    return Scrypt(bytes.fromhex(salt), length=16, n=2**14, r=8, p=1).derive(digits.encode()).hex()
