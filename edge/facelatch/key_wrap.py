"""Wrapping a key file with a secret of the board's, so that the memory card alone opens nothing.

The service may not ask the hardware. `board.py` does that as root, and leaves the secrets in /run.
"""

from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ValidationError

from facelatch.errors import FacelatchError

SECRETS = Path("/run/facelatch-board")

Source = Literal["tpm", "otp", "serial"]
"""Where a board's secret comes from, the best first."""
Binding = Source | Literal["none", "elsewhere"]

SOURCE_NAMES: dict[Source, str] = {
    "tpm": "TPM",
    "otp": "one-time-programmable memory",
    "serial": "serial number",
}


class OtherBoard(FacelatchError):
    """A key is bound to a secret that this board does not give."""


class Wrapped(BaseModel):
    v: Literal[2] = 2  # a plain key file is at 1
    binding: Source
    token: str


def best_binding() -> Binding:
    return next((source for source in get_args(Source) if _secret(source)), "none")


def binding_of(stored: str) -> Binding:
    return wrapped.binding if (wrapped := _parse(stored)) else "none"


def wrap(text: str, binding: Binding) -> str:
    from cryptography.fernet import Fernet

    if binding in ("none", "elsewhere"):
        return text
    if not (secret := _secret(binding)):
        raise OtherBoard(f"this board's {SOURCE_NAMES[binding]} gives no secret")
    token = Fernet(secret).encrypt(text.encode()).decode()
    return Wrapped(binding=binding, token=token).model_dump_json()


def unwrap(stored: str, path: Path) -> str:
    """What a file holds, whether it is wrapped or not."""
    if (wrapped := _parse(stored)) is None:
        return stored
    from cryptography.fernet import Fernet, InvalidToken

    source, cure = SOURCE_NAMES[wrapped.binding], "start afresh with `facelatch key reset`"
    if not (secret := _secret(wrapped.binding)):
        raise OtherBoard(
            f"{path} is bound to a board's {source}, and this board gives none: run "
            f"`sudo systemctl start facelatch-board`, or if the card was moved, {cure}"
        )
    try:
        return Fernet(secret).decrypt(wrapped.token).decode()
    except (InvalidToken, ValueError):
        raise OtherBoard(
            f"{path} is bound to another board's {source}, or is damaged: "
            f"put the card back, or {cure}"
        ) from None


def _parse(stored: str) -> Wrapped | None:
    try:
        return Wrapped.model_validate_json(stored)
    except ValidationError:
        return None


def _secret(source: Source) -> bytes | None:
    try:
        return (SECRETS / source).read_bytes()
    except (FileNotFoundError, PermissionError):  # they are for root and the service alone
        return None
