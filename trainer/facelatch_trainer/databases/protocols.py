"""The protocols by name: which samples are enrolled, which are probes, and which pairs count."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from facelatch.arrays import Array
from facelatch.errors import FacelatchError
from facelatch_trainer.databases.names import LABELS
from facelatch_trainer.databases.samples import Sample

_AUTUMN, _SPRING = "fall2003", "spring2004"
FRGC_V1 = "spring2003"


@dataclass(frozen=True, eq=False)
class Trial:
    """`counted` (probes, gallery) is for protocols that leave some pairs out."""

    gallery: list[Sample]
    probes: list[Sample]
    counted: Array | None = None

    @property
    def same_person(self) -> Array:
        probes, gallery = (np.array([s.person for s in one]) for one in (self.probes, self.gallery))
        return np.asarray(probes[:, None] == gallery)

    @property
    def pairs(self) -> Array:
        everyone = np.ones((len(self.probes), len(self.gallery)), bool)
        return everyone if self.counted is None else self.counted


Split = Callable[[list[Sample]], Trial]


def first_against_rest(samples: list[Sample], *kinds: str) -> Trial:
    """Each person's first neutral scan, or first of all if none is known to be neutral, against
    their others that have one of `kinds` as a tag."""
    samples = [sample for sample in samples if "ignored" not in sample.tags]
    firsts: dict[str, Sample] = {}
    for sample in sorted(samples, key=lambda sample: "neutral" not in sample.tags):
        firsts.setdefault(sample.person, sample)
    rest = [sample for sample in samples if sample is not firsts[sample.person]]
    return Trial(list(firsts.values()), _tagged(rest, *kinds) if kinds else rest)


def enrolments_against_visits(samples: list[Sample], kind: str | None = None) -> Trial:
    visits = [sample for sample in samples if "enrolment" not in sample.tags]
    return Trial(_tagged(samples, "enrolment"), _tagged(visits, kind) if kind else visits)


def _tagged(samples: list[Sample], *tags: str) -> list[Sample]:
    return [sample for sample in samples if sample.tags.intersection(tags)]


def _rest(*kinds: str) -> Split:
    return lambda samples: first_against_rest(samples, *kinds)


def _frgc_v2(split: Split) -> Split:
    return lambda samples: split([sample for sample in samples if FRGC_V1 not in sample.tags])


def _all_against_all(samples: list[Sample]) -> Trial:
    return Trial(samples, samples, ~np.eye(len(samples), dtype=bool))


def _earlier_against_later(samples: list[Sample], within_semester: bool) -> Trial:
    autumn = _tagged(samples, _AUTUMN)
    ordered = autumn + _tagged(samples, _SPRING)
    index = np.arange(len(ordered))
    counted = index[:, None] > index
    if within_semester:
        counted &= (index[:, None] < len(autumn)) == (index < len(autumn))
    return Trial(ordered, ordered, counted)


def _autumn_against_spring(samples: list[Sample]) -> Trial:
    return Trial(_tagged(samples, _AUTUMN), _tagged(samples, _SPRING))


def _twins(samples: list[Sample], a: str, b: str) -> Trial:
    """`a` and `b` are the expressions with which the twins are enrolled."""
    twins = _tagged(samples, "twin a", "twin b")
    enrolled = ({"twin a", a}, {"twin b", b})
    return Trial(
        [twin for twin in twins if twin.tags in enrolled],
        [twin for twin in twins if twin.tags not in enrolled],
    )


_N, _E = "neutral", "non-neutral"
PROTOCOLS: dict[str, dict[str, Split]] = {
    "frgc": {
        "frgc-neutral": _frgc_v2(_rest(_N)),
        "frgc-non-neutral": _frgc_v2(_rest(_E)),
        "frgc-all": _frgc_v2(_rest()),
        "frgc-all-vs-all": _frgc_v2(_all_against_all),
        "frgc-roc1": partial(_earlier_against_later, within_semester=True),
        "frgc-roc2": partial(_earlier_against_later, within_semester=False),
        "frgc-roc3": _autumn_against_spring,
    },
    "bosphorus": {
        "bosphorus-expression": _rest(_N, _E),
        "bosphorus-occlusion": _rest(_N, _E, "occlusion"),
        "bosphorus-all": _rest(),
    },
    "bu3dfe": {"bu3dfe": _rest()},
    "3dtec": {
        f"3dtec-{case}": partial(_twins, a=a, b=b)
        for case, (a, b) in enumerate(((_E, _E), (_N, _N), (_E, _N), (_N, _E)), 1)
    },
    "gavab": {
        "gavab-neutral": _rest(_N),
        "gavab-expression": _rest(_E),
        "gavab-frontal": _rest(_N, _E),
        **{f"gavab-{pose}": _rest(pose) for pose in ("down", "up", "right", "left", "pose")},
        "gavab-all": _rest(),
    },
    "folders": {"folders": enrolments_against_visits},
    **{
        name: {
            f"{name}-{kind or 'all'}": partial(enrolments_against_visits, kind=kind)
            for kind in (None, _N, _E)
        }
        for name in ("simulated-scans", "simulated-d435")
    },
}


def protocols_named(name: str) -> tuple[str, list[str]]:
    """The database, and one protocol or, for the database's own name, all of them."""
    for database, protocols in PROTOCOLS.items():
        if name == database or name in protocols:
            return database, list(protocols) if name == database else [name]
    names = (one for key, protocols in PROTOCOLS.items() for one in {key: 0, **protocols})
    raise FacelatchError(f"there is no protocol {name!r}: choose from {', '.join(names)}")


def make_trials(
    database: str, protocols: Iterable[str], samples: list[Sample]
) -> tuple[dict[str, Trial], dict[str, str]]:
    """The protocols that these samples allow, of which there must be one; and why not the rest."""
    trials, skipped = {}, {}
    for protocol in protocols:
        trial = PROTOCOLS[database][protocol](samples)
        people = {sample.person for sample in trial.gallery}
        if len(people) > 1 and trial.probes and (trial.same_person & trial.pairs).any():
            trials[protocol] = trial
        else:
            skipped[protocol] = _why_not(protocol)
    if not trials:
        protocol, why = next(iter(skipped.items()))
        raise FacelatchError(f"{protocol} cannot run: {why}")
    return trials, skipped


def _why_not(protocol: str) -> str:
    why = "it finds fewer than two people, or no probe of them"
    if protocol.startswith("3dtec"):
        return f"{why}. It needs a {LABELS} with the columns file, expression and twin"
    if protocol.startswith("frgc-roc"):
        return f"{why}. It needs the folders Fall2003range and Spring2004range"
    if protocol.startswith("frgc") and protocol.endswith("neutral"):
        return f"{why}. It needs a {LABELS} with the columns file and expression"
    return why
