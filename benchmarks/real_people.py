"""The door's accuracy on real people: members, strangers, fakes, and dlib on the same stills.

    python benchmarks/real_people.py FOLDER [MODEL]

FOLDER holds enroll/, visits/ and fakes/, all with infrared.
"""

import sys
from dataclasses import dataclass, replace
from itertools import combinations, islice, permutations
from pathlib import Path

import numpy as np
from dlib_faces import Dlib, as_photo

from facelatch.capture.frame import Frame
from facelatch.capture.reader import list_captures, read_capture
from facelatch.face.face import mend
from facelatch.matching.calibration import DEFAULT_STRANGER_CHANCE
from facelatch.matching.visitor import Visitor
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation import metrics
from facelatch_trainer.evaluation.probe import Probe, record, record_visits, sign
from facelatch_trainer.evaluation.strangers import stranger_pairs
from facelatch_trainer.evaluation.trials import gallery_of, run_trial
from facelatch_trainer.subjects import DepthOnly, Subject, in_folder
from facelatch_trainer.training.calibrate import set_floors

SPLITS = 20


@dataclass
class Recorded:
    signed: dict[str, bytes]
    visits: list[Probe]
    enrolments: list[Probe]
    frontal_stills: list[Probe]

    @classmethod
    def of(cls, model: Model, people: list[Subject]) -> "Recorded":
        return cls(
            {one.name: sign(model, one) for one in people},
            [probe for one in people for probe in record_visits(model, one)],
            [record(model, one.name, one.name, one.enrolment()) for one in people],
            [record(model, "", one.name, [still]) for one in people for still in frontal(one)],
        )

    @property
    def everything(self) -> list[Probe]:
        return self.visits + self.enrolments + self.frontal_stills


def frontal(person: Subject) -> list[Frame]:
    return list(islice(person.enrolment(), 3))


def strangers_let_in(model: Model, signed: dict, probes: list[Probe], size: int) -> list[bool]:
    """Against every gallery of this size that lacks them."""
    let_in = []
    for names in combinations(signed, size):
        gallery = gallery_of(model, {name: signed[name] for name in names})
        outsiders = (probe for probe in probes if probe.owner not in names)
        let_in += [run_trial(probe, gallery).mistaken for probe in outsiders]
    return let_in


def report(name: str, hits: list[bool]) -> None:
    print(f"{name:<66}{sum(hits):>5} of {len(hits):,}", flush=True)


def members_and_strangers(model: Model, sets: dict[str, Recorded]) -> None:
    for kind, recorded in sets.items():
        people = len(recorded.signed)
        for pretended in (people, 200, 10_000):
            # The threshold depends on the chance for each enrolled person alone.
            gallery = Recognizer(model, DEFAULT_STRANGER_CHANCE * people / pretended)
            gallery.add_many(recorded.signed.items())
            trials = [run_trial(probe, gallery) for probe in recorded.visits]
            line = gallery.acceptor.threshold("both" if kind == "infrared" else "shape")
            label = f"{kind}: admitted at the threshold for {pretended:,} ({line:.2f})"
            report(label, [trial.admitted for trial in trials])
        report(f"{kind}: right person first", [trial.rank == 1 for trial in trials])
        alone = {name: gallery_of(model, {name: data}) for name, data in recorded.signed.items()}
        admitted = [run_trial(probe, alone[probe.owner]).admitted for probe in recorded.visits]
        report(f"{kind}: admitted when enrolled alone", admitted)
        for shown, visitors in sets.items():
            sizes = (1, 2, people - 1) if shown == kind else (1, people - 1)
            let_in = [
                hit
                for size in sizes
                for hit in strangers_let_in(model, recorded.signed, visitors.everything, size)
            ]
            report(f"{kind}: strangers ({shown}) let in, galleries of {sizes}", let_in)


def attacks(model: Model, folder: Path, people: list[Subject], signed: dict[str, bytes]) -> None:
    everyone = gallery_of(model, signed)
    fakes = [
        record(model, name, name[:3], read_capture(path))
        for name, path in list_captures(folder).items()
    ]
    report(
        "fakes matched, all enrolled", [bool(run_trial(fake, everyone).person) for fake in fakes]
    )
    alone = (run_trial(fake, gallery_of(model, {fake.owner: signed[fake.owner]})) for fake in fakes)
    report("fakes matched, the victim alone enrolled", [bool(trial.person) for trial in alone])

    # The very picture that was enrolled, in perfect register: better than any print could be.
    faces = {one.name: record(model, "", one.name, frontal(one)).face.measured for one in people}
    without = {n: gallery_of(model, {k: v for k, v in signed.items() if k != n}) for n in signed}
    matched = []
    for head, victim in permutations(faces, 2):
        wrapped = mend(replace(faces[head], picture=faces[victim].picture), model.reference)
        matched.append(without[head].judge(Visitor.of(wrapped, model.describer)).outcome == "match")
    report("a picture over another head matched", matched)


def splits(model: Model, people: list[Subject], sets: dict[str, Recorded]) -> None:
    pairs, rng = stranger_pairs(model, people), np.random.default_rng(0)
    for channel, scores in (
        ("shape", np.array([pair.likeness.shape for pair in pairs])),
        ("both", np.array([pair.likeness.fused for pair in pairs])),
    ):
        margin = (model.calibration.scale(channel).floor - scores.max()) / scores.std()
        print(f"{channel}: the floor is {margin:.2f} sd above the worst of {len(scores):,} pairs")
    let_in, admitted = [], []
    for _ in range(SPLITS):
        six = set(rng.choice([one.name for one in people], 6, replace=False))
        known = [pair for pair in pairs if {pair.stranger, pair.enrolled} <= six]
        chosen = replace(model, calibration=set_floors(model.calibration, known, may_fall=True))
        for kind, recorded in sets.items():
            five = {name: data for name, data in recorded.signed.items() if name not in six}
            probes = [probe for probe in recorded.everything if probe.owner in five]
            let_in += [
                hit for size in (1, 4) for hit in strangers_let_in(chosen, five, probes, size)
            ]
            if kind == "infrared":
                gallery = gallery_of(chosen, five)
                admitted += [
                    run_trial(p, gallery).admitted for p in recorded.visits if p.owner in five
                ]
    report(f"thresholds from six, {SPLITS} splits: the other five let in as strangers", let_in)
    report(f"thresholds from six, {SPLITS} splits: the other five admitted", admitted)


def stills(model: Model, people: list[Subject], signed: dict[str, bytes]) -> None:
    frames = [(one.name, f) for one in people for visit in one.visits().values() for f in visit]
    gallery = gallery_of(model, signed)
    probes = [record(model, "", owner, [frame]) for owner, frame in frames]
    members = metrics.member_scores([run_trial(probe, gallery) for probe in probes])
    strangers = metrics.stranger_scores([run_trial(p, gallery, besides=p.owner) for p in probes])
    report(
        "single stills admitted at 1% stranger accepts: ours",
        members > metrics.threshold_at(strangers, 0.01),
    )

    dlib = Dlib()
    enrolled = {
        one.name: np.array(
            [d for f in one.enrolment() if (d := dlib.describe(as_photo(f), 1)) is not None]
        )
        for one in people
    }
    described = [(owner, dlib.describe(as_photo(frame), 1)) for owner, frame in frames]
    report("single stills in which dlib finds a face", [d is not None for _, d in described])
    for rule, distance in {
        "nearest view": lambda d, views: np.linalg.norm(views - d, axis=1).min(),
        "mean view": lambda d, views: np.linalg.norm(views.mean(axis=0) - d),
    }.items():
        members, strangers = np.full((2, len(frames)), -np.inf)
        for index, (owner, vector) in enumerate(described):
            if vector is not None:
                scores = {name: -distance(vector, views) for name, views in enrolled.items()}
                own, strangers[index] = scores.pop(owner), max(scores.values())
                members[index] = own if own > strangers[index] else -np.inf
        label = f"single stills admitted at 1% stranger accepts: dlib, {rule}"
        report(label, members > metrics.threshold_at(strangers, 0.01))


def main(folder: Path, model_folder: Path | None = None) -> None:
    model, people = Model.load(model_folder), in_folder(folder)
    sets = {
        "infrared": Recorded.of(model, people),
        "depth only": Recorded.of(model, [DepthOnly(one) for one in people]),
    }
    members_and_strangers(model, sets)
    attacks(model, folder / "fakes", people, sets["infrared"].signed)
    splits(model, people, sets)
    stills(model, people, sets["infrared"].signed)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
