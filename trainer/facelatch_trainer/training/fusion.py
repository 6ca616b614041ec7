"""Learn how to normalise each likeness, and what it is worth in a visit of some quality."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from scipy.special import ndtri
from sklearn.linear_model import PoissonRegressor

from facelatch.arrays import Array
from facelatch.matching.calibration import Calibration, Comparison, Members, Strangers
from facelatch_trainer.training.calibrate import with_and_without_cohort

_MAX_CORRELATION = 0.9
_RIDGE = 0.02
_UPPER_SHARES, _MIN_PAIRS = np.array([0.1, 0.001]), 10_000
# Just short of where simulated heads put the shape's line.
_WORST_DIRECTION_SD = 3.0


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
    whole = [one for one in real if len(one.likenesses) == len(names)]
    strangers = {}
    for name in set(names) - {"shape"}:
        values, usual, others = np.array([astuple(one.likenesses[name]) for one in whole]).T
        # The cohort's median has an error of its own.
        spread = (values - usual).std() * np.sqrt(others / (others + 1)).mean()
        drift = np.sqrt(max(values.var() - spread**2, 0))
        gain = (values - usual).mean()
        strangers[name] = Strangers(mean=values.mean(), spread=spread, drift=drift, fit_gain=gain)
    calibration = _handicapped(_with(calibration, **strangers), real)
    rows = list(map(calibration.deviations, whole))
    measured = np.corrcoef([list(row.values()) for row in rows], rowvar=False)
    correlations = {name: dict(row) for name, row in calibration.correlations.items()}
    for name, row in zip(rows[0], measured.clip(0, _MAX_CORRELATION), strict=True):
        correlations[name] |= dict(zip(rows[0], row.tolist(), strict=True)) | {name: 1}
    return calibration.model_copy(update={"correlations": correlations})


def _handicapped(calibration: Calibration, real: Sequence[Comparison]) -> Calibration:
    """The direction may agree in the shape's place, so it is held back until no real stranger's
    does, whether among others or enrolled alone."""
    usual = calibration.strangers["direction"]
    worst = max(usual.deviations(c.likenesses["direction"]) for c in with_and_without_cohort(real))
    held_back = usual.model_copy(update={"handicap": max(worst - _WORST_DIRECTION_SD, 0)})
    return _with(calibration, direction=held_back)


def learn_members(calibration: Calibration, own: Sequence[Comparison]) -> Calibration:
    """From members' comparisons with their own enrolments."""
    members, rows = dict(calibration.members), list(map(calibration.deviations, own))
    qualities = np.array([one.qualities[1:] for one in own])
    for name in dict.fromkeys(name for row in rows for name in row):
        deviations = np.array([row.get(name, np.nan) for row in rows])
        some = np.isfinite(deviations)
        fit = PoissonRegressor(alpha=_RIDGE, max_iter=1000)
        fit.fit(qualities[some], deviations[some].clip(0))
        members[name] = Members(slopes=[fit.intercept_, *fit.coef_])
    return calibration.model_copy(update={"members": members})


def _with(calibration: Calibration, **strangers: Strangers) -> Calibration:
    return calibration.model_copy(update={"strangers": calibration.strangers | strangers})
