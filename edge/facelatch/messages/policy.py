"""All that the hub wants of a door, apart from its people."""

from datetime import date
from typing import Annotated

from pydantic import Field

from facelatch.door.hours import Hours
from facelatch.door.passback import PassbackMode
from facelatch.door.rules import Mode
from facelatch.messages.sealed import Part

MAX_FILE_BYTES = 64_000_000

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Adjustments(Part):
    """Settings of a door, each named as in its `[rules]`, `[lock]` or `[recognition]`."""

    mode: Mode | None = None
    require_pin: bool | None = None
    require_consent: bool | None = None
    anti_passback: PassbackMode | None = None
    passback_reset_s: float | None = Field(None, ge=1, le=7 * 24 * 3600)
    stranger_chance: float | None = Field(None, ge=1e-9, le=0.1)
    release_s: float | None = Field(None, ge=0.1, le=60)
    longer_release_s: float | None = Field(None, ge=0.1, le=120)
    held_open_s: float | None = Field(None, ge=1, le=3600)
    timezone: str | None = Field(None, max_length=64)
    holidays: tuple[date, ...] | None = Field(None, max_length=1000)
    hold_open: Hours | None = None


class FileOffer(Part):
    """A file that the door fetches from the hub by its hash."""

    sha256: Sha256
    size: int = Field(gt=0, le=MAX_FILE_BYTES)


class ModelOffer(FileOffer):
    """A model's files, zipped."""

    id: str = Field(pattern="^[0-9a-f]{12}$")


class Policy(Part):
    lockdown: bool = False
    settings: Adjustments = Field(
        Adjustments(), description="In place of the door's own, within the limits of its config"
    )
    site_timezone: str | None = Field(None, max_length=64, description="For a door that names none")
    model: ModelOffer | None = Field(None, description="Null is the door's own model")
