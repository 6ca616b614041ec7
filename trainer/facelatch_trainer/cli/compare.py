"""`facelatch-trainer compare`"""

from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import print_table, say
from facelatch.errors import FacelatchError
from facelatch_trainer.cli import lessons
from facelatch_trainer.cli.options import JobsOption

_PROTOCOL_HELP = (
    "frgc, bosphorus, bu3dfe, 3dtec, gavab, folders, simulated-scans or simulated-d435; "
    "or one of their protocols, such as frgc-neutral."
)


def compare(
    protocol: Annotated[str, typer.Argument(help=_PROTOCOL_HELP)],
    data: Annotated[
        Path, typer.Argument(exists=True, help="The database's folder, or ICT-FaceKit to simulate.")
    ],
    method: Annotated[
        list[str] | None,
        typer.Option(
            "--method", "-m", help="A method to run. Repeat it for more; the default is all."
        ),
    ] = None,
    degrade: Annotated[
        list[str] | None,
        typer.Option(help="Also spoil the probes: noise, decimation, holes, all, or noise-0.4."),
    ] = None,
    people: Annotated[int | None, typer.Option(min=2, help="Measure only so many.")] = None,
    train: lessons.TrainOption = None,
    train_people: lessons.TrainPeopleOption = lessons.TRAIN_PEOPLE,
    train_sensor: lessons.TrainSensorOption = None,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The report.")] = Path(
        "comparison.html"
    ),
    work: lessons.WorkOption = lessons.WORK,
    model: lessons.ModelOption = None,
    jobs: JobsOption = 0,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
) -> None:
    """Run the papers' methods and the door's under a protocol, and write one HTML report.

    Stop it at any time: the same command goes on where it was."""
    from facelatch_trainer.comparison.bench import Bench, Teachers
    from facelatch_trainer.comparison.measure import measure
    from facelatch_trainer.comparison.report import Section, write_report
    from facelatch_trainer.comparison.shelf import Shelf
    from facelatch_trainer.comparison.workers import workers
    from facelatch_trainer.databases import catalogue
    from facelatch_trainer.databases.degrade import degradations_named
    from facelatch_trainer.databases.protocols import make_trials, protocols_named
    from facelatch_trainer.methods.catalogue import choose
    from facelatch_trainer.methods.door import ModelAt

    database, protocols = protocols_named(protocol)
    found, degradations = ModelAt.find(model), degradations_named(degrade or [])
    methods = choose(method or [], found)
    samples = catalogue.load_samples(database, data, people)
    trials, skipped = make_trials(database, protocols, samples)
    simulated = database.startswith("simulated")
    facts = {"Data": f"{data.resolve().name} ({'simulated' if simulated else database})"}

    teachers = None
    if learners := [one.name for one in methods if one.learns]:
        if train is None and not simulated and database != "frgc":
            raise FacelatchError(f"{learners[0]} must learn from other people: give --train")
        source, sensor = train or data, train_sensor or catalogue.sensor_of(database)
        lesson = catalogue.load_teachers(source, sensor, train_people, samples)
        teachers = Teachers.of(lesson)
        facts["Learned from"] = f"{len(lesson.gallery)} other people of {source.resolve().name}"
    facts |= {
        "Door's model": found.id,
        **{f"Not run: {name}": why for name, why in skipped.items()},
    }

    out.parent.mkdir(parents=True, exist_ok=True)
    bench, sections = Bench(Shelf.open(work), found, teachers), []
    with workers(jobs, scheduler, bench.shelf.folder):
        for name, trial in trials.items():
            outcomes = measure(bench, methods, trial)
            degraded = {one: measure(bench, methods, trial, one) for one in degradations}
            sections.append(Section(name, trial, outcomes, degraded))
    write_report(out, sections, methods, facts)

    for section in sections:
        say(f"{section.protocol}: {section.summary}")
        for rows in filter(None, (section.table(), section.degraded_table())):
            print_table(list(rows[0]), [list(row.values()) for row in rows])
        for name, why in section.left_out.items():
            say(f"{name} is left out: it {why}")
    for name, why in skipped.items():
        say(f"{name} was not run: {why}")
    say(f"Wrote {out}")
