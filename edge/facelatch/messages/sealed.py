"""The envelope in which door and hub write to each other, and what its contents share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from facelatch.messages.base import Message

MAX_PACKET_BYTES = 2_000_000  # Mosquitto's own default limit

BoardId = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Nonce = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
RawKey = Annotated[
    bytes,
    Field(min_length=32, max_length=32, repr=False),
    WithJsonSchema({"type": "string", "format": "base64url", "minLength": 43, "maxLength": 44}),
]
Count = Annotated[int, Field(ge=0, lt=2**62)]
Line = Annotated[str, Field(max_length=1000)]


class Part(BaseModel):
    """Bytes travel as URL-safe base64."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class SealedMessage(Part, Message):
    """What an envelope holds."""


class PublicKeys(Part):
    signing: RawKey = Field(description="Ed25519")
    sealing: RawKey = Field(description="X25519")


class Envelope(Part, Message):
    """A message, encrypted for its reader and signed by its writer."""

    board: BoardId = Field(description="The door's computer that writes, or is written to")
    ciphertext: bytes = Field(repr=False)
    signature: bytes


def to_hub(door: str) -> str:
    return f"facelatch/{door}/to-hub"


def to_door(door: str, board: str) -> str:
    return f"facelatch/{door}/to-door/{board}"
