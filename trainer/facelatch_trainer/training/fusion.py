"""Learn how to normalise each likeness, and what it is worth in a visit of some quality."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri
from sklearn.linear_model import PoissonRegressor

from facelatch.arrays import Array
from facelatch.matching.calibration import Calibration, Comparison, Members, Strangers

_MAX_CORRELATION = 0.9
_RIDGE = 0.02
_UPPER_SHARES, _MIN_PAIRS = np.array([0.1, 0.001]), 10_000


def measure_shapes(calibration: Calibration, likenesses: Sequence[Array]) -> Calibration:
    """Most heads are very unlike a probe, and how unlike is of no use. So the shape is measured
    against the normal law that fits the likest of them, and a cohort's median has no say."""
    scores = np.concatenate(likenesses)
    low, high = np.quantile(scores, 1 - _UPPER_SHARES)
    near, far = -ndtri(_UPPER_SHARES)
    spread = (high - low) / (far - near)
    if len(scores) < _MIN_PAIRS:
        spread = max(spread, calibration.strangers["shape"].spread)
    return _with(calibration, shape=Strangers(mean=low - near * spread, spread=spread, drift=0))


def widen_the_network(calibration: Calibration, photographs: Array) -> Calibration:
    """If the likest strangers in photographs, of whom more can be had, call for a wider spread."""
    old, share = calibration.strangers["network"], _UPPER_SHARES[1]
    needed = (np.quantile(photographs, 1 - share) - photographs.mean()) / -ndtri(share)
    stretch = max(float(needed / np.hypot(old.spread, old.drift)), 1)
    wider = {"spread": old.spread * stretch, "drift": old.drift * stretch}
    return _with(calibration, network=old.model_copy(update=wider))


def measure_strangers(calibration: Calibration, real: Sequence[Comparison]) -> Calibration:
    """Each other likeness among these strangers, and how far all of them agree."""
    names = list(dict.fromkeys(name for one in real for name in one.likenesses))
    whole = [one.likenesses for one in real if len(one.likenesses) == len(names)]
    strangers = dict(calibration.strangers)
    for name in set(names) - {"shape"}:
        values, usual, others = np.array([list(vars(one[name]).values()) for one in whole]).T
        # The cohort's median has an error of its own.
        spread = (values - usual).std() * np.sqrt(others / (others + 1)).mean()
        drift = np.sqrt(max(values.var() - spread**2, 0))
        gain = (values - usual).mean()
        strangers[name] = Strangers(mean=values.mean(), spread=spread, drift=drift, fit_gain=gain)
    deviations = [[strangers[name].deviations(one[name]) for one in whole] for name in names]
    correlations = {name: dict(row) for name, row in calibration.correlations.items()}
    for name, row in zip(names, np.corrcoef(deviations).clip(0, _MAX_CORRELATION), strict=True):
        correlations[name] |= dict(zip(names, row.tolist(), strict=True)) | {name: 1}
    return calibration.model_copy(update={"strangers": strangers, "correlations": correlations})


def learn_members(calibration: Calibration, own: Sequence[Comparison]) -> Calibration:
    """From members' comparisons with their own enrolments."""
    members = dict(calibration.members)
    for name in dict.fromkeys(name for one in own for name in one.likenesses):
        some = [one for one in own if name in one.likenesses]
        deviations = np.array(
            [calibration.strangers[name].deviations(c.likenesses[name]) for c in some]
        )
        qualities = np.array([one.qualities[1:] for one in some])
        fit = PoissonRegressor(alpha=_RIDGE, max_iter=1000).fit(qualities, deviations.clip(0))
        members[name] = Members(slopes=[fit.intercept_, *fit.coef_])
    return calibration.model_copy(update={"members": members})


def _with(calibration: Calibration, **strangers: Strangers) -> Calibration:
    return calibration.model_copy(update={"strangers": calibration.strangers | strangers})
