"""The door's accuracy on a simulated D435, depth only, with 200 people enrolled.

    python benchmarks/simulated_people.py HEADS [MODEL]

HEADS is an ICT-FaceKit checkout or pack. None of these people took part in training.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import parallel_config

from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation import metrics
from facelatch_trainer.evaluation.probe import Probe, record_visits, sign
from facelatch_trainer.evaluation.scores import Trial
from facelatch_trainer.evaluation.trials import gallery_of, run_trial
from facelatch_trainer.simulator.sensor import SENSORS
from facelatch_trainer.subjects import FOR_MEASURING, Recipe, Subject, simulated
from facelatch_trainer.work import each

MEMBERS, STRANGERS, SEED = 200, 3000, 1
USUAL = Recipe(picture=False)
FAR = replace(USUAL, visit_mm=(800, 1000))
HALF_FIXED = replace(USUAL, sensor=replace(SENSORS["d435"], fixed_share=0.5))


def enrol(model: Model, people: list[Subject]) -> Recognizer:
    results = zip(people, each(partial(sign, model), people, "Enrolling"), strict=True)
    signed = {one.name: data for one, data in results if isinstance(data, bytes)}
    print(f"\n{len(signed)} of {len(people)} enrolled")
    return gallery_of(model, signed)


def visits(model: Model, people: list[Subject]) -> Iterator[Probe]:
    for probes in each(partial(record_visits, model), people, "Visiting"):
        yield from probes


def report(title: str, gallery: Recognizer, probes: list[Probe], strangers: list[Trial]) -> None:
    """Someone who could not be enrolled counts as a member who is turned away."""
    members = [run_trial(probe, gallery) for probe in probes]
    rates = {
        "right person first": metrics.rate(members, lambda trial: trial.rank == 1),
        "admitted at 1% stranger accepts": metrics.admitted_at(members, strangers, 0.01),
        "admitted by default": metrics.rate(members, lambda trial: trial.admitted),
        "taken for someone else": metrics.rate(members, lambda trial: trial.mistaken),
        "settled by the ELM": metrics.rate(members, lambda trial: trial.path == "elm"),
        "strangers let in": metrics.rate(strangers, lambda trial: trial.mistaken),
    }
    print(title)
    for name, rate in rates.items():
        print(f"  {name:<34}{rate}, bounds {rate.low:.2%} to {rate.high:.2%}")
    print("  members' outcomes", dict(Counter(trial.outcome for trial in members)))
    for name, gate in (("ELM, else SRC", gallery.model.calibration.gate), ("always SRC", np.inf)):
        looked = (probe for probe in probes if probe.looks)
        first = (
            gallery.index.shortlist(p.looks[-1].signature.shape, gate).people[0] == p.owner
            for p in looked
        )
        print(f"  named rightly by {name}: {sum(first)} of {len(probes)}", flush=True)


def check_tail(gallery: Recognizer, strangers: list[Trial]) -> None:
    scale, scores = gallery.model.calibration.shape, metrics.stranger_scores(strangers)
    for chance in (0.1, 0.01, 0.001):
        line = scale.score(scale.modelled.score_at(chance / MEMBERS))
        print(f"  tail: {chance:.1%} expected above {line:.2f}; {np.mean(scores > line):.2%} were")
    threshold = gallery.acceptor.threshold("shape")
    print(f"  highest stranger {scores.max():.2f}, threshold {threshold:.2f}")


def main(heads: Path, model_folder: Path | None = None) -> None:
    model = Model.load(model_folder)
    draw = partial(simulated, heads, count=MEMBERS + STRANGERS, seed=SEED, use=FOR_MEASURING)

    def in_turn(title: str, gallery: Recognizer, recipe: Recipe) -> None:
        """Each member plays a stranger too, with their own enrolment left out."""
        probes = list(visits(model, draw(recipe)[:MEMBERS]))
        report(title, gallery, probes, [run_trial(p, gallery, besides=p.owner) for p in probes])

    gallery = enrol(model, draw(USUAL)[:MEMBERS])
    probes = list(visits(model, draw(USUAL)[:MEMBERS]))
    in_turn("0.8 to 1 m", gallery, FAR)
    in_turn("Half the noise fixed", enrol(model, draw(HALF_FIXED)[:MEMBERS]), HALF_FIXED)
    outsiders = draw(replace(USUAL, visits=1))[MEMBERS:]
    strangers = [run_trial(probe, gallery) for probe in visits(model, outsiders)]
    report("0.5 to 0.7 m", gallery, probes, strangers)
    check_tail(gallery, strangers)


if __name__ == "__main__":
    with parallel_config(n_jobs=-1):
        main(*map(Path, sys.argv[1:]))
