"""What the gallery keeps of a person."""

import unicodedata
import uuid
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from facelatch.door.access import Access
from facelatch.errors import FacelatchError

MAX_NAME_LENGTH = 128
_UUID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
# Controls, undecodable bytes and line breaks; then marks that reverse the text after them.
_UNPRINTABLE = {"Cc", "Cs", "Zl", "Zp"}
_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


class GalleryError(FacelatchError):
    """A person cannot be found or stored as asked."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class FaceSummary(Record):
    v: Literal[1] = 1
    views: int
    pictures: tuple[str, ...]
    enrolled: AwareDatetime


class CachedTemplate(Record):
    """A template cache entry, good for recognisers of this `version` alone."""

    version: str
    data: bytes = Field(repr=False)


class StoredFace(Record):
    summary: FaceSummary
    enrolment: bytes = Field(repr=False)
    template: CachedTemplate | None = None


class Person(Record):
    """Nothing here is biometric."""

    id: str = Field(default_factory=lambda: str(uuid.uuid4()), pattern=_UUID)
    name: str
    access: Access = Access()
    face: FaceSummary | None = None
    last_admitted: AwareDatetime | None = None
    retained_from: AwareDatetime | None = None  # only ever set by a trusted clock

    def access_at(self, now: datetime | None) -> Access:
        """`now` is None while the clock is not trusted."""
        return self.access if now else self.access.as_of(self.retained_from)


def clean_name(text: str) -> str:
    """The one spelling under which a name is kept and looked up. It may be in any script."""
    name = unicodedata.normalize("NFC", text).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise GalleryError(f"a name has 1 to {MAX_NAME_LENGTH} characters")
    for sign in name:
        if unicodedata.category(sign) in _UNPRINTABLE or (
            unicodedata.bidirectional(sign) in _OVERRIDES
        ):
            raise GalleryError(f"the name holds an unprintable character, U+{ord(sign):04X}")
    return name
