"""Who gets in who should not, before a simulated D435, and whether the stranger's chance is true.

    python benchmarks/simulated_strangers.py HEADS PORTRAITS NETWORKS CACHE [MODEL]

Each of 3,200 people is enrolled and visits once. They are a stranger to all the others, which makes
ten million pairs. CACHE keeps the renders. None of these people or portraits took part in training.
"""

import sys
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from joblib import parallel_config

from facelatch import Model, Networks, Recognizer, Verdict
from facelatch.face.face import mend
from facelatch.matching.calibration import LOOKS_AT
from facelatch.matching.probe import Probe
from facelatch_trainer.cli.options import open_heads
from facelatch_trainer.evaluation.recording import Recording
from facelatch_trainer.evaluation.trials import gallery_of
from facelatch_trainer.simulator.person import Person
from facelatch_trainer.simulator.skin import Skin
from facelatch_trainer.simulator.stereo import D435
from facelatch_trainer.subjects import FOR_MEASURING, Heads, Recipe, simulated
from facelatch_trainer.training.pipeline import Run
from facelatch_trainer.training.takes import gather_takes, probes_of
from facelatch_trainer.work import each

PEOPLE, SMALL, WRAPPED, SEED = 3200, 200, 1000, 2
# An enrolment has one frame a pose, with less noise, so that it stands for several.
ENROLMENT = Recipe(replace(D435, zoom=1), enrolment_frames=5, visits=0, noise=0.5)
VISIT = Recipe(replace(D435, zoom=1), enrolment_frames=0, visits=1, visit_frames=LOOKS_AT[1])


class Siblings(Heads):
    """Half of how each differs from the mean head and from plain skin is their sibling's."""

    def draw_person(self, rng, varied):
        sibling, other = super().draw_person(rng, varied), super().draw_person(rng, varied)

        def related(one, two, usual):
            return np.asarray(usual + 0.5 * (one - usual) + 0.75**0.5 * (two - usual), np.float32)

        usual = np.mean([np.log(self.plain(rng)) for _ in range(8)], axis=0)
        skin = related(*np.log([sibling.skin.infrared, other.skin.infrared]), usual)
        vertices_mm = related(sibling.vertices_mm, other.vertices_mm, self.kit.mean)
        return Person(vertices_mm, Skin.grey(np.exp(skin)))

    def plain(self, rng):
        return super().draw_person(rng, False).skin.infrared


def template(model, gather, subject):
    enrolment = gather(subject).enrolment
    return enrolment and Recognizer(model).make_template(enrolment)


def recording(model, gather, subject) -> Recording:
    views = [view for looks in gather(subject).visits for view in looks]
    looks = tuple(probes_of(views, model.reference))
    return Recording("", subject.name, looks, Verdict("no_face", ""))


def in_the_picture_of(victim: Recording, head: Recording, reference) -> Recording:
    views = (replace(look.face.measured, picture=victim.face.view.picture) for look in head.looks)
    return replace(head, looks=tuple(Probe.of(mend(view, reference)) for view in views))


def timed(visit: Recording, gallery: Recognizer):
    start = time.process_time()
    said = visit.judge(gallery)[0]
    return said, 1000 * (time.process_time() - start)


def by_nearest_neighbours(gallery: Recognizer):
    """In place of the ELM, the nearest shape; in place of SRC, the two nearest."""
    nearest = gallery.index.nearest
    return patch.multiple(
        gallery.index,
        by_elm=lambda shape, besides: (nearest(shape, 1, besides), np.inf),
        by_src=lambda shape, embedding, besides: nearest(shape, 2, besides, embedding),
    )


def try_all(model, templates, gather, members, numbered) -> dict[str, list]:
    rows, seen = defaultdict(list), partial(recording, model, gather)
    everyone = gallery_of(model, templates)
    few = gallery_of(model, {one.name: templates[one.name] for one in members})
    for number, subject, sibling in numbered:
        visit = seen(subject)
        said, best = visit.judge(everyone, besides=visit.owner)
        rows["best scores"].append(best.score or 0)
        rows[f"strangers let in among {PEOPLE - 1:,}"].append(said.outcome == "match")
        if number >= SMALL:
            rows[f"strangers let in among {SMALL}"].append(visit.judge(few)[0].outcome == "match")
        else:
            # The cache cannot name a class of this script.
            relative = recording(model, partial(gather_takes, model.finder, LOOKS_AT), sibling)
            rows["siblings let in"].append(relative.judge(few)[0].outcome == "match")
            said, ms = timed(seen(subject), everyone)
            with by_nearest_neighbours(everyone):
                plain, plain_ms = timed(seen(subject), everyone)
            for way, verdict, spent in (("ELM and SRC", said, ms), ("neighbours", plain, plain_ms)):
                rows[f"members admitted by {way}"].append(verdict.person_id == visit.owner)
                rows[f"  on the quick path of {way}"].append(verdict.path == "elm")
                rows[f"ms a visit by {way}"].append(spent)
        victim = SMALL <= number < SMALL + WRAPPED and seen(members[number % SMALL])
        if (
            victim
            and victim.looks
            and victim.face.view.kind
            and visit.looks
            and visit.face.view.kind
        ):
            wrapped = in_the_picture_of(victim, visit, model.reference).judge(few)[0]
            rows["a member's picture over another head let in"].append(wrapped.outcome == "match")
            rows["  called spoof"].append(wrapped.outcome == "spoof")
    return dict(rows)


def check_tail(model: Model, scores: np.ndarray) -> None:
    """The tail allows for every look that a door may take, and these visits have two."""
    for chance in (0.1, 0.03, 0.01, 0.003, 0.001):
        line = model.calibration.tail.score_at(chance / PEOPLE)
        expected, found = chance * len(scores), (scores > line).sum()
        print(f"  at most {expected:.0f} expected above {line:.2f}: {found}")
    print(
        f"  highest {scores.max():.2f}, threshold {model.calibration.threshold(PEOPLE, 1e-3):.2f}"
    )


def main(heads: Path, portraits: Path, networks: Path, cache: Path, folder: Path | None = None):
    model = Model.load(folder).with_networks(Networks.read(networks))
    source, gather = open_heads(heads, None, portraits, networks), Run(cache=cache).gatherer
    gather = gather(model.finder, LOOKS_AT)
    draw = partial(simulated, count=PEOPLE, seed=SEED, use=FOR_MEASURING)
    people, visitors = draw(source, ENROLMENT), draw(source, VISIT)
    made = each(partial(template, model, gather), people, "Enrolling")
    templates = {one.name: data for one, data in zip(people, made, strict=True) if data}
    members = [one for one in visitors[:SMALL] if one.name in templates]
    members += members[: SMALL - len(members)]
    numbered = list(
        zip(range(PEOPLE), visitors, draw(Siblings(**vars(source)), VISIT), strict=True)
    )
    rows, groups = defaultdict(list), [numbered[n::16] for n in range(16)]
    for part in each(partial(try_all, model, templates, gather, members), groups, "Visiting"):
        for name, values in part.items():
            rows[name] += values
    print(f"{len(templates):,} enrolled")
    check_tail(model, np.array(rows.pop("best scores")))
    for name, values in rows.items():
        figure = f"{np.mean(values):.1f}" if name.startswith("ms") else sum(values)
        print(f"{name:<46}{figure} of {len(values):,}")


if __name__ == "__main__":
    with parallel_config(n_jobs=-1):
        main(*map(Path, sys.argv[1:]))
