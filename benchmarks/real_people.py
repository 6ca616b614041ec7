"""The door's accuracy on real people: members, strangers and fakes, on each kind of day.

    python benchmarks/real_people.py DATA NETWORKS [MODEL]

DATA holds people/ (enroll/, visits/, fakes/) and everyday/, all with infrared. NETWORKS is a
folder with SFace and YuNet. All eleven people guided the shipped model's tuning.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from facelatch.capture.frame import Frame
from facelatch.capture.reader import list_captures, read_capture
from facelatch.face.face import mend
from facelatch.matching.probe import Probe
from facelatch.model import Model
from facelatch.networks import Networks
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation import variations
from facelatch_trainer.evaluation.recording import Recording, record, template_of
from facelatch_trainer.evaluation.trials import gallery_of, run_trial
from facelatch_trainer.subjects import in_folder, without_pictures

GIVEN_DAYS = ("glasses", "cap", "beard", "daylight", "stereo", "backlit", "tilt", "ceiling")
UNREADABLE = ("mask", "dots", "glare")
STRICT_CHANCE, STRICT_PEOPLE = 1e-4, 1000
Camera = Callable[[Iterable[Frame]], Iterable[Frame]]


@dataclass
class Study:
    """One model and kind of camera. A row holds each trial's outcome."""

    data: Path
    model: Model
    camera: Camera

    def run(self) -> dict[str, list[bool]]:
        self.rows = defaultdict(list)
        people = in_folder(self.data / "people")
        enrolments = {one.name: list(one.enrolment()) for one in people}
        visits = [(one.name, list(v)) for one in people for v in one.visits().values()]
        in_glasses = dict(self.given("enroll-in-glasses"))
        self.find_faces([*enrolments.items(), *visits])

        plain = self.enrol("enrol", enrolments.items())
        glasses = self.enrol("enrol in glasses", in_glasses.items())
        self.enrol("enrol turned far", self.given("enroll-turned-far"))
        self.enrol("enrol turned first", ((n, f[::-1]) for n, f in enrolments.items()))
        days = {"plain": self.record(visits)}
        days |= {day: self.record(self.given(day)) for day in GIVEN_DAYS}
        for day, draw in variations.CHANGES.items():
            changes = (draw(np.random.default_rng([1, n])) for n in range(len(visits)))
            days[f"drawn {day}"] = self.record(map(self.changed, visits, changes))

        for day, recordings in days.items():
            self.members(day, plain, recordings)
            self.strangers(plain, recordings)
            self.wrapped(plain, recordings)
        self.members("plain, enrolled in glasses", glasses, days["plain"])
        self.members("glasses, enrolled in them", glasses, days["glasses"])
        self.strangers(plain, self.record(enrolments.items()))
        self.strangers(plain, self.record((n, frames[:1]) for n, frames in enrolments.items()))
        same = "strangers in the same glasses or hat let in"
        self.strangers(glasses, days["glasses"] + self.record(in_glasses.items()), same)
        hatted = partial(self.changed, change=variations.hat(np.random.default_rng(1)))
        hats = self.enrol("enrol in a hat", map(hatted, enrolments.items()))
        self.strangers(hats, self.record(map(hatted, visits)), same)
        self.unreadable(plain)
        self.fakes(plain)
        self.two_people(enrolments)
        return dict(self.rows)

    def given(self, day):
        captures = list_captures(self.data / "everyday" / day)
        return [(name[:3], list(read_capture(path))) for name, path in captures.items()]

    def changed(self, capture, change):
        return capture[0], list(variations.varied(capture[1], change, self.model.finder))

    def record(self, captures) -> list[Recording]:
        return [record(self.model, "", name, self.camera(frames)) for name, frames in captures]

    def enrol(self, row, captures) -> dict[str, bytes]:
        made = {name: template_of(self.model, self.camera(frames)) for name, frames in captures}
        self.rows[row] = [isinstance(one, bytes) for one in made.values()]
        return {name: one for name, one in made.items() if isinstance(one, bytes)}

    def find_faces(self, captures) -> None:
        for _, frames in captures:
            found = (self.model.finder.find(frame).faces for frame in self.camera(frames))
            self.rows["stills in which the face is found"] += map(bool, found)

    def members(self, day, templates, recordings) -> None:
        # The threshold depends on the chance for each enrolled person alone.
        strict = Recognizer(self.model, STRICT_CHANCE * len(templates) / STRICT_PEOPLE)
        strict.add_many(templates.items())
        for row, gallery in (("admitted", gallery_of(self.model, templates)), ("strictly", strict)):
            trials = [run_trial(one, gallery, whole=False) for one in recordings]
            self.rows[f"{row}: {day}"] = [trial.admitted for trial in trials]
            self.rows["taken for another member"] += [t.mistaken for t in trials]
            self.rows["members called spoof"] += [t.outcome == "spoof" for t in trials]
        alone = (
            run_trial(one, gallery_of(self.model, {one.owner: templates[one.owner]}))
            for one in recordings
            if one.owner in templates
        )
        self.rows["admitted when enrolled alone, any day"] += [t.admitted for t in alone]

    def strangers(self, templates, recordings, row="strangers let in") -> None:
        """Against everyone else, and against each of them alone."""
        alone = {name: gallery_of(self.model, {name: one}) for name, one in templates.items()}
        others = {
            name: gallery_of(self.model, {k: v for k, v in templates.items() if k != name})
            for name in {one.owner for one in recordings}
        }
        for one in recordings:
            for gallery in (others[one.owner], *(g for n, g in alone.items() if n != one.owner)):
                trial = run_trial(one, gallery, whole=False)
                self.rows[row].append(trial.mistaken)
                self.rows["strangers above 0.8"].append((trial.score or 0) > 0.8)

    def wrapped(self, templates, recordings) -> None:
        """Each person's picture in perfect register over each other head, which no print could
        be. The head's owner is enrolled too, and must not pass in another's picture either."""
        views = {one.owner: one.face.measured for one in recordings if one.face}
        everyone = gallery_of(self.model, templates)
        for head, victim in permutations([name for name in views if views[name].kind], 2):
            face = mend(replace(views[head], picture=views[victim].picture), self.model.reference)
            probe = Probe.of(face)
            matched = any(everyone.judge(probe, besides).person_id for besides in (None, head))
            self.rows["a picture over another head matched"].append(matched)

    def unreadable(self, templates) -> None:
        everyone = gallery_of(self.model, templates)
        for day in UNREADABLE:
            for name, frames in self.given(day):
                said = everyone.identify(self.camera(frames))
                free = said.outcome == "retry" and said.path is None
                self.rows[f"admitted, or a free retry: {day}"].append(
                    free or said.person_id == name
                )

    def fakes(self, templates) -> None:
        everyone = gallery_of(self.model, templates)
        for name, path in list_captures(self.data / "people" / "fakes").items():
            [fake] = self.record([(name[:3], read_capture(path))])
            victim = gallery_of(self.model, {n: t for n, t in templates.items() if n == fake.owner})
            # Depth alone sees the head under the picture, and may rightly know its owner.
            galleries = (victim, everyone) if self.camera is list else (victim,)
            matched = (run_trial(fake, one, whole=False).person for one in galleries)
            self.rows["fakes matched"].append(any(matched))

    def two_people(self, enrolments) -> None:
        for one, other in permutations(enrolments, 2):
            if one < other:
                mixed = self.camera(enrolments[one][:9] + enrolments[other][9:])
                enrolled = isinstance(template_of(self.model, mixed), bytes)
                self.rows["two people in a capture, not refused"].append(enrolled)


def counted(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)}"


def main(data: Path, networks: Path, model_folder: Path | None = None) -> None:
    model = Model.load(model_folder)
    studies = {
        "networks": Study(data, model.with_networks(Networks.read(networks)), list),
        "without": Study(data, model, list),
        "depth only": Study(data, model, without_pictures),
    }
    results = Parallel(n_jobs=len(studies))(delayed(study.run)() for study in studies.values())
    print(" " * 46 + "".join(f"{title:>12}" for title in studies))
    for name in sorted(results[0], key=lambda name: name.startswith("strictly")):
        print(f"{name:<46}" + "".join(f"{counted(rows.get(name, [])):>12}" for rows in results))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
