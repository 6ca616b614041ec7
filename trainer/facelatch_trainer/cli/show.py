"""`facelatch-trainer show`"""

from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import say
from facelatch.errors import FacelatchError
from facelatch_trainer.cli import lessons
from facelatch_trainer.cli.options import JobsOption


def show(
    method: Annotated[str, typer.Argument(help="Such as lndp-wesc, pyramid-si, elbp or ogm.")],
    capture: Annotated[Path, typer.Argument(exists=True, help="Or one scan of a database.")],
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="The picture. By default, METHOD.png.")
    ] = None,
    train: lessons.TrainOption = None,
    train_people: lessons.TrainPeopleOption = lessons.TRAIN_PEOPLE,
    train_sensor: lessons.TrainSensorOption = None,
    work: lessons.WorkOption = lessons.WORK,
    model: lessons.ModelOption = None,
    jobs: JobsOption = 0,
) -> None:
    """Draw a method's maps and keypoints for a capture and, with --train, its patch weights."""
    from facelatch.face.grid import shaded
    from facelatch_trainer.comparison.bench import Bench, Teachers
    from facelatch_trainer.comparison.measure import prepare
    from facelatch_trainer.comparison.sheet import draw_sheet
    from facelatch_trainer.comparison.shelf import Shelf
    from facelatch_trainer.comparison.workers import workers
    from facelatch_trainer.databases.catalogue import load_teachers
    from facelatch_trainer.databases.samples import OnDisk
    from facelatch_trainer.methods.catalogue import choose
    from facelatch_trainer.methods.coding import Coded
    from facelatch_trainer.methods.door import ModelAt
    from facelatch_trainer.methods.interface import Panel
    from facelatch_trainer.methods.portrait import make_portrait

    found = ModelAt.find(model)
    (chosen,) = choose([method], found)
    out = out or Path(f"{chosen.name}.png")
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise FacelatchError(f"{out} must end in .png, .svg or .pdf")
    face = make_portrait(list(OnDisk.at(capture).frames()), found.load(), enrol=False)
    if face is None:
        raise FacelatchError(f"{capture}: no face was found")

    descriptors = [matcher.descriptor for matcher in chosen.matchers]
    has_weights = any(isinstance(descriptor, Coded) for descriptor in descriptors)
    learned = dict.fromkeys(descriptors)
    if train and has_weights:
        teachers = Teachers.of(load_teachers(train, train_sensor or "scanner", train_people, []))
        bench = Bench(Shelf.open(work), found, teachers)
        with workers(jobs, None, work):
            prepare(bench, [chosen], [])
        learned = {descriptor: bench.learned(descriptor) for descriptor in descriptors}
    panels = [panel for one in descriptors for panel in one.draw(face, learned[one])]
    if not panels:
        raise FacelatchError(f"{capture} has no picture, which {chosen.name} needs")

    out.touch(0o600)  # it shows a face
    draw_sheet(chosen.title, [Panel("face", shaded(face.view.depth_mm)), *panels]).savefig(out)
    say(
        f"Wrote {out}"
        + (". Give --train for the patch weights." if has_weights and not train else "")
    )
