"""How a person usually looks, and what a day changes."""

from dataclasses import dataclass, replace

from numpy.random import Generator

from facelatch_trainer.simulator import coverings
from facelatch_trainer.simulator.glasses import STYLES, UNSEEN_STYLES, Glasses, Style, draw_glasses


@dataclass(frozen=True, eq=False)
class Appearance:
    """`light` is one of `lighting.LIGHTS`. `seed` fixes the cut of a beard, and `day` how hair,
    hat and glasses sit, and where and how strong the lights are."""

    hair: str = "short"
    beard: str | None = None
    hat: str | None = None
    glasses: Glasses | None = None
    masked: bool = False
    light: str = "lamp"
    seed: int = 0
    day: int = 0


@dataclass(frozen=True)
class Population:
    """The shares of people who usually wear glasses or a beard, and the shares of visits on which
    each thing is otherwise than at enrolment."""

    glasses: float = 0
    beards: float = 0
    other_glasses: float = 0
    other_beard: float = 0
    other_hair: float = 0
    hats: float = 0
    daylight: float = 0
    daylights: tuple[str, ...] = ("ceiling", "ceiling", "window", "window", "backlit")
    glasses_styles: tuple[Style, ...] = tuple(STYLES.values())
    hair_styles: tuple[str, ...] = coverings.HAIR
    beard_styles: tuple[str, ...] = coverings.BEARDS
    hat_styles: tuple[str, ...] = coverings.HATS

    def usual(self, rng: Generator) -> Appearance:
        return Appearance(
            hair=str(rng.choice(self.hair_styles)),
            beard=str(rng.choice(self.beard_styles)) if rng.random() < self.beards else None,
            glasses=self._glasses(rng) if rng.random() < self.glasses else None,
            seed=int(rng.integers(2**32)),
            day=int(rng.integers(2**32)),
        )

    def on_a_day(self, usual: Appearance, rng: Generator) -> Appearance:
        day = replace(usual, day=int(rng.integers(2**32)))
        if rng.random() < self.other_glasses:
            day = replace(day, glasses=None if day.glasses else self._glasses(rng))
        if rng.random() < self.other_beard:
            day = replace(day, beard=None if day.beard else str(rng.choice(self.beard_styles)))
        if rng.random() < self.other_hair:
            day = replace(day, hair=str(rng.choice(self.hair_styles)))
        if rng.random() < self.hats:
            day = replace(day, hat=str(rng.choice(self.hat_styles)))
        if rng.random() < self.daylight:
            day = replace(day, light=str(rng.choice(self.daylights)))
        return day

    def _glasses(self, rng: Generator) -> Glasses:
        return draw_glasses(self.glasses_styles[rng.integers(len(self.glasses_styles))], rng)


# Bare faces, as in the papers' databases. A quarter have a fringe, and hair changes every time.
STUDIO = Population(other_hair=1, hair_styles=("short", "short", "short", "fringe"))
EVERYDAY = Population(
    glasses=0.3, beards=0.2, other_glasses=0.1, other_beard=0.1, other_hair=0.25, hats=0.1,
    daylight=0.3,
)  # fmt: skip
# For training, where a change teaches more than its absence.
CHANGEABLE = replace(
    EVERYDAY, other_glasses=0.25, other_beard=0.2, other_hair=0.4, hats=0.2, daylight=0.5
)
# Training never sees these styles, and every visit has several.
UNSEEN = replace(
    EVERYDAY, other_glasses=0.4, other_beard=0.4, other_hair=0.5, hats=0.4,
    glasses_styles=tuple(UNSEEN_STYLES.values()), hair_styles=("short", *coverings.UNSEEN_HAIR),
    beard_styles=coverings.UNSEEN_BEARDS, hat_styles=coverings.UNSEEN_HATS,
)  # fmt: skip
POPULATIONS = {"studio": STUDIO, "everyday": EVERYDAY, "unseen": UNSEEN}
