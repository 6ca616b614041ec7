"""One protocol, many methods: spread the missing work over the workers, then read off the rates."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from facelatch.arrays import Array
from facelatch_trainer.comparison import rates
from facelatch_trainer.comparison.bench import Bench, Group, Shot
from facelatch_trainer.databases.protocols import Trial
from facelatch_trainer.methods.interface import Descriptor, Method
from facelatch_trainer.work import each

FALSE_ACCEPTS = np.logspace(-5, 0, 51)
STRANGERS_LET_IN = (0.01, 0.1)
MAX_RANK = 20
_BATCH = 32
# With fewer people than this, both halves take a turn as the strangers.
_FEW_PEOPLE = 50


@dataclass(frozen=True, eq=False)
class Figures:
    """`cmc` starts at rank 1, `roc` follows FALSE_ACCEPTS, and `open_set` STRANGERS_LET_IN."""

    cmc: Array
    roc: Array
    verification: float
    open_set: Array | None
    unscored: int
    describe_ms: float
    match_ms: float


def measure(
    bench: Bench, methods: Sequence[Method], trial: Trial, degradation: str | None = None
) -> dict[str, Figures | str]:
    """Each method's figures, or why it has none."""
    gallery = Group.of(Shot(sample, enrol=True) for sample in trial.gallery)
    probes = [Shot(sample, degradation=degradation) for sample in trial.probes]
    halves = [] if degradation or trial.counted is not None else _halves(trial)
    able = [method for method in methods if method.pairwise or trial.counted is None]
    prepare(bench, able, [*gallery.shots, *probes])
    outcomes: dict[str, Figures | str] = {}
    for method in methods:
        if method in able:
            outcomes[method.name] = _measure(bench, method, trial, gallery, probes, halves)
        else:
            outcomes[method.name] = "needs a gallery that does not hold the probe itself"
    return outcomes


def prepare(bench: Bench, methods: Sequence[Method], shots: list[Shot]) -> None:
    """Find the faces, and learn what the descriptors need."""
    if bench.teachers and any(method.learns for method in methods):
        shots = [*bench.teachers.gallery.shots, *bench.teachers.probes.shots, *shots]
    _spread(bench, bench.portrait, bench.portrait_key, shots, "Finding faces")
    descriptors = dict.fromkeys(m.descriptor for method in methods for m in method.matchers)
    learners: list[Descriptor] = [one for one in descriptors if one.learns and bench.teachers]
    _spread(bench, bench.learned, bench.learned_key, learners, "Learning", batch=1)


def _measure(
    bench: Bench,
    method: Method,
    trial: Trial,
    gallery: Group,
    probes: list[Shot],
    halves: list[Array],
) -> Figures | str:
    raw, match_ms = _raw_scores(bench, method, gallery, probes)
    scored = [probe for probe, one in zip(probes, raw, strict=True) if one is not None]
    learned = _learn_fusion(bench, method) if scored and method.fusion.learns else ()
    if not scored or learned is None:
        return "found no face that it can use: it may need a picture"
    same, counted = trial.same_person, trial.pairs
    scores = _fuse(method, learned, raw, counted)
    ranks = rates.ranks(scores, same, counted)
    genuine, impostors = scores[same & counted], scores[~same & counted]

    members, strangers = [], []
    for half in halves:
        if method.pairwise:
            fewer = [None if one is None else one[:, half] for one in raw]
        else:
            enrolled = Group.of(gallery.shots[index] for index in half)
            fewer = _raw_scores(bench, method, enrolled, probes)[0]
        fused = _fuse(method, learned, fewer, counted[:, half])
        right, wrong = rates.open_set_scores(fused, same[:, half])
        members += list(right)
        strangers += list(wrong[wrong > -np.inf])
    open_set = None
    if members and strangers:
        open_set = rates.accepted(
            np.array(members), np.array(strangers), np.array(STRANGERS_LET_IN)
        )

    timed = scored[:100]
    describe_ms = sum(bench.features(m.descriptor, p).ms for m in method.matchers for p in timed)
    return Figures(
        (ranks[:, None] <= np.arange(1, min(MAX_RANK, same.shape[1]) + 1)).mean(axis=0),
        rates.accepted(genuine, impostors, FALSE_ACCEPTS),
        float(rates.accepted(genuine, impostors, np.array(0.001))),
        open_set,
        len(probes) - len(scored),
        describe_ms / len(timed),
        match_ms / len(scored),
    )


def _halves(trial: Trial) -> list[Array]:
    """Galleries of every other person, to whom the rest are strangers. Striking someone's column
    from the whole gallery's scores would flatter the methods in which people compete."""
    people = np.unique([sample.person for sample in trial.gallery], return_inverse=True)[1]
    turns = (0, 1) if people.max() + 1 < _FEW_PEOPLE else (0,)
    return [np.flatnonzero(people % 2 == turn) for turn in turns]


def _raw_scores(
    bench: Bench, method: Method, gallery: Group, probes: Sequence[Shot]
) -> tuple[list[Array | None], float]:
    """Each probe's scores (kinds, gallery), and the time that they all took."""
    for matcher in method.matchers:
        _spread(
            bench,
            partial(bench.features, matcher.descriptor),
            partial(bench.features_key, matcher.descriptor),
            [*gallery.shots, *probes],
            f"{method.name}: describing",
        )
        _spread(
            bench,
            partial(bench.scores, matcher, gallery),
            partial(bench.scores_key, matcher, gallery),
            probes,
            f"{method.name}: matching",
        )
    raw: list[Array | None] = []
    total_ms = 0.0
    for probe in probes:
        parts = [bench.scores(matcher, gallery, probe) for matcher in method.matchers]
        whole = all(part.value is not None for part in parts)
        raw.append(np.vstack([part.value for part in parts]) if whole else None)
        total_ms += whole * sum(part.ms for part in parts)
    return raw, total_ms


def _learn_fusion(bench: Bench, method: Method) -> Any:
    """None if the teachers lack what the method needs."""
    assert bench.teachers
    gallery, probes = bench.teachers.gallery, bench.teachers.probes.shots
    people = [shot.sample.person for shot in gallery.shots]
    pairs = [
        (np.nan_to_num(scores), people.index(probe.sample.person))
        for probe, scores in zip(
            probes, _raw_scores(bench, method, gallery, probes)[0], strict=True
        )
        if scores is not None
    ]
    if not pairs:
        return None
    scores, mates = map(np.array, zip(*pairs, strict=True))
    return method.fusion.learn(scores, mates)


def _fuse(method: Method, learned: Any, raw: list[Array | None], counted: Array) -> Array:
    fused = np.full(counted.shape, -np.inf, np.float32)
    for row, scores, wanted in zip(fused, raw, counted, strict=True):
        if scores is not None and (used := wanted & ~np.isnan(scores).any(axis=0)).any():
            row[used] = method.fusion.fuse(scores[:, used], learned)
    return fused


def _spread(
    bench: Bench,
    step: Callable[[Any], object],
    key: Callable[[Any], tuple[str, str]],
    items: Iterable[Any],
    doing: str,
    batch: int = _BATCH,
) -> None:
    missing = [item for item in items if not bench.shelf.path(key(item)).exists()]
    batches = [missing[start : start + batch] for start in range(0, len(missing), batch)]
    if batches:
        list(each(partial(_run, step), batches, doing, batch=1))


def _run(step: Callable[[Any], object], batch: list[Any]) -> None:
    with threadpool_limits(1):  # so that a thread's CPU time is all the time taken
        for item in batch:
            step(item)
