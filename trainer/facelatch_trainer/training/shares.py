"""Each likeness's share in the score, for each set of channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from facelatch.arrays import Array
from facelatch.matching.calibration import Calibration, Comparison, Scale
from facelatch_trainer.training.calibrate import floor_above

# On depth alone few get in until they come closer, which these visitors never do. The distance
# earns more there than they show, so its share is pulled up harder.
_PULL_TO_EQUAL, _PULL_ON_DEPTH_ALONE = 0.001, 0.06


@dataclass(frozen=True, eq=False)
class _Group:
    """For each likeness: the deviations that were reached, and those expected of members."""

    deviations: dict[str, Array]
    expected: dict[str, Array]

    @classmethod
    def of(cls, some: Sequence[Comparison], names: list[str], calibration: Calibration) -> "_Group":
        rows = [(calibration.deviations(one), one.qualities) for one in some]
        rows = [(reached, quality) for reached, quality in rows if reached.keys() >= set(names)]
        members = calibration.members
        return cls(
            {k: np.array([reached[k] for reached, _ in rows]) for k in names},
            {k: np.array([members[k].expected(quality) for _, quality in rows]) for k in names},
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
    pull = _PULL_TO_EQUAL if scale.pictures else _PULL_ON_DEPTH_ALONE
    return float(refused + pull * logs @ logs)
