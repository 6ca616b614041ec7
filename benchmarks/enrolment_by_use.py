"""Enrolment by use, and enrolments that keep up, on people before a simulated D435.

    python benchmarks/enrolment_by_use.py HEADS PORTRAITS NETWORKS CACHE [PEOPLE]

Each person's visits are filmed once, and kept in the folder CACHE. Histories are put together from
them, and judged by the hub's own functions. Whether a door notices company is drawn by chance.
"""

import sys
from collections import Counter, deque
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np
from joblib import Memory

from facelatch import Model, Networks, Recognizer, Verdict
from facelatch.capture.camera import MARK_MM
from facelatch.face.enrolment import Enrolment, PoorCapture
from facelatch.face.face import mend
from facelatch.face.view import View
from facelatch.matching.probe import Probe
from facelatch.tracking.look import look_of
from facelatch.tracking.visit import Visit
from facelatch_hub.config import EnrolmentSettings
from facelatch_hub.credentials import agreement
from facelatch_trainer.cli.options import open_heads
from facelatch_trainer.simulator.appearance import EVERYDAY, Population
from facelatch_trainer.simulator.person import Person
from facelatch_trainer.simulator.scene import Scene, film
from facelatch_trainer.simulator.sensor import SENSORS
from facelatch_trainer.simulator.skin import Skin
from facelatch_trainer.work import shown

SEED, FRAMES, ENTRIES, SEASONS, VISITS_A_SEASON = 26, 18, 5, 3, 4
HISTORIES, LONGEST_HISTORY, ACCOMPANIED, NOTICED = 1000, 8, 0.5, 0.8
IMITATED, BLENDS = 10, (0.2, 0.35, 0.5, 0.65, 0.8, 1.0)
SEASON = replace(EVERYDAY, other_glasses=0.4, other_beard=0.4, other_hair=0.7, hats=0, daylight=0)
DAY = Population(hats=0.1, daylight=0.5)
SETTINGS, START = EnrolmentSettings(), datetime(2030, 1, 1)


@dataclass(frozen=True)
class Filmed:
    """A visit's last face, which alone is judged here, and the look that the door would send."""

    face: View | None
    look: bytes | None


def filmed(model, frames) -> Filmed:
    judged = [None]

    def keep(probe):
        judged.append(probe.face.measured)
        return Verdict("retry", "not judged yet", path="src")

    visit = Visit(model.track(), model.reference, keep)
    visit.play(frames)
    try:
        return Filmed(judged[-1], look_of(visit.track, model.reference).to_bytes())
    except PoorCapture:
        return Filmed(judged[-1], None)


def blended(one: Person, other: Person, share: float) -> Person:
    def mixed(a, b):
        return np.float32((1 - share) * a + share * b)

    skin = Skin.grey(mixed(one.skin.infrared, other.skin.infrared))
    return Person(mixed(one.vertices_mm, other.vertices_mm), skin)


def film_person(model, heads, number, model_id):
    rng = np.random.default_rng([SEED, number])
    person, usual = heads.draw_person(rng, False), EVERYDAY.usual(rng)
    scene = Scene(SENSORS["d435"], FRAMES, MARK_MM, elevation_deg=rng.uniform(-12, 12))

    def visit(appearance, who=person):
        yaw_deg, pitch_deg = rng.uniform(-12, 12, 2)
        today = replace(
            scene,
            distance_mm=rng.uniform(500, 700),
            yaw_deg=yaw_deg,
            pitch_deg=pitch_deg,
            expression=rng.uniform(0.3, 1) * (rng.random() < 0.5),
            appearance=appearance,
            cued_at=4,  # they step up to the door
        )
        return filmed(model, film(heads.kit, who, today, rng))

    tour = replace(scene, frames=30, tour=True, appearance=usual)
    try:
        guided = Recognizer(model).enrol(film(heads.kit, person, tour, rng)).to_bytes()
    except PoorCapture:
        guided = None
    entries = [visit(EVERYDAY.on_a_day(usual, rng)) for _ in range(ENTRIES)]
    year, now = [], usual
    for _ in range(SEASONS):
        year += [visit(DAY.on_a_day(now, rng)) for _ in range(VISITS_A_SEASON)]
        now = SEASON.on_a_day(now, rng)
    other = heads.draw_person(rng, False)
    shares = BLENDS * (number < IMITATED)
    steps = [visit(Population().on_a_day(usual, rng), blended(person, other, e)) for e in shares]
    return {"guided": guided, "entries": entries, "year": year, "steps": steps}


class Remembering(agreement.Comparable):
    """Many histories compare the same two looks."""

    against = cache(agreement.Comparable.against)


def enrolled_by(history):
    """`history` holds the day of each entry, and a look, None or "company"."""
    looks, company = {}, []
    for day, seen in history:
        if seen == "company":
            company.append(START + timedelta(day))
        elif seen:
            looks[seen] = START + timedelta(day)
            if agreed := agreement.agreeing(looks, company, SETTINGS):
                return agreed
    return []


def doubtful_history(rng, own, companion, borrower):
    """The card is lent once, for up to three days, and used twice on each."""
    own, companion, borrower = (
        iter([some[n] for n in rng.permutation(len(some))]) for some in (own, companion, borrower)
    )
    first = rng.integers(LONGEST_HISTORY - 1)
    lent = range(first, first + rng.integers(1, 4))
    for day in range(LONGEST_HISTORY):
        if day in lent:
            yield from ((day, next(borrower)), (day + 0.2, next(borrower)))
        elif rng.random() > ACCOMPANIED:
            yield day, next(own)
        elif rng.random() < NOTICED:
            yield day, "company"
        else:
            yield day, next(companion if rng.random() < 0.5 else own)


class Door:
    def __init__(self, model, enrolments):
        self.recognizer = Recognizer(model)
        self.anchors = {k: agreement.Comparable(e, self.recognizer) for k, e in enrolments.items()}
        self.held = dict(enrolments)
        for name, enrolment in enrolments.items():
            self.recognizer.add(name, enrolment)

    def verdict(self, visit, besides=None):
        if visit.face is None:
            return Verdict("retry", "the face could not be read")
        probe = Probe.of(mend(visit.face, self.recognizer.model.reference))
        return self.recognizer.judge(probe, besides)

    def learn(self, name, visit, by_card):
        if visit.look is None:
            return False
        seen, recognizer = Enrolment.from_bytes(visit.look), self.recognizer
        pair = agreement.Comparable(seen, recognizer), self.anchors[name]
        if not agreement.may_learn(*pair, name, recognizer.threshold, by_card=by_card):
            return False
        anchor = self.anchors[name].enrolment
        self.held[name] = agreement.with_learned(anchor, self.held[name], seen)
        recognizer.add(name, self.held[name])
        return True


def by_use(model, people):
    """Three people at a time take turns as holder, companion and borrower."""
    checker, rng = Recognizer(model), np.random.default_rng(SEED)
    names, made, counts = list(people), {}, Counter()
    triples = [names[n : n + 3] for n in range(0, len(names) - 2, 3)]
    for number, triple in enumerate(shown(triples, "Histories")):
        looks = deque(
            [
                visit.look and Remembering(Enrolment.from_bytes(visit.look), checker)
                for visit in people[name]["entries"] + people[name]["year"][:VISITS_A_SEASON]
            ]
            for name in triple
        )
        for name, own in zip(triple, looks, strict=True):
            if agreed := enrolled_by(enumerate(own[:ENTRIES])):
                made[name] = agreement.enrolment_of(agreed)
        for _ in range(number, HISTORIES, len(triples)):
            looks.rotate()
            agreed = enrolled_by(doubtful_history(rng, *looks))
            counts["wrong" if any(look not in looks[0] for look in agreed) else "right"] += bool(
                agreed
            )
        Remembering.against.cache_clear()
    print(f"Enrolled within {ENTRIES} card entries: {len(made)} of {3 * len(triples)}")
    print(
        f"Of {HISTORIES:,} histories with a companion and a loan, {counts['right']} enrolled the "
        f"holder, and {counts['wrong']} a look at someone else"
    )
    return made


def through_a_year(door, people, names, *, learns):
    """Whoever is refused shows their card."""
    admitted = {}
    for name in shown(names, "A year"):
        admitted[name] = []
        for visit in people[name]["year"]:
            admitted[name].append(door.verdict(visit).person_id == name)
            if learns:
                door.learn(name, visit, by_card=not admitted[name][-1])
    return admitted


def imitations(model, people, guided):
    """With the member's card in hand. A look-alike is a blend of half or more."""
    plain, steps, daily = (Door(model, guided) for _ in range(3))
    counts = Counter()
    for name in (name for name in guided if people[name]["steps"]):
        blends, own = people[name]["steps"], people[name]["year"][0]
        for share, visit in zip(BLENDS, blends, strict=True):
            counts[f"{share:.0%} admitted without learning"] += (
                plain.verdict(visit).person_id == name
            )
            counts[f"{share:.0%} admitted"] += steps.verdict(visit).person_id == name
            counts[f"{share:.0%} learned"] += steps.learn(name, visit, by_card=True)
        for visit in blends[BLENDS.index(0.5) :]:
            counts["a look-alike's visits learned"] += daily.learn(name, visit, by_card=True)
        for key, door in (("blending", steps), ("a look-alike", daily)):
            counts[f"the member is admitted after {key}"] += door.verdict(own).person_id == name
            counts[f"the other is admitted after {key}"] += (
                door.verdict(blends[-1]).person_id == name
            )
        counts["members"] += 1
    for what, count in counts.items():
        print(f"Blended with another face: {what}: {count}")


def main(heads: Path, portraits: Path, networks: Path, folder: Path, count: str = "27") -> None:
    model = Model.load().with_networks(Networks.read(networks))
    source = open_heads(heads, None, portraits, networks).checked()
    source = replace(source, portraits=source.portraits[1::2])  # the half that is never trained on
    cached = Memory(folder, verbose=0).cache(film_person, ignore=["model", "heads"])
    draw = partial(cached, model, source, model_id=model.id)
    people = {f"person{n}": draw(n) for n in shown(range(int(count)), "Filming")}
    guided = {name: Enrolment.from_bytes(e["guided"]) for name, e in people.items() if e["guided"]}
    fixed, learning = Door(model, guided), Door(model, guided)

    made = by_use(model, people)
    unguided, names = Door(model, guided | made), [name for name in made if name in guided]
    without = through_a_year(fixed, people, list(guided), learns=False)
    rows = {
        "guided": without,
        "by use": through_a_year(unguided, people, names, learns=False),
        "guided, and learning": through_a_year(learning, people, list(guided), learns=True),
    }
    for title, admitted in rows.items():
        same = np.array([admitted[name] for name in names])
        year = np.array(list(admitted.values()))
        print(
            f"Enrolment {title}: of those enrolled both ways, {same.sum()} of {same.size} visits "
            f"admitted, and {same[:, :VISITS_A_SEASON].sum()} of {len(same) * VISITS_A_SEASON} in "
            f"the first season; of all, {(~year).sum()} of {year.size} refused"
        )
    for title, door in (("without", fixed), ("after", learning)):
        said = [door.verdict(e, name) for name in guided for e in people[name]["entries"][:3]]
        scores, let_in = [e.score or 0 for e in said], sum(bool(e.person_id) for e in said)
        print(
            f"As strangers, {title} learning: {let_in} of {len(said)} "
            f"admitted; best score {np.mean(scores):.3f} on average, and {max(scores):.3f} at most"
        )
    imitations(model, people, guided)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:5]), *sys.argv[5:])
