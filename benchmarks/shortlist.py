"""Whether real people are still found among a great many made-up ones.

    python benchmarks/shortlist.py DATA NETWORKS [PEOPLE]

DATA is as for real_people.py. Each visit is judged twice at the large gallery's threshold: among
the real people alone, and among them and the crowd.
"""

import sys
from pathlib import Path

import numpy as np
from real_people import Study
from scipy.spatial.distance import cdist, pdist

from facelatch.doctor import crowd
from facelatch.matching import search_key
from facelatch.matching.calibration import DEFAULT_STRANGER_CHANCE
from facelatch.model import Model
from facelatch.networks import Networks
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation import variations
from facelatch_trainer.evaluation.recording import template_of
from facelatch_trainer.subjects import in_folder


def among_a_crowd(model: Model, real: dict[str, bytes], people: int) -> Recognizer:
    """The crowd lies round the real people's mean, as people before one kind of camera do."""
    examples = list(map(model.unpack, real.values()))
    shapes = np.array([template.shapes.mean(axis=0) for template in examples])
    others, ids = crowd.Crowd(model, examples, shapes.mean(axis=0)), crowd.ids(people - len(real))
    made_up = [model.unpack(others.template(one)).shapes.mean(axis=0) for one in ids[:1000]]
    for title, apart in (("each other", pdist(shapes)), ("the crowd", cdist(shapes, made_up))):
        print(f"Real people's shapes lie {apart.mean():.2f} ± {apart.std():.2f} from {title}.")

    def template(person_id: str) -> bytes:
        return real.get(person_id) or others.template(person_id)

    recognizer = Recognizer(model, read_template=template)
    recognizer.add_many((one, search_key.of_template(template(one))) for one in [*real, *ids])
    return recognizer


def main(data: Path, networks: Path, people: int) -> None:
    model = Model.load().with_networks(Networks.read(networks))
    study, subjects = Study(data, model, list), in_folder(data / "people")
    real = {one.name: template_of(model, one.enrolment()) for one in subjects}
    visits = [(one.name, list(frames)) for one in subjects for frames in one.visits().values()]
    days = {"plain": study.record(visits)}
    for day, draw in variations.CHANGES.items():
        changes = (draw(np.random.default_rng([1, n])) for n in range(len(visits)))
        days[day] = study.record(map(study.changed, visits, changes))

    many = among_a_crowd(model, real, people)
    few = Recognizer(model, DEFAULT_STRANGER_CHANCE * len(real) / people)
    few.add_many(real.items())
    print(f"The threshold is {many.threshold:.2f}.")
    titles = "Visits", "Shortlisted", "Admitted alone", "In the crowd", "Left off", "Mistaken"
    print(f"{'':<10}" + "".join(f"{title:>16}" for title in titles))
    for day, recordings in days.items():
        rows = []
        for visit in recordings:
            alone, among = (visit.judge(gallery)[0] for gallery in (few, many))
            listed = any(one.person_id == visit.owner for one in among.candidates)
            admitted = [verdict.person_id == visit.owner for verdict in (alone, among)]
            mistaken = among.person_id not in (None, visit.owner)
            rows.append((1, listed, *admitted, admitted[0] and not listed, mistaken))
        print(f"{day:<10}" + "".join(f"{count:>16}" for count in np.sum(rows, axis=0)))
    tries = [one.judge(many, besides=one.owner) for day in days.values() for one in day]
    let_in, worst = (
        sum(bool(said.person_id) for said, _ in tries),
        max(b.score or 0 for _, b in tries),
    )
    print(f"As strangers, {let_in} of {len(tries)} visits are let in. The best scores {worst:.2f}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 100_000)
