"""What the trainer learns about scores: how to normalise and fuse them, and where the line lies."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, TypeVar, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from facelatch.arrays import Array
from facelatch.matching.quality import QUALITIES

Positive = Annotated[float, Field(gt=0)]
_Numbers = TypeVar("_Numbers", float, Array)

DEFAULT_STRANGER_CHANCE = 1e-3
# A visit is looked at when this many frames are fused. The tail allows for every look.
LOOKS_AT = (3, 6, 15, 30, 60)
# The shape channel's likenesses. Each other channel has one, of its own name.
OF_SHAPE = ("shape", "distance", "direction")
# A gallery is too large once its threshold costs this share of the members.
_TOO_MANY_LOST = 0.05


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Likeness:
    """A probe's to one person, and its median to the `others` of the cohort, which one
    look-alike cannot move."""

    value: float
    cohort_median: float = 0
    others: int = 0


@dataclass(frozen=True, eq=False)
class Comparison:
    """One probe against one person, before any calibration."""

    likenesses: Mapping[str, Likeness]
    qualities: Array

    @property
    def has_picture(self) -> bool:
        return any(name not in OF_SHAPE for name in self.likenesses)

    def only(self, names: Collection[str]) -> "Comparison":
        return Comparison({k: v for k, v in self.likenesses.items() if k in names}, self.qualities)


class Scale(_Frozen):
    """For one set of channels. The `shares` in the sum are those that admit the most members.
    The `floor` lies a margin above the worst real stranger, and `least_picture` just above."""

    shares: dict[str, Positive]
    floor: Positive
    least_picture: float

    @property
    def pictures(self) -> set[str]:
        return self.shares.keys() - OF_SHAPE


@dataclass(frozen=True)
class Evidence:
    """In standard deviations of strangers' scores: all of it `fused`, what a member who was seen
    so well is `expected` to reach, and the `shape` and the `picture` each alone."""

    fused: float
    expected: float
    shape: float
    picture: float | None
    scale: Scale

    @property
    def score(self) -> float:
        """As users see it: 0 for a typical stranger, and 1 at the floor."""
        return self.fused / self.scale.floor

    def at_most(self, score: float) -> "Evidence":
        return replace(self, fused=min(self.fused, score * self.scale.floor))

    @property
    def log_odds(self) -> float:
        """Of a member against a stranger."""
        return self.expected * (self.fused - self.expected / 2)


class Strangers(_Frozen):
    """How strangers score on one likeness. A visit's light, noise and pose move all its scores
    together, by `drift`, and `spread` is what is left. A probe is fitted to its candidate and not
    to the cohort, which is worth `fit_gain` to a stranger too. The `handicap` is how many
    deviations further than a normal law's their tail reaches."""

    mean: float
    spread: Positive
    drift: Annotated[float, Field(ge=0)]
    fit_gain: float = 0
    handicap: Annotated[float, Field(ge=0)] = 0

    def deviations(self, likeness: Likeness) -> float:
        """Above what the cohort suggests, trusting it by its size. One person needs none. It can be
        unlike both visitor and candidate, so it lowers the bar by one deviation at most."""
        excess = likeness.cohort_median + self.fit_gain - self.mean
        alone = math.hypot(self.spread, self.drift)
        # What several people plainly share is no chance, however small the usual drift is.
        plain = max(likeness.others - 1, 0) * max(excess - alone, 0) ** 2
        told = likeness.others * self.drift**2 + plain
        trust = told / (told + self.spread**2)
        mean = self.mean + max(trust * excess, -alone)
        spread = math.sqrt(self.spread**2 + (1 - trust) * self.drift**2)
        return (likeness.value - mean) / spread - self.handicap


class Members(_Frozen):
    """How many of those deviations members reach: the logarithm is linear in the `QUALITIES`."""

    slopes: Annotated[list[float], Field(min_length=len(QUALITIES), max_length=len(QUALITIES))]

    def expected(self, qualities: Array) -> float:
        return math.exp(qualities @ self.slopes)


class Tail(_Frozen):
    """A share `rate` of strangers' visits score above `start` against one enrolled person. Beyond
    that they thin out by a factor of e for each `scale`, without end."""

    start: float
    rate: Positive
    scale: Positive

    def score_at(self, chance: float) -> float:
        return self.start + self.scale * math.log(self.rate / chance)


class Calibration(_Frozen):
    """In a match, the shape must also reach `least_shape` alone. `gate` is the lead
    that makes the ELM sure, and `members_scores` are quantiles of simulated members' visits."""

    gate: float
    strangers: dict[str, Strangers]
    members: dict[str, Members]
    correlations: dict[str, dict[str, Annotated[float, Field(ge=0, le=1)]]]
    scales: dict[str, Scale]
    least_shape: float
    tail: Tail
    members_scores: Annotated[list[float], Field(min_length=1)]

    @model_validator(mode="after")
    def _knows_each_likeness_whole(self) -> "Calibration":
        rows = [set(row) for row in self.correlations.values()]
        for names in (set(self.members), set(self.correlations), *rows):
            if missing := self.strangers.keys() - names - {"direction"}:
                raise ValueError(f"{', '.join(missing)} is calibrated in part")
        if all(scale.pictures for scale in self.scales.values()):
            raise ValueError("there is no scale for depth alone")
        return self

    def scale_for(self, likenesses: Collection[str]) -> str:
        """The one that uses the most of them."""
        fitting = [name for name, one in self.scales.items() if one.pictures <= set(likenesses)]
        return max(fitting, key=lambda name: len(self.scales[name].pictures))

    def deviations(self, comparison: Comparison) -> dict[str, float]:
        """The `direction` counts only in the `shape`'s place, where it is the greater."""
        each = {k: self.strangers[k].deviations(v) for k, v in comparison.likenesses.items()}
        if "direction" in each:
            each["shape"] = max(each["shape"], each.pop("direction"))
        return each

    def weigh(self, comparison: Comparison) -> Evidence:
        """Each likeness counts for what members earn on it in a visit of this quality. A stranger's
        sum has a spread of 1 whatever the weights are, so a poor visit is no luckier."""
        deviations = self.deviations(comparison)
        expected = {name: self.members[name].expected(comparison.qualities) for name in deviations}
        scale = self.scales[self.scale_for(deviations)]
        weights = {k: share * expected[k] for k, share in scale.shares.items() if k in expected}
        of_picture = {name: one for name, one in weights.items() if name not in OF_SHAPE}
        return Evidence(
            fused=self.fused(deviations, weights),
            expected=self.fused(expected, weights),
            shape=deviations.get("shape", deviations["distance"]),
            picture=self.fused(deviations, of_picture) if of_picture else None,
            scale=scale,
        )

    def fused(self, values: Mapping[str, _Numbers], weights: Mapping[str, _Numbers]) -> _Numbers:
        """The weighted sum, in standard deviations of strangers' sums."""
        pairs = ((a, b) for a in weights for b in weights)
        variance = sum(weights[a] * weights[b] * self.correlations[a][b] for a, b in pairs)
        total = sum(weight * values[name] for name, weight in weights.items())
        return cast(_Numbers, total / variance**0.5)

    def agrees(self, evidence: Evidence) -> bool:
        """Whether the shape and the picture each speak for the claim alone."""
        picture = evidence.picture
        picture_agrees = picture is None or picture >= evidence.scale.least_picture
        return evidence.shape >= self.least_shape and picture_agrees

    def threshold(self, people: int, stranger_chance: float, visits: int = 1) -> float:
        """The floor, or the score that a stranger's visit exceeds with that chance if higher.
        Several `visits` share the chance that one would have, at the floor too."""
        for_one = max(1.0, self.tail.score_at(stranger_chance / max(people, 1)))
        return for_one + self.tail.scale * math.log(visits)

    def capacity_notice(self, people: int, stranger_chance: float) -> str | None:
        """For the installer, if so many people at this chance cost many members their way in."""
        lines = (1.0, self.threshold(people, stranger_chance))
        at_best, share = (float(np.mean(np.array(self.members_scores) >= line)) for line in lines)
        if not people or at_best - share <= _TOO_MANY_LOST:
            return None
        return (
            f"{people:,} faces are too many for a stranger's chance of {stranger_chance:g}: expect "
            f"about {share:.0%} of members' visits to be admitted. Give fewer people this door, "
            "or ask for card and face together and raise stranger_chance"
        )
