"""Set the gate and the thresholds, on people who took no part in the training."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import genpareto

from facelatch.arrays import Array
from facelatch.errors import FacelatchError
from facelatch.features.signature import Signature
from facelatch.matching.calibration import CHANNELS, Calibration, Channel, Scale, Strangers, Tail
from facelatch.matching.compare import compare
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation.probe import record_visits, sign
from facelatch_trainer.evaluation.strangers import Pair
from facelatch_trainer.subjects import Subject
from facelatch_trainer.work import each

# Standard deviations above the worst real stranger.
MARGINS: dict[Channel, float] = {"shape": 3.15, "both": 2.4}
# And more for a model that has met none.
_UNMEASURED = 1.0
# Shape and picture must each beat all but this share of real strangers.
_ALONE = 0.002
_TAIL_SHARE = 0.25
_MIN_FOR_A_TAIL = 200
# Too few scores to tell shapes apart may suggest a tail with no end, or one that ends too soon.
_TAIL_SHAPES = (-0.2, -0.05)
_PAIRS_A_VISIT = 8


def fit_model_side(model: Model, members: Sequence[Subject], strangers: Sequence[Subject]) -> Model:
    """The gate from members' visits, and the tails from strangers' best scores in the gallery."""
    recognizer = Recognizer(model)
    signed = zip(members, each(partial(sign, model), members, "Enrolling new people"), strict=True)
    recognizer.add_many((one.name, data) for one, data in signed if isinstance(data, bytes))
    templates = recognizer.index.templates
    people = list(templates)
    if not people:
        raise FacelatchError("none of the people held back for setting thresholds can be enrolled")

    leads, right, rng = [], [], np.random.default_rng(0)
    best: list[Array] = []
    typical: list[Array] = []
    for probes in each(partial(record_visits, model), [*members, *strangers], "Trying visits"):
        for probe in (probe for probe in probes if probe.looks):
            visitor = probe.looks[-1]
            look = visitor.signature
            if probe.owner in templates:
                shortlist = recognizer.index.shortlist(look.shape, gate=-1)
                leads.append(shortlist.elm_lead)
                right.append(shortlist.people[0] == probe.owner)
            if rivals := recognizer.index.shortlist(look.shape, -1, probe.owner).people:
                rough = _likenesses(recognizer, look, rivals)
                closest = (rivals[row] for row in set(rough.argmax(axis=0)))
                fitted = [
                    _likenesses(
                        recognizer, visitor.fitted_to(templates[one], model.describer), [one]
                    )
                    for one in closest
                ]
                best.append(np.vstack(fitted).max(axis=0))
                others = [one for one in rng.choice(people, _PAIRS_A_VISIT) if one != probe.owner]
                typical.extend(_likenesses(recognizer, look, others))

    changes: dict[str, object] = {}
    if len(leads) >= _MIN_FOR_A_TAIL / 2:
        changes["gate"] = _gate(np.array(leads), np.array(right))
    for column, channel in enumerate(CHANNELS):
        scores = (np.reshape(rows, (-1, 2))[:, column] for rows in (typical, best))
        pairs, bests = (some[np.isfinite(some)] for some in scores)
        scale = model.calibration.scale(channel)
        if len(bests) >= _MIN_FOR_A_TAIL:
            tail = fit_tail(pairs, bests, len(people))
        elif len(pairs) > 1:
            tail = _stretched(scale.modelled, pairs)
        else:
            continue
        floor = _carried_over(scale.floor, scale.modelled, tail) + _UNMEASURED * tail.spread
        changes[channel] = Scale(real=scale.real, floor=floor, modelled=tail)
        if channel == "shape":
            least = model.calibration.least_shape
            changes["least_shape"] = _carried_over(least, scale.modelled, tail)
    return replace(model, calibration=model.calibration.model_copy(update=changes))


def fit_tail(pairs: Array, bests: Array, people: int) -> Tail:
    """From strangers' scores against anyone, and their best against a gallery of `people`."""
    start = float(np.quantile(bests, 1 - _TAIL_SHARE))
    excess = bests[bests > start] - start
    shape = float(np.clip(genpareto.fit(excess, floc=0)[0], *_TAIL_SHAPES))
    return Tail(
        mean=pairs.mean(),
        spread=pairs.std(),
        start=start,
        rate=-np.log(1 - _TAIL_SHARE) / people,
        scale=excess.mean() * (1 - shape),
        shape=shape,
    )


def set_floors(calibration: Calibration, real: Sequence[Pair], may_fall: bool) -> Calibration:
    """A margin above the worst real stranger. Unless they `may_fall`, no line is lowered."""

    def settle(old: float, new: float) -> float:
        return new if may_fall else max(old, new)

    pictured = [pair.likeness for pair in real if pair.likeness.picture is not None]
    shape = np.array([pair.likeness.shape for pair in real])
    picture, both = np.array([(one.picture, one.fused) for one in pictured]).reshape(-1, 2).T
    changes: dict[str, object] = {}
    for channel, scores in zip(CHANNELS, (shape, both), strict=True):
        if len(scores):
            old = calibration.scale(channel)
            changes[channel] = Scale(
                real=Strangers(mean=scores.mean(), spread=scores.std()),
                floor=settle(old.floor, scores.max() + MARGINS[channel] * scores.std()),
                modelled=old.modelled,
            )
    for key, scores in (("least_shape", shape), ("least_picture", picture)):
        if len(scores):
            changes[key] = settle(getattr(calibration, key), float(np.quantile(scores, 1 - _ALONE)))
    return calibration.model_copy(update=changes)


def _stretched(tail: Tail, pairs: Array) -> Tail:
    """The same form around other scores, which are too few to show a tail of their own."""
    mean, spread = float(pairs.mean()), float(pairs.std())
    stretch = spread / tail.spread
    start = mean + (tail.start - tail.mean) * stretch
    changes = {"mean": mean, "spread": spread, "start": start, "scale": tail.scale * stretch}
    return tail.model_copy(update=changes)


def _carried_over(line: float, old: Tail, new: Tail) -> float:
    """Until real people are measured, a line keeps its distance from modelled strangers."""
    return max(line, new.mean + (line - old.mean) * new.spread / old.spread)


def _likenesses(recognizer: Recognizer, look: Signature, people: Sequence[str]) -> Array:
    """(people, channels), with -inf where there is no picture to compare."""
    whitening = recognizer.acceptor.site.whitening
    pairs = [compare(look, recognizer.index.templates[one], whitening) for one in people]
    rows = [(pair.shape, -np.inf if pair.picture is None else pair.fused) for pair in pairs]
    return np.reshape(rows, (-1, 2))


def _gate(leads: Array, right: Array) -> float:
    """Above every lead at which the ELM was wrong, as long as that leaves it most members."""
    return float(np.clip(leads[~right].max(initial=0), *np.quantile(leads, [0.03, 0.12])))
