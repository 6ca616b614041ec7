"""Set the thresholds' floors on real people, who took no part in the training."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from facelatch.channels.channel import Evidence
from facelatch.matching.calibration import Basis, Calibration, Strangers, basis_of
from facelatch_trainer.evaluation.strangers import Pair

# Standard deviations above the worst real stranger: for a match, and for each side of one alone.
MARGINS: dict[Basis, float] = {"shape": 3.1, "both": 2.4, "network": 2.4}
_SHAPE_ALONE_MARGIN, _PICTURE_ALONE_MARGIN = 0.75, 0.0
_MAX_CORRELATION = 0.9


def by_basis(evidence: Mapping[str, Evidence]) -> dict[Basis, dict[str, Evidence]]:
    """As a door would have it with fewer channels, and with all."""
    parts = (dict(list(evidence.items())[: n + 1]) for n in range(len(evidence)))
    return {basis_of(part): part for part in parts}


def measure_strangers(calibration: Calibration, real: Sequence[Pair]) -> Calibration:
    """Each channel's mean and spread among these strangers, and how far the channels agree."""
    names = list(max(real, key=lambda pair: len(pair.evidence)).evidence)
    whole = (pair.evidence for pair in real if len(pair.evidence) == len(names))
    likenesses = np.array([[evidence[name].likeness for name in names] for evidence in whole]).T
    measured = {
        name: Strangers(mean=scores.mean(), spread=scores.std())
        for name, scores in zip(names, likenesses, strict=True)
    }
    agreements = [np.corrcoef(pair)[0, 1] for pair in combinations(likenesses, 2)]
    correlation = np.mean(agreements or calibration.correlation).clip(0, _MAX_CORRELATION)
    changes = {"strangers": calibration.strangers | measured, "correlation": float(correlation)}
    return calibration.model_copy(update=changes)


def set_floors(calibration: Calibration, real: Sequence[Pair], may_fall: bool) -> Calibration:
    """A margin above the worst real stranger. Unless they `may_fall`, no line is lowered."""

    def line(old: float, scores: Sequence[float | None], margin: float) -> float:
        values = np.array(scores, float)
        new = float(values.max() + margin * values.std())
        return new if may_fall else max(old, new)

    scales, least_picture = dict(calibration.scales), dict(calibration.least_picture)
    split = [by_basis(pair.evidence) for pair in real]
    for basis, old in calibration.scales.items():
        if some := [parts[basis] for parts in split if basis in parts]:
            scores = [calibration.fused(evidence) for evidence in some]
            strangers = Strangers(mean=np.mean(scores), spread=np.std(scores))
            floor = line(old.floor, scores, MARGINS[basis])
            scales[basis] = old.model_copy(update={"real": strangers, "floor": floor})
            if basis in least_picture:
                pictures = [calibration.alone(evidence)[1] for evidence in some]
                least_picture[basis] = line(least_picture[basis], pictures, _PICTURE_ALONE_MARGIN)
    shapes = [calibration.alone(pair.evidence)[0] for pair in real]
    least_shape = line(calibration.least_shape, shapes, _SHAPE_ALONE_MARGIN)
    changes = {"scales": scales, "least_shape": least_shape, "least_picture": least_picture}
    return calibration.model_copy(update=changes)
