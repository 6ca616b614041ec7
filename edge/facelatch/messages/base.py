"""What every message has in common."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Message(BaseModel):
    """Unknown keys are ignored on reading, so a new key needs no new version."""

    model_config = ConfigDict(frozen=True)

    v: Literal[1] = 1


def topic(door: str, leaf: Literal["decision", "log", "availability", "status"]) -> str:
    return f"facelatch/{door}/{leaf}"
