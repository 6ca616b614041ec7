"""Joining and leaving, certificates, files, and gaps in the log."""

from typing import Literal

from pydantic import AwareDatetime, Field

from facelatch.messages.log import Entry
from facelatch.messages.policy import MAX_FILE_BYTES, Sha256
from facelatch.messages.sealed import BoardId, Count, Line, Nonce, PublicKeys, RawKey, SealedMessage

FILE_PART_BYTES = 500_000
MAX_BACKFILL = 500
MAX_SETUP_CHARS = 4000


class Invitation(SealedMessage):
    """The file that `add-door` writes and `join` takes. It travels by hand, never over MQTT."""

    kind: Literal["invitation"] = "invitation"
    door: Line
    board: BoardId
    hub: PublicKeys
    secret: RawKey = Field(description="An Ed25519 key that signs the door's hello, and no more")
    expires: AwareDatetime
    url: Line
    version: Literal["5", "3.1.1"] | None = None
    broker_authority: str | None = Field(None, description="PEM; null is the system's own")
    identity: str | None = Field(None, repr=False, description="PEM certificate and key for TLS")
    username: Line | None = None
    password: Line | None = Field(None, repr=False)
    setup: str = Field("", max_length=MAX_SETUP_CHARS, description="As an earlier board reported")


class Hello(SealedMessage):
    """Keys made at the door. The first that the hub hears for an invitation are the last."""

    kind: Literal["hello"] = "hello"
    keys: PublicKeys


class Dismissal(SealedMessage):
    """This board is revoked or replaced, and erases its people. The only retained message."""

    kind: Literal["dismissal"] = "dismissal"


class Renewal(SealedMessage):
    kind: Literal["renewal"] = "renewal"
    request: str = Field(max_length=4000, description="A PEM certificate signing request")


class Certificate(SealedMessage):
    kind: Literal["certificate"] = "certificate"
    pem: str = Field(max_length=8000)


class FileRequest(SealedMessage):
    kind: Literal["file_request"] = "file_request"
    sha256: Sha256
    offset: int = Field(ge=0, le=MAX_FILE_BYTES)


class FilePart(SealedMessage):
    kind: Literal["file_part"] = "file_part"
    sha256: Sha256
    offset: Count
    data: bytes = Field(min_length=1, max_length=FILE_PART_BYTES, repr=False)


class Resend(SealedMessage):
    """The hub lacks log entries from `after_seq` + 1 on."""

    kind: Literal["resend"] = "resend"
    journal_id: Nonce
    after_seq: Count


class Backfill(SealedMessage):
    """Every entry that the door still has after `after_seq` and up to `through_seq`."""

    kind: Literal["backfill"] = "backfill"
    journal_id: Nonce
    after_seq: Count
    through_seq: Count
    entries: tuple[Entry, ...] = Field(max_length=MAX_BACKFILL)
