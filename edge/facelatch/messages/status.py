"""The retained `availability` and `status` topics."""

from typing import Literal

from pydantic import BaseModel, Field

from facelatch.key_wrap import Binding
from facelatch.messages.base import Message

CameraState = Literal["starting", "ok", "failed"]
Contact = Literal["open", "closed", "none"]
NetworkState = Literal["ok", "starting", "missing", "damaged", "unusable", "uncalibrated"]

_NETWORKS_LACKING = {
    "missing": "the face networks are not installed",
    "damaged": "a file of the face networks is damaged",
    "unusable": "the face networks do not run on this computer",
    "uncalibrated": "the model has no threshold for the face network",
}

_CARD_IS_SAFE = "That protects a memory card that is taken alone, but not a stolen board"
KEY_PROTECTION: dict[Binding, str] = {
    "tpm": f"bound to its board's TPM. {_CARD_IS_SAFE}",
    "otp": f"bound to its board's one-time-programmable memory. {_CARD_IS_SAFE}",
    "serial": "bound to its board's serial number. Its memory card works in no other board, but "
    "whoever learns or guesses that number can read it",
    "none": "on its memory card. Whoever takes that can read its faces and work out its PINs",
    "elsewhere": "where its installer put them, by storage.key_file",
}


def networks_notice(state: NetworkState) -> str | None:
    """What a door lacks, and what that costs."""
    lack = _NETWORKS_LACKING.get(state)
    return lack and f"{lack}, so members are refused more often in glasses, hats and daylight"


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
    timed_hold: bool | None = Field(None, description="Whether one is running. Null if not known")
    hours_suspended: bool = Field(False, description="Someone has ended its present unlocked hours")
    card_formats: tuple[str, ...] = ()  # none at a door with no reader and no panel
    camera: CameraState
    clock: Literal["trusted", "untrusted"]
    broker: Literal["connected", "away", "none"]
    hub: Literal["answering", "silent", "none"] = "none"
    model: str
    networks: NetworkState = "missing"
    key_binding: Binding | None = Field(None, description="Null if not known")
    gallery_version: int
    people: int
    backlog: int
    timings: Timings
    alarms: dict[str, str]
    notices: dict[str, str] = Field({}, description="What could be better, and is no fault")
