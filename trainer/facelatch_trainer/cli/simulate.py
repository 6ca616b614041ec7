"""`facelatch-trainer simulate`"""

from dataclasses import replace
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.options import say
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

if TYPE_CHECKING:
    from facelatch_trainer.subjects import Subject


class Camera(str, Enum):
    SCANNER = "scanner"
    D415 = "d415"
    D435 = "d435"
    TOF = "tof"


class Days(str, Enum):
    STUDIO = "studio"
    EVERYDAY = "everyday"
    UNSEEN = "unseen"


def simulate(
    out: Annotated[Path, typer.Argument(help="A new folder, for enroll/ and visits/.")],
    heads: Annotated[Path, typer.Option(help=HEADS_HELP)],
    people: Annotated[int, typer.Option(min=1, max=100_000, help="People to enrol.")] = 20,
    strangers: Annotated[int, typer.Option(min=0, max=100_000, help="People who only visit.")] = 0,
    visits: Annotated[int, typer.Option(min=0, max=100, help="Visits a person.")] = 2,
    sensor: Annotated[Camera, typer.Option(help="The camera.")] = Camera.D435,
    days: Annotated[
        Days,
        typer.Option(help="Bare faces; glasses, hats and daylight; or styles never trained on."),
    ] = Days.EVERYDAY,
    makehuman: MakeHumanOption = None,
    portraits: PortraitsOption = None,
    networks: NetworksOption = None,
    enrolment_frames: Annotated[
        int, typer.Option(min=1, max=1000, help="Frames in an enrolment.")
    ] = 30,
    visit_frames: Annotated[int, typer.Option(min=1, max=1000, help="Frames in a visit.")] = 15,
    distance_mm: Annotated[
        tuple[int, int], typer.Option(help="Nearest and farthest visit, from 350 to 1000.")
    ] = (500, 700),
    turn_deg: Annotated[float, typer.Option(min=0, max=45, help="Most yaw and pitch.")] = 12,
    fixed_noise: Annotated[
        float,
        typer.Option(min=0, max=1, help="The share of a scanner's or tof's noise that repeats."),
    ] = 0,
    picture: Annotated[bool, typer.Option(help="Infrared as well as depth.")] = True,
    seed: SeedOption = 0,
    jobs: JobsOption = 0,
) -> None:
    """Render captures of made-up people, none of whom any model is trained on."""
    from joblib import parallel_config

    from facelatch_trainer.simulator.appearance import POPULATIONS
    from facelatch_trainer.simulator.sensor import SENSORS, RangeSensor
    from facelatch_trainer.subjects import FOR_MEASURING, Recipe, simulated
    from facelatch_trainer.work import each

    if not 350 <= distance_mm[0] <= distance_mm[1] <= 1000:
        raise typer.BadParameter(
            "give two rising distances from 350 to 1000", param_hint="--distance-mm"
        )
    camera = SENSORS[sensor.value]
    recipe = Recipe(
        replace(camera, fixed_share=fixed_noise) if isinstance(camera, RangeSensor) else camera,
        POPULATIONS[days.value],
        enrolment_frames,
        visits=visits,
        visit_frames=visit_frames,
        visit_mm=distance_mm,
        turn_deg=turn_deg,
        picture="infrared" if picture else None,
        varied=0.5 if makehuman else 0,
        whole=True,
    )
    source = open_heads(heads, makehuman, portraits, networks)
    draw = partial(simulated, source, count=people + strangers, seed=seed, use=FOR_MEASURING)
    subjects = draw(recipe)[:people] + draw(replace(recipe, enrolment_frames=0))[people:]
    make_empty_folder(out)
    with parallel_config(n_jobs=jobs or -1):
        captures = sum(each(partial(_write, out.resolve()), subjects, "Rendering"))
    say(f"Wrote {captures:,} captures to {out}")


def _write(out: Path, subject: "Subject") -> int:
    from facelatch.capture.folder import write_folder

    captures = {out / "visits" / name: frames for name, frames in subject.visits().items()}
    if enrolment := subject.enrolment():
        captures[out / "enroll" / subject.name] = enrolment
    for folder, frames in captures.items():
        write_folder(folder, frames)
    return len(captures)
