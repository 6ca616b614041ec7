"""Each likeness's share in the score, for each set of channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from facelatch.arrays import Array
from facelatch.matching.calibration import Calibration, Comparison, Scale
from facelatch_trainer.training.calibrate import floor_above

_PULL_TO_EQUAL = 0.001


@dataclass(frozen=True, eq=False)
class _Group:
    """For each likeness: the deviations that were reached, and those expected of members."""

    deviations: dict[str, Array]
    expected: dict[str, Array]

    @classmethod
    def of(cls, some: Sequence[Comparison], names: list[str], calibration: Calibration) -> "_Group":
        rows = [(calibration.deviations(one), one.qualities) for one in some]
        whole, members = [row for row in rows if row[0].keys() >= set(names)], calibration.members
        return cls(
            {k: np.array([deviations[k] for deviations, _ in whole]) for k in names},
            {
                k: np.array([members[k].expected(qualities) for _, qualities in whole])
                for k in names
            },
        )

    def __len__(self) -> int:
        return len(self.deviations["shape"])

    def fused(self, shares: Array, calibration: Calibration) -> Array:
        pairs = zip(self.expected.items(), shares, strict=True)
        return calibration.fused(self.deviations, {k: one * share for (k, one), share in pairs})


def learn_shares(
    calibration: Calibration,
    strangers: Sequence[Comparison],
    rivals: Sequence[Comparison],
    members: Sequence[Sequence[Comparison]],
) -> Calibration:
    """Those that lift the most members a margin above the real `strangers`, and above the
    simulated `rivals`, who stand for a large gallery. Each group of `members` has the same say, so
    that simulated people do not outvote real ones. The floors must be set anew."""
    scales = dict(calibration.scales)
    for name, scale in calibration.scales.items():
        names = list(scale.shares)
        groups = [_Group.of(some, names, calibration) for some in (strangers, rivals, *members)]
        if all(groups[:2]) and any(groups[2:]):
            given = (calibration, list(filter(None, groups)), scale)
            best = minimize(_refused, np.zeros(len(names)), given, "Powell").x
            shares = dict(zip(names, np.exp(best).round(3).tolist(), strict=True))
            scales[name] = scale.model_copy(update={"shares": shares})
    return calibration.model_copy(update={"scales": scales})


def _refused(logs: Array, calibration: Calibration, groups: list[_Group], scale: Scale) -> float:
    """A smooth count, for the shares that have these logarithms. Those who fall far short count
    for a little more, or a group that mostly does would have no say."""
    strangers, rivals, *own = (group.fused(np.exp(logs), calibration) for group in groups)
    line = max(floor_above(strangers, scale), rivals.max())
    refused = sum(np.sqrt(np.logaddexp(0, line - scores)).mean() for scores in own)
    return float(refused + _PULL_TO_EQUAL * logs @ logs)
