"""Where the line between member and stranger lies, and how it moves as a gallery grows."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Channel = Literal["shape", "both"]
CHANNELS: tuple[Channel, ...] = ("shape", "both")
Positive = Annotated[float, Field(gt=0)]

DEFAULT_STRANGER_CHANCE = 1e-3
# A visit is looked at when this many frames are fused. Each look is a stranger's chance.
LOOKS_AT = (6, 15, 30)
# The margins were measured against galleries of up to this many people.
_MEASURED_PEOPLE = 10


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Strangers(_Frozen):
    """How one stranger scores against one enrolled person."""

    mean: float
    spread: Positive


class Tail(Strangers):
    """A share `rate` of pairs score above `start`, by a generalised Pareto law. Its shape is
    negative, so it is bounded, as the likeness of two faces is. `mean` and `spread` are taken
    before the visitor is fitted to the person, as a site takes its own."""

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

    def score(self, likeness: float) -> float:
        """As users see it: 0 for a typical stranger, 1 at the floor."""
        return (likeness - self.real.mean) / (self.floor - self.real.mean)

    def threshold(self, people: int, stranger_chance: float, site: Strangers | None) -> float:
        """A score of 1 or more. Nothing, the site's own people included, can lower it."""
        tail = self.modelled
        needed = tail.score_at(stranger_chance / max(people, 1) / len(LOOKS_AT))
        measured = tail.score_at(DEFAULT_STRANGER_CHANCE / _MEASURED_PEOPLE / len(LOOKS_AT))
        lines = [
            self.floor,
            needed,
            self.floor + (needed - measured) * self.real.spread / tail.spread,
        ]
        if site:
            lines.append(site.mean + (needed - tail.mean) * site.spread / tail.spread)
        return self.score(max(lines))


class Calibration(_Frozen):
    """`shape` judges depth-only enrolments, and `both` those with a picture, for which shape and
    picture must each also reach their `least`. `gate` is the lead that lets the ELM skip SRC."""

    gate: float
    shape: Scale
    both: Scale
    least_shape: float
    least_picture: float

    def scale(self, channel: Channel) -> Scale:
        return self.shape if channel == "shape" else self.both
