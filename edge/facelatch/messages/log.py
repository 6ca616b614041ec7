"""The `decision` and `log` topics. A body says what happened; the journal adds its stamp."""

import re
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter

from facelatch.door.readers import Direction
from facelatch.messages.base import Message

Method = Literal["face", "card", "card+face", "face+pin", "card+pin", "card+face+pin"]


class Conditions(BaseModel):
    """How well the visitor was seen, for the door's installer. None of it says who they are."""

    model_config = ConfigDict(frozen=True)

    distance_mm: int | None = None
    turn_deg: int | None = Field(None, description="How far the head was turned from the camera")
    brightness: float | None = Field(None, description="Of the face in the picture, from 0 to 1")
    noise_mm: float | None = Field(None, description="Of the depth, once the frames were fused")
    frames: int = Field(0, description="How many were used")

    def __str__(self) -> str:
        parts = [
            (self.distance_mm, "{} mm away"),
            (self.turn_deg, "turned {}°"),
            (self.brightness, "brightness {:.0%}"),
            (self.noise_mm, "noise {} mm"),
            (self.frames, "1 frame" if self.frames == 1 else "{} frames"),
        ]
        return ", ".join(words.format(value) for value, words in parts if value is not None)


class Finding(BaseModel):
    """Who was there: the keys that `identify --json` and a decision share."""

    model_config = ConfigDict(frozen=True)

    outcome: Literal["match", "unknown", "spoof", "retry", "no_face"]
    person: str | None = None
    person_id: str | None = None
    reason: str
    score: float | None = None
    path: Literal["elm", "src"] | None = None
    ms: float = 0.0
    conditions: Conditions | None = None  # None where no face was seen


class DecisionBody(Finding):
    kind: Literal["decision"] = "decision"
    granted: bool
    method: Method = "face"
    faces: int = 0
    direction: Direction = "in"


class Gap(BaseModel):
    """Entries, both ends included, that a full journal dropped before they were sent."""

    first_seq: int
    last_seq: int


class EventBody(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["event"] = "event"
    event: str
    detail: str | None = None
    person_id: str | None = None
    gap: Gap | None = None


class Stamp(Message):
    """`door`, `journal_id` and `seq` together name an entry, however often it is delivered."""

    id: str
    seq: int
    door: str
    journal_id: str
    time: AwareDatetime


class Decision(DecisionBody, Stamp):
    @property
    def summary(self) -> str:
        """For the system's log, which no erasure reaches: it gets no name and no card."""
        verb = "granted" if self.granted else "refused"
        reason = re.sub("(?<=unknown card).*", "", self.reason)
        return f"{verb} {self.person_id or self.outcome} by {self.method}: {reason}"


class Event(EventBody, Stamp):
    @property
    def summary(self) -> str:
        return ": ".join(part for part in (self.event, self.person_id, self.detail) if part)


Entry = Decision | Event
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
