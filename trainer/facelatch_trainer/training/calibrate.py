"""Where the lines lie: the floors by real strangers, and the rest by people held back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from facelatch.arrays import Array
from facelatch.matching.calibration import (
    LOOKS_AT,
    OF_SHAPE,
    Calibration,
    Comparison,
    Evidence,
    Likeness,
    Scale,
    Tail,
)
from facelatch_trainer.training.trials import Trials

# Standard deviations above the worst real stranger.
MARGIN, DEPTH_ONLY_MARGIN = 2.05, 3.0
# A few real people may happen to be unalike, so no floor is lower than this.
_LOWEST_FLOOR = 6.0
# Added to the floors of a model that has met too few real people.
UNMEASURED = 1.0
# The share of other heads whose shape may agree with a member's. Among new people it is about 1.5
# times this, since only each visit's likest rivals are fitted here.
_SHAPES_AGREEING = 1 / 600
_TAIL_SHARE = 0.15
_GATE_QUANTILES = (0.03, 0.3)
_QUANTILES = np.linspace(0.01, 0.99, 50)


def as_doors_have_it(comparison: Comparison, calibration: Calibration) -> list[Comparison]:
    """On each scale that it has the likenesses for."""
    pictures = (scale.pictures for scale in calibration.scales.values())
    names = comparison.likenesses.keys()
    return [comparison.only({*OF_SHAPE, *some}) for some in pictures if some <= names]


def floor_above(strangers: Array, scale: Scale) -> float:
    """For real strangers with these fused scores."""
    margin = MARGIN if scale.pictures else DEPTH_ONLY_MARGIN
    return max(float(strangers.max() + margin * strangers.std()), _LOWEST_FLOOR)


def raised(calibration: Calibration, by: float) -> Calibration:
    scales = {
        name: scale.model_copy(update={"floor": scale.floor + by})
        for name, scale in calibration.scales.items()
    }
    return calibration.model_copy(update={"scales": scales})


def set_floors(calibration: Calibration, real: Sequence[Comparison], may_fall: bool) -> Calibration:
    """A margin above the worst real stranger, whether among others or enrolled alone. Unless they
    `may_fall`, no line is lowered."""

    def line(new: float, old: float) -> float:
        return new if may_fall else max(new, old)

    by_scale: dict[str, list[Evidence]] = defaultdict(list)
    for whole in with_and_without_cohort(real):
        for one in as_doors_have_it(whole, calibration):
            by_scale[calibration.scale_for(one.likenesses)].append(calibration.weigh(one))

    def measured(scale: Scale, weighed: list[Evidence]) -> Scale:
        if not weighed:
            return scale
        floor = line(floor_above(np.array([one.fused for one in weighed]), scale), scale.floor)
        least = line(max(one.picture or 0 for one in weighed), scale.least_picture)
        return Scale(shares=scale.shares, floor=floor, least_picture=least)

    scales = {name: measured(scale, by_scale[name]) for name, scale in calibration.scales.items()}
    shapes = [one.shape for some in by_scale.values() for one in some]
    least_shape = line(max(shapes), calibration.least_shape)
    return calibration.model_copy(update={"scales": scales, "least_shape": least_shape})


def set_by_trials(calibration: Calibration, trials: Trials) -> Calibration:
    """The tail, the ELM's gate and what members score. The shape's own line can only rise."""
    rivals = [
        [
            calibration.weigh(one)
            for look in visit
            for c in look.rivals
            for one in as_doors_have_it(c, calibration)
        ]
        for visit in trials.visits
    ]
    bests = np.array([max(one.score for one in some) for some in rivals])
    shapes = [max(one.shape for one in some) for some in rivals]
    line = np.quantile(shapes, np.exp(-trials.people * _SHAPES_AGREEING))
    calibration = calibration.model_copy(
        update={"least_shape": max(calibration.least_shape, float(line))}
    )
    looks = [look for visit in trials.visits for look in visit]
    own = [
        max(_admissible(calibration.weigh(look.own), calibration) for look in visit)
        for visit in trials.visits
    ]
    changes = {
        # These visits are shorter than a door's, where each further look is a further chance.
        "tail": fit_tail(bests, trials.people * len(looks) / len(trials.visits) / len(LOOKS_AT)),
        "gate": _gate(
            *map(np.array, zip(*((x.elm_lead, x.elm_is_right) for x in looks), strict=True))
        ),
        "members_scores": np.quantile(own, _QUANTILES).round(3).tolist(),
    }
    return calibration.model_copy(update=changes)


def cover_real_strangers(calibration: Calibration, real: Sequence[Comparison]) -> Calibration:
    """They are too few to give the tail its slope, but it must allow for as many as score high."""
    tail = calibration.tail
    comparisons = (one for whole in real for one in as_doors_have_it(whole, calibration))
    scores = [calibration.weigh(one).score for one in comparisons]
    start = max(tail.start, float(np.quantile(scores, 1 - tail.rate / len(LOOKS_AT))))
    return calibration.model_copy(update={"tail": tail.model_copy(update={"start": start})})


def fit_tail(bests: Array, people: float) -> Tail:
    """From strangers' best scores against a gallery of `people`."""
    start = float(np.quantile(bests, 1 - _TAIL_SHARE))
    scale = float((bests[bests > start] - start).mean())
    return Tail(start=start, rate=-np.log(1 - _TAIL_SHARE) / people, scale=scale)


def with_and_without_cohort(comparisons: Sequence[Comparison]) -> Iterator[Comparison]:
    for one in comparisons:
        yield one
        yield replace(one, likenesses={k: Likeness(v.value) for k, v in one.likenesses.items()})


def _admissible(evidence: Evidence, calibration: Calibration) -> float:
    return evidence.score * calibration.agrees(evidence)


def _gate(leads: Array, right: Array) -> float:
    """Above most leads at which the ELM was wrong, which cost only time."""
    wrong = np.quantile(leads[~right], 0.8) if not right.all() else 0
    return float(np.clip(wrong, *np.quantile(leads, _GATE_QUANTILES)))
