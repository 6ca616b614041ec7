"""The door's accuracy on a simulated D435, depth only, with 200 people enrolled.

    python benchmarks/simulated_people.py HEADS [MODEL]

HEADS is an ICT-FaceKit checkout or pack. None of these people took part in training.
"""

import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from joblib import parallel_config

from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation import metrics
from facelatch_trainer.evaluation.recording import enrol, record_visits
from facelatch_trainer.evaluation.scores import Trial
from facelatch_trainer.evaluation.trials import gallery_of, run_trial
from facelatch_trainer.simulator.appearance import UNSEEN
from facelatch_trainer.simulator.sensor import SENSORS
from facelatch_trainer.subjects import FOR_MEASURING, Heads, Recipe, Subject, simulated
from facelatch_trainer.work import each

MEMBERS, STRANGERS, SEED = 200, 3000, 1
STRICT_CHANCE, STRICT_PEOPLE = 1e-4, 1000
EVERYDAY = Recipe(picture=None)
# These visit once, and play the strangers too, each with their own enrolment left out.
OTHERS = {
    "No drift": replace(EVERYDAY, sensor=replace(SENSORS["d435"], noise=0.09, drift=0), visits=1),
    "Styles that training never saw": replace(EVERYDAY, population=UNSEEN, visits=1),
    "0.4 to 0.5 m": replace(EVERYDAY, enrolment_mm=(400, 500), visit_mm=(400, 500), visits=1),
}


def enrolled(model: Model, people: list[Subject]) -> dict[str, bytes]:
    results = zip(people, each(partial(enrol, model), people, "Enrolling"), strict=True)
    templates = {one.name: data for one, data in results if isinstance(data, bytes)}
    print(f"\n{len(templates)} of {len(people)} enrolled")
    return templates


def visits(model: Model, people: list[Subject]):
    return chain.from_iterable(each(partial(record_visits, model), people, "Visiting"))


def report(
    title: str, model: Model, templates: dict, people: list[Subject], strangers: list[Trial] | None
) -> None:
    """Someone who could not be enrolled counts as a member who is turned away."""
    gallery, recordings = gallery_of(model, templates), list(visits(model, people))
    strict = Recognizer(model, STRICT_CHANCE * len(templates) / STRICT_PEOPLE)
    strict.add_many(templates.items())
    members, strictly = ([run_trial(one, g) for one in recordings] for g in (gallery, strict))
    strangers = strangers or [run_trial(one, gallery, besides=one.owner) for one in recordings]
    rates = {
        "right person first": metrics.rate(members, lambda trial: trial.rank == 1),
        "admitted at 1% stranger accepts": metrics.admitted_at(members, strangers, 0.01),
        "admitted by default": metrics.rate(members, lambda trial: trial.admitted),
        "at 1 in 10,000 with 1,000": metrics.rate(strictly, lambda trial: trial.admitted),
        "taken for someone else": metrics.rate(members, lambda trial: trial.mistaken),
        "settled by the ELM": metrics.rate(members, lambda trial: trial.path == "elm"),
        "strangers let in": metrics.rate(strangers, lambda trial: trial.mistaken),
    }
    print(title)
    for name, rate in rates.items():
        print(f"  {name:<34}{rate}, bounds {rate.low:.2%} to {rate.high:.2%}")
    print("  members' outcomes", dict(Counter(trial.outcome for trial in members)), flush=True)


def check_tail(gallery: Recognizer, strangers: list[Trial]) -> None:
    scale, scores = gallery.model.calibration.scales["shape"], metrics.stranger_scores(strangers)
    for chance in (0.1, 0.01, 0.001):
        line = scale.score(scale.modelled.score_at(chance / MEMBERS))
        print(f"  tail: {chance:.1%} expected above {line:.2f}; {np.mean(scores > line):.2%} were")
    threshold = gallery.matcher.threshold("shape")
    print(f"  highest stranger {scores.max():.2f}, threshold {threshold:.2f}", flush=True)


def main(heads: Path, model_folder: Path | None = None) -> None:
    model = Model.load(model_folder)
    draw = partial(simulated, Heads(heads), count=MEMBERS + STRANGERS, seed=SEED, use=FOR_MEASURING)
    everyday = enrolled(model, draw(EVERYDAY)[:MEMBERS])
    gallery, outsiders = gallery_of(model, everyday), draw(replace(EVERYDAY, visits=1))[MEMBERS:]
    strangers = [run_trial(one, gallery) for one in visits(model, outsiders)]
    report("Everyday, 0.5 to 0.7 m", model, everyday, draw(EVERYDAY)[:MEMBERS], strangers)
    check_tail(gallery, strangers)
    for title, recipe in OTHERS.items():
        people = draw(recipe)[:MEMBERS]
        report(title, model, enrolled(model, people), people, None)


if __name__ == "__main__":
    with parallel_config(n_jobs=-1):
        main(*map(Path, sys.argv[1:]))
