"""The saved outcome of an evaluation: one line of facts a trial, and no face."""

from typing import Literal

from pydantic import BaseModel

from facelatch.matching.verdict import MatchPath, Outcome


class Trial(BaseModel):
    """One visit against one gallery. `score` and `nearest` are of its best look. `rank` is the
    owner's place, for members' visits against everyone."""

    visit: str
    owner: str
    gallery_size: int
    whole_gallery: bool
    member: bool
    outcome: Outcome
    reason: str
    person: str | None
    nearest: str | None
    score: float | None
    rank: int | None
    path: MatchPath | None
    distance_mm: float | None
    turn_deg: float | None

    @property
    def admitted(self) -> bool:
        return self.person == self.owner

    @property
    def mistaken(self) -> bool:
        return self.person not in (None, self.owner)


class Scores(BaseModel):
    """`refused` holds why someone could not be enrolled."""

    format: Literal[1] = 1
    model: str
    source: str
    threshold: float
    refused: dict[str, str]
    trials: list[Trial]

    @property
    def members(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.whole_gallery and trial.member]

    @property
    def strangers(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.whole_gallery and not trial.member]
