"""How many members the door admits before a simulated D435, with 200 people enrolled.

    python benchmarks/simulated_people.py HEADS PORTRAITS NETWORKS [MODEL]

HEADS is an ICT-FaceKit checkout or pack. None of these people or portraits took part in training.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import tee
from pathlib import Path

from joblib import parallel_config

from facelatch import Frame, Model, Networks, Recognizer, Verdict
from facelatch.capture.camera import MARK_MM
from facelatch.matching.calibration import DEFAULT_STRANGER_CHANCE, LOOKS_AT
from facelatch_trainer.cli.options import open_heads
from facelatch_trainer.evaluation.recording import enrol
from facelatch_trainer.simulator.appearance import Population
from facelatch_trainer.subjects import (
    FOR_MEASURING,
    DepthOnly,
    Recipe,
    Subject,
    simulated,
)
from facelatch_trainer.work import each

MEMBERS, VISITORS, SEED = 200, 100, 1
# The threshold depends on the chance for each enrolled person alone.
STRICT_CHANCE = 1e-4 * MEMBERS / 1000
USUAL = Population(glasses=0.3, beards=0.2, other_hair=0.25)
# The cue comes at the sixth frame, and is heeded 0.4 s later.
FROM_AFAR = Recipe(population=USUAL, visits=1, visit_frames=LOOKS_AT[-1], cued_at=18)
# Whoever enrols at a door is asked to come up to its floor mark.
INFRARED = replace(FROM_AFAR, enrolment_mm=(420, MARK_MM))
COLOUR = replace(INFRARED, picture="color")


def on_a_day(recipe: Recipe = INFRARED, **changes) -> Recipe:
    return replace(recipe, population=replace(USUAL, **changes))


ENROLLED = {"colour": COLOUR, "from afar": FROM_AFAR}
ROWS = {
    "infrared": {
        "By the door's lamp": INFRARED,
        "By a ceiling light": on_a_day(daylight=1, daylights=("ceiling",)),
        "By a window": on_a_day(daylight=1, daylights=("window",)),
        "Glasses put on or taken off": on_a_day(other_glasses=1, daylight=0.3),
        "A hat": on_a_day(hats=1, daylight=0.3),
        "A beard grown or shaved": on_a_day(other_beard=1, daylight=0.3),
        "In colour, enrolled in infrared": on_a_day(COLOUR, daylight=0.3),
    },
    "colour": {"In infrared, enrolled in colour": on_a_day(daylight=0.3)},
    "from afar": {"By the lamp, enrolled from afar": FROM_AFAR},
    "depth only": {"Depth only": on_a_day(daylight=0.3)},
}


def until_over(recognizer: Recognizer, frames: Iterable[Frame]) -> Verdict:
    visit = recognizer.begin_visit()
    for frame in frames:
        visit.see(frame)
        if visit.over:
            break
    return visit.conclude()


def visit_all(model: Model, templates: dict[str, bytes], people: list[Subject]) -> Counter:
    doors = [Recognizer(model, chance) for chance in (DEFAULT_STRANGER_CHANCE, STRICT_CHANCE)]
    for door in doors:
        door.add_many(templates.items())
    doors = list({door.threshold: door for door in doors}.values())
    counts = Counter()
    for person in people:
        [frames] = person.visits().values()
        verdicts = list(map(until_over, doors, tee(frames)))
        said, strictly = verdicts[0], verdicts[-1]
        admitted = said.person_id == person.name
        counts["admitted"] += admitted
        counts["in 15 frames"] += admitted and said.conditions.frames <= 15
        counts["in 3"] += admitted and said.conditions.frames <= 3
        counts["by the ELM"] += admitted and said.path == "elm"
        counts["strictly"] += strictly.person_id == person.name
        counts["spoof"] += said.outcome == "spoof"
        counts["mistaken"] += said.person_id not in (None, person.name)
    return counts


def measure(model: Model, draw) -> Iterator[tuple[str, Counter]]:
    """Someone who cannot be enrolled counts as a member who is turned away. Rendering is slow,
    so for all but the first set of rows only those who visit are enrolled."""
    for camera, rows in ROWS.items():
        seen = DepthOnly if camera == "depth only" else lambda subject: subject
        people = list(map(seen, draw(ENROLLED.get(camera, INFRARED))))
        people = people if camera == "infrared" else people[:VISITORS]
        made = zip(people, each(partial(enrol, model), people, "Enrolling"), strict=True)
        templates = {one.name: data for one, data in made if isinstance(data, bytes)}
        for title, recipe in rows.items():
            visitors, counts = list(map(seen, draw(recipe)[:VISITORS])), defaultdict(int)
            halves = [visitors[::2], visitors[1::2]]
            for part in each(partial(visit_all, model, templates), halves, title):
                for name, count in part.items():
                    counts[name] += count
            yield title, {"enrolled": len(templates), **counts}


def main(heads: Path, portraits: Path, networks: Path, model_folder: Path | None = None) -> None:
    model = Model.load(model_folder).with_networks(Networks.read(networks))
    source = open_heads(heads, None, portraits, networks)
    draw = partial(simulated, source, count=MEMBERS, seed=SEED, use=FOR_MEASURING)
    for title, counts in measure(model, draw):
        print(f"{title:<34}", ", ".join(f"{k} {v}" for k, v in counts.items()), flush=True)


if __name__ == "__main__":
    with parallel_config(n_jobs=-1):
        main(*map(Path, sys.argv[1:]))
