"""Rates and curves from saved trials."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import beta

from facelatch.arrays import Array
from facelatch_trainer.evaluation.scores import Trial


@dataclass(frozen=True)
class Rate:
    """One person's trials succeed and fail together, so the 95% bounds count each person once."""

    hits: int
    trials: int
    people: int
    low: float
    high: float

    def __str__(self) -> str:
        if not self.trials:
            return "no trials"
        return f"{self.hits:,} of {self.trials:,} ({self.hits / self.trials:.1%})"


def rate(trials: Sequence[Trial], hit: Callable[[Trial], bool]) -> Rate:
    """With Clopper and Pearson's bounds on the mean of each person's own rate."""
    by_owner = defaultdict(list)
    for trial in trials:
        by_owner[trial.owner].append(hit(trial))
    people, worth = len(by_owner), sum(float(np.mean(hits)) for hits in by_owner.values())
    low = beta.ppf(0.025, worth, people - worth + 1) if worth > 0 else 0
    high = beta.ppf(0.975, worth + 1, people - worth) if worth < people else 1
    return Rate(sum(map(sum, by_owner.values())), len(trials), people, float(low), float(high))


def member_scores(members: Sequence[Trial]) -> Array:
    """-inf where no threshold would have admitted them."""
    return np.array([t.score if t.nearest == t.owner else -np.inf for t in members], float)


def stranger_scores(strangers: Sequence[Trial]) -> Array:
    return np.array([-np.inf if t.score is None else t.score for t in strangers], float)


def threshold_at(strangers: Array, accepted: float) -> float:
    """The lowest score that at most a share `accepted` of the strangers' scores exceed."""
    return float(np.sort(strangers)[::-1][int(accepted * len(strangers))])


def admitted_at(members: Sequence[Trial], strangers: Sequence[Trial], accepted: float) -> Rate:
    """By the score alone, at a threshold chosen afterwards."""
    line = threshold_at(stranger_scores(strangers), accepted) if strangers else np.inf
    return rate(members, lambda trial: member_scores([trial])[0] > line)


def trade_off(members: Array, strangers: Array) -> tuple[Array, Array]:
    """The shares of strangers accepted and of members missed, as the threshold falls."""
    lines = np.sort(strangers[np.isfinite(strangers)])[::-1]
    accepted = np.arange(1, len(lines) + 1) / len(strangers)
    return accepted, np.searchsorted(np.sort(members), lines) / len(members)


def cumulative_match(members: Sequence[Trial], deepest: int) -> Array:
    ranks = np.array([trial.rank or np.inf for trial in members])
    return np.array([(ranks <= rank).mean() for rank in range(1, deepest + 1)])
