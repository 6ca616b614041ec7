"""What a site's own enrolments teach: how one person varies there, and how alike two people are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from facelatch.channels.channel import Channel
from facelatch.matching.calibration import Basis, Calibration, Scale, Strangers, basis_of
from facelatch.matching.probe import Probe
from facelatch.matching.template import Template

# Fewer people than the first say nothing. Fewer than the second show a mean, but no spread.
_MIN_FOR_A_MEAN, MIN_PEOPLE = 3, 8
MAX_MEMBERS, _LIKENESS_SAMPLE = 128, 16
_QUARTILES_APART = 1.349  # standard deviations


@dataclass(frozen=True, eq=False)
class Cohort:
    """Held in memory only, and learned again whenever one of its members changes or goes."""

    channels: tuple[Channel, ...]
    strangers: Mapping[Basis, Strangers] = field(default_factory=dict)

    @classmethod
    def learn(
        cls, members: tuple[Template, ...], channels: tuple[Channel, ...], calibration: Calibration
    ) -> "Cohort":
        if len(members) >= MIN_PEOPLE:
            channels = adapted(channels, members)
        scores = _cross_scores(members[:_LIKENESS_SAMPLE], channels, calibration)
        strangers = {
            basis: _summarise(some, calibration.scales[basis])
            for basis, some in scores.items()
            if len(some) >= _pairs_among(_MIN_FOR_A_MEAN)
        }
        return cls(channels, strangers)


def adapted(channels: Sequence[Channel], members: Sequence[Template]) -> tuple[Channel, ...]:
    return tuple(c.adapted([template.views[c.name] for template in members]) for c in channels)


def _cross_scores(
    members: Sequence[Template], channels: Sequence[Channel], calibration: Calibration
) -> dict[Basis, list[float]]:
    """Each person against each of the others: by one channel, by two, and so on. One view plays
    the probe, since it is about as noisy as a visit."""
    probes = [Probe.recalled(Template(one.whole, one.views[:1]), channels) for one in members]
    scores = defaultdict(list)
    for one, other in permutations(range(len(members)), 2):
        evidence = list(probes[one].compare(members[other], channels).items())
        for some in (dict(evidence[: n + 1]) for n in range(len(evidence))):
            scores[basis_of(some)].append(calibration.fused(some))
    return scores


def _summarise(scores: list[float], scale: Scale) -> Strangers:
    """By quartiles, so that one pair of twins does not shut everyone else out. So few people
    measure a spread poorly, and an error in it counts many times over in the threshold: so it is
    taken as no wider than the modelled one, and whatever is left raises the mean."""
    low, middle, high = np.percentile(scores, [25, 50, 75])
    spread = scale.real.spread
    if len(scores) >= _pairs_among(MIN_PEOPLE):
        spread = np.clip((high - low) / _QUARTILES_APART, 1e-6, scale.modelled.spread)
        middle = max(middle, high - spread * _QUARTILES_APART / 2)
    standard_error = spread / len(scores) ** 0.25  # the pairs are of about √pairs people
    return Strangers(mean=middle - standard_error, spread=spread)


def _pairs_among(people: int) -> int:
    return people * (people - 1)
