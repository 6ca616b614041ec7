"""The hub's `alerts` topic, and the body of its webhook."""

from typing import Literal

from pydantic import AwareDatetime, Field

from facelatch.messages.base import Message

ALERTS = "facelatch-hub/alerts"

Severity = Literal["critical", "warning", "notice"]


class AlertChange(Message):
    """`id` and `state` together name it, however often it is delivered."""

    id: int
    state: Literal["raised", "cleared"]
    kind: str
    door: str | None = Field(description="Null for an alert about the whole site")
    detail: str
    time: AwareDatetime
    severity: Severity = "warning"
    text: str = Field("", description="What happened and what to do, for a person to read")
