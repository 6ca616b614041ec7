"""The retained `availability` and `status` topics."""

from typing import Literal

from pydantic import BaseModel

from facelatch.messages.base import Message

CameraState = Literal["starting", "ok", "failed"]
Contact = Literal["open", "closed", "none"]


class Availability(Message):
    state: Literal["online", "offline"]


class Timings(BaseModel):
    """Compute time of the latest visits."""

    visits: int = 0
    median_ms: float | None = None
    slowest_ms: float | None = None


class Status(Message):
    door: str
    software: str
    lock: Literal["locked", "released", "none"]
    contact: Contact
    mode: str
    card_formats: tuple[str, ...] = ()  # none at a door with no reader and no panel
    camera: CameraState
    clock: Literal["trusted", "untrusted"]
    broker: Literal["connected", "away", "none"]
    model: str
    gallery_version: int
    people: int
    backlog: int
    timings: Timings
    alarms: dict[str, str]
