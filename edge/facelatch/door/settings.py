"""What the door's config sections and its records of people have in common."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """An unknown key is refused: a mistyped restriction must not vanish silently."""

    model_config = ConfigDict(extra="forbid", frozen=True)
