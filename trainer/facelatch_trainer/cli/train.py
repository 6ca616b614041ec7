"""`facelatch-trainer train`"""

from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import say
from facelatch.errors import FacelatchError
from facelatch_trainer.cli.options import (
    HEADS_HELP,
    JobsOption,
    MakeHumanOption,
    NetworksOption,
    PortraitsOption,
    SeedOption,
    make_empty_folder,
    open_heads,
)

_QUICK_PEOPLE = 150


def train(
    out: Annotated[Path, typer.Argument(help="A new folder for the model.")],
    heads: Annotated[Path | None, typer.Option(help=f"Simulate people. {HEADS_HELP}")] = None,
    captures: Annotated[
        Path | None, typer.Option(help="Or learn from a folder with enroll/ and visits/.")
    ] = None,
    people: Annotated[
        int, typer.Option(min=10, max=20_000, help="How many people to simulate.")
    ] = 2000,
    quick: Annotated[
        bool,
        typer.Option("--quick", help=f"A rough model in minutes, from {_QUICK_PEOPLE} people."),
    ] = False,
    finder: Annotated[bool, typer.Option(help="Learn anew to find and follow faces too.")] = False,
    makehuman: MakeHumanOption = None,
    portraits: PortraitsOption = None,
    calibrate: Annotated[
        Path | None,
        typer.Option(help="Other, real people (enroll/ and visits/) to set the thresholds on."),
    ] = None,
    networks: NetworksOption = None,
    photographs: Annotated[
        Path | None,
        typer.Option(help="Real photographs, in a folder a person, for the network's spread."),
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="Keep the gathered faces here, unencrypted, for next time.")
    ] = None,
    seed: SeedOption = 0,
    jobs: JobsOption = 0,
) -> None:
    """Learn a model, and export it as ONNX and NumPy files."""
    from joblib import parallel_config

    from facelatch.model import Model
    from facelatch.networks import Networks
    from facelatch_trainer.subjects import in_folder
    from facelatch_trainer.training.export import export
    from facelatch_trainer.training.pipeline import Run, train_on_captures, train_on_simulated

    if (heads is None) == (captures is None):
        raise FacelatchError("give either --heads, to simulate people, or --captures")
    if photographs and not networks:
        raise FacelatchError("--photographs are for the network: give --networks too")
    real = in_folder(calibrate) if calibrate else ()
    run = Run(seed, real, cache, Networks.read(networks) if networks else None, photographs, finder)
    source = open_heads(heads, makehuman, portraits, networks) if heads else None
    subjects = in_folder(captures) if captures else ()
    make_empty_folder(out)
    with parallel_config(n_jobs=jobs or -1):
        model = (
            train_on_simulated(source, min(people, _QUICK_PEOPLE) if quick else people, run)
            if source
            else train_on_captures(subjects, run)
        )
    export(model, out)
    say(f"Wrote model {Model.load(out).id} to {out}")
    say("Measure it on other people with `facelatch-trainer evaluate` before a door uses it.")
