"""Set the ELM's gate, and the tails of strangers' scores, on people who were not trained on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.stats import genpareto

from facelatch.arrays import Array
from facelatch.channels.channel import Evidence
from facelatch.channels.network import FULL_WORTH, NetworkChannel
from facelatch.errors import FacelatchError
from facelatch.matching.calibration import Basis, Calibration, Scale, Tail
from facelatch.matching.probe import Probe
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation.recording import enrol, record_visits
from facelatch_trainer.subjects import Subject
from facelatch_trainer.training.calibrate import by_basis
from facelatch_trainer.work import each

# Standard deviations that are added to the floors of a model that has met no real people.
_UNMEASURED = 1.0
_TAIL_SHARE = 0.25
_MIN_FOR_A_TAIL = 200
# Too few scores to tell shapes apart may suggest a tail with no end, or one that ends too soon.
_TAIL_SHAPES = (-0.2, -0.05)
_PAIRS_A_VISIT = 8
_GATE_QUANTILES = (0.03, 0.12)

Compared = Mapping[str, Evidence]


@dataclass
class _Trials:
    """For each member's visit, the ELM's lead and whether it was right. For each stranger's, the
    `rivals` that a door would consider, and some `typical` people drawn by lot."""

    people: int
    leads: list[float] = field(default_factory=list)
    right: list[bool] = field(default_factory=list)
    rivals: list[list[Compared]] = field(default_factory=list)
    typical: list[Compared] = field(default_factory=list)


def fit_tails(
    model: Model,
    members: Sequence[Subject],
    strangers: Sequence[Subject],
    photographs: Array | None,
) -> Calibration:
    """Floors move with the tails, and gain a margin until real people are measured. The network
    is not run on these people: its say is drawn from its likenesses between real `photographs`."""
    old, rng = model.calibration, np.random.default_rng(0)
    trials = _try(replace(model, network=None), members, strangers, rng)
    if NetworkChannel.name in old.scales:
        _add_network(
            trials, old, rng.standard_normal(100_000) if photographs is None else photographs, rng
        )
    typical, bests = _scores(old, trials.typical), defaultdict(list)
    for rivals in trials.rivals:
        for basis, scores in _scores(old, rivals).items():
            bests[basis].append(max(scores))

    scales = dict(old.scales)
    for basis, pairs in typical.items():
        scale = old.scales[basis]
        if len(bests[basis]) >= _MIN_FOR_A_TAIL:
            tail = fit_tail(np.array(pairs), np.array(bests[basis]), trials.people)
        elif len(pairs) > 1:
            tail = _stretched(scale.modelled, np.array(pairs))
        else:
            continue
        floor = _carried_over(scale.floor, scale.modelled, tail) + _UNMEASURED * tail.spread
        scales[basis] = Scale(real=scale.real, floor=floor, modelled=tail)
    shapes = old.scales["shape"].modelled, scales["shape"].modelled
    changes: dict[str, object] = {
        "scales": scales,
        "least_shape": _carried_over(old.least_shape, *shapes),
    }
    if len(trials.leads) >= _MIN_FOR_A_TAIL / 2:
        changes["gate"] = _gate(np.array(trials.leads), np.array(trials.right))
    return old.model_copy(update=changes)


def _try(
    model: Model, members: Sequence[Subject], strangers: Sequence[Subject], rng: Generator
) -> _Trials:
    recognizer = Recognizer(model)
    made = zip(members, each(partial(enrol, model), members, "Enrolling new people"), strict=True)
    recognizer.add_many((one.name, data) for one, data in made if isinstance(data, bytes))
    people = list(recognizer.templates)
    if not people:
        raise FacelatchError("none of the people held back for setting thresholds can be enrolled")
    trials = _Trials(len(people))
    for visits in each(partial(record_visits, model), [*members, *strangers], "Trying visits"):
        for visit in (visit for visit in visits if visit.looks):
            probe = visit.looks[-1]
            shape = probe.features(model.shape).vector
            if visit.owner in recognizer.templates:
                shortlist = recognizer.index.shortlist(shape, gate=-1)
                trials.leads.append(shortlist.elm_lead)
                trials.right.append(shortlist.people[0] == visit.owner)
            if rivals := recognizer.index.shortlist(shape, -1, visit.owner).people:
                trials.rivals.append(_fitted(recognizer, probe, rivals))
                others = [one for one in rng.choice(people, _PAIRS_A_VISIT) if one != visit.owner]
                claims = recognizer.matcher.compare_quickly(probe, others)
                trials.typical += [claim.evidence for claim in claims]
    return trials


def _fitted(recognizer: Recognizer, probe: Probe, rivals: list[str]) -> list[Compared]:
    """The best in all and the best in shape are fitted, whatever their scores."""
    matcher = recognizer.matcher
    claims = matcher.compare_quickly(probe, rivals)
    best = claims[0], max(claims, key=lambda claim: claim.evidence["shape"].likeness)
    compared = {claim.person_id: claim.evidence for claim in claims}
    for person_id in (claim.person_id for claim in best):
        fitted = matcher.fitted(probe, person_id)
        compared[person_id] = matcher.compare_quickly(fitted, [person_id])[0].evidence
    return list(compared.values())


def _add_network(trials: _Trials, calibration: Calibration, real: Array, rng: Generator) -> None:
    """It agrees with the quick channels as far as it does on real strangers. The rest of its
    score has the form of the `real` likenesses, tail and all."""
    quick = [calibration.fused(evidence) for evidence in trials.typical if len(evidence) > 1]
    if len(quick) < 2:
        return
    usual, strangers = (np.mean(quick), np.std(quick)), calibration.strangers[NetworkChannel.name]
    shared = calibration.correlation * (2 / (1 + calibration.correlation)) ** 0.5
    own = (real - real.mean()) / real.std() * (1 - shared**2) ** 0.5

    def extended(evidence: Compared) -> Compared:
        if len(evidence) == 1:
            return evidence
        deviations = shared * (calibration.fused(evidence) - usual[0]) / usual[1] + rng.choice(own)
        likeness = strangers.mean + strangers.spread * deviations
        return {**evidence, NetworkChannel.name: Evidence(likeness, FULL_WORTH)}

    trials.typical = list(map(extended, trials.typical))
    trials.rivals = [list(map(extended, rivals)) for rivals in trials.rivals]


def _scores(calibration: Calibration, compared: Sequence[Compared]) -> dict[Basis, list[float]]:
    scores = defaultdict(list)
    for evidence in compared:
        for basis, part in by_basis(evidence).items():
            scores[basis].append(calibration.fused(part))
    return scores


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


def _gate(leads: Array, right: Array) -> float:
    """Above every lead at which the ELM was wrong, as long as that leaves it most members."""
    return float(np.clip(leads[~right].max(initial=0), *np.quantile(leads, _GATE_QUANTILES)))
