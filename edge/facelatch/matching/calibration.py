"""Where the line between member and stranger lies, and how it moves as a gallery grows."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from facelatch.channels.channel import Evidence

# What a score rests on: the shape alone, both quick channels, or those and the network.
Basis = Literal["shape", "both", "network"]
BASES: tuple[Basis, ...] = ("shape", "both", "network")
Positive = Annotated[float, Field(gt=0)]

DEFAULT_STRANGER_CHANCE = 1e-3
# A visit is looked at when this many frames are fused. Each look is a stranger's chance.
LOOKS_AT = (6, 15, 30)
# The margins were measured against galleries of up to this many people.
_MEASURED_PEOPLE = 10
_LEAST_WORTH = 1e-3


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Strangers(_Frozen):
    """How one stranger scores against one enrolled person."""

    mean: float
    spread: Positive


class Tail(Strangers):
    """A share `rate` of pairs score above `start`, by a generalised Pareto law. Its shape is
    negative, so it is bounded, as the likeness of two faces is. `mean` and `spread` are taken
    before the probe is fitted to the person, as a cohort takes its own."""

    start: float
    rate: Positive
    scale: Positive
    shape: Annotated[float, Field(lt=0)]

    def score_at(self, chance: float) -> float:
        """The score that one pair in 1 / `chance` exceeds."""
        return self.start + self.scale / self.shape * float((self.rate / chance) ** self.shape - 1)


class Scale(_Frozen):
    """`floor` lies a margin above the worst of the `real` strangers. Real people are too few to
    show a tail, so its form is taken from the `modelled` ones."""

    real: Strangers
    floor: float
    modelled: Tail

    def score(self, fused: float) -> float:
        """As users see it: 0 for a typical stranger, 1 at the floor."""
        return (fused - self.real.mean) / (self.floor - self.real.mean)

    def threshold(self, people: int, stranger_chance: float, cohort: Strangers | None) -> float:
        """A score of 1 or more. Nothing, the site's own people included, can lower it."""
        tail = self.modelled
        needed = tail.score_at(stranger_chance / max(people, 1) / len(LOOKS_AT))
        measured = tail.score_at(DEFAULT_STRANGER_CHANCE / _MEASURED_PEOPLE / len(LOOKS_AT))
        lines = [
            self.floor,
            needed,
            self.floor + (needed - measured) * self.real.spread / tail.spread,
        ]
        if cohort:
            lines.append(self.floor + cohort.mean - self.real.mean)
            lines.append(cohort.mean + (needed - tail.mean) * cohort.spread / tail.spread)
        return self.score(max(lines))


class Calibration(_Frozen):
    """`strangers` holds each channel's likeness between real strangers, and `correlation` how far
    two channels then agree. All else is in standard deviations of strangers' scores. In a match
    with a picture, the shape and the picture must each also reach their `least` alone. `gate` is
    the lead that lets the ELM skip SRC."""

    gate: float
    strangers: dict[str, Strangers]
    correlation: Annotated[float, Field(ge=0, lt=1)]
    scales: dict[Basis, Scale]
    least_shape: float
    least_picture: dict[Basis, float]

    def fused(self, evidence: Mapping[str, Evidence]) -> float:
        """Each channel counts for its worth, and a stranger's sum has a spread of 1 whatever the
        worths are. So a visit that shows less can earn less, but is no likelier to be lucky."""
        total = worths = squares = 0.0
        for name, one in evidence.items():
            strangers, worth = self.strangers[name], one.worth + _LEAST_WORTH
            total += worth * (one.likeness - strangers.mean) / strangers.spread
            worths, squares = worths + worth, squares + worth**2
        return total / math.sqrt(squares + self.correlation * (worths**2 - squares))

    def alone(self, evidence: Mapping[str, Evidence]) -> tuple[float, float | None]:
        """What the shape says, and what the picture does if there is one."""
        pictures = {name: one for name, one in evidence.items() if name != "shape"}
        return self.fused({"shape": evidence["shape"]}), self.fused(pictures) if pictures else None


def basis_of(evidence: Mapping[str, Evidence]) -> Basis:
    return "network" if "network" in evidence else "both" if len(evidence) > 1 else "shape"
