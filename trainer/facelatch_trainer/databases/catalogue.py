"""From a database's name and a path to its samples, and to other people for learning from."""

from pathlib import Path

from facelatch.errors import FacelatchError
from facelatch_trainer.databases.names import find_scans, recognise
from facelatch_trainer.databases.protocols import (
    FRGC_V1,
    Split,
    Trial,
    enrolments_against_visits,
    first_against_rest,
)
from facelatch_trainer.databases.samples import Sample, filmed, in_folders
from facelatch_trainer.subjects import FOR_MEASURING, FOR_TRAINING

_FRGC_PEOPLE = 466
_MOST_PROBES_A_TEACHER = 4


def sensor_of(database: str) -> str:
    return "d435" if database == "simulated-d435" else "scanner"


def load_samples(database: str, path: Path, people: int | None) -> list[Sample]:
    """Of the first `people` only, if that is given."""
    if database.startswith("simulated"):
        return filmed(path, sensor_of(database), people or _FRGC_PEOPLE, FOR_MEASURING)
    samples = in_folders(path) if database == "folders" else find_scans(database, path)
    measured = (sample.person for sample in samples if FRGC_V1 not in sample.tags)
    chosen = set(list(dict.fromkeys(measured))[:people])
    return [sample for sample in samples if sample.person in chosen]


def load_teachers(path: Path, sensor: str, people: int, measured: list[Sample]) -> Trial:
    """Up to `people` from any database, folder or head model, none of whom is measured."""
    split: Split
    if (path / "enroll").is_dir():
        split, samples = enrolments_against_visits, in_folders(path)
    elif database := recognise(path):
        split, samples = first_against_rest, find_scans(database, path)
        samples = [sample for sample in samples if FRGC_V1 in sample.tags] or samples
    else:
        return enrolments_against_visits(filmed(path, sensor, people, FOR_TRAINING))
    taken = {sample.person for sample in measured}
    trial = split([sample for sample in samples if sample.person not in taken])
    theirs = {s.person: [p for p in trial.probes if p.person == s.person] for s in trial.gallery}
    gallery = [sample for sample in trial.gallery if theirs[sample.person]][:people]
    probes = []
    for sample in gallery:
        own = theirs[sample.person]
        probes += own[:: -(-len(own) // _MOST_PROBES_A_TEACHER)]
    if len(gallery) < 3:
        raise FacelatchError(
            f"{path} has fewer than three people to learn from, with two captures each, "
            "who are not being measured: give another --train"
        )
    return Trial(gallery, probes)
