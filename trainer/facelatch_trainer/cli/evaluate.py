"""`facelatch-trainer evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import print_table, say
from facelatch_trainer.cli.options import JobsOption, NetworksOption


def evaluate(
    folder: Annotated[Path, typer.Argument(help="Holds enroll/NAME and visits/NAME-1, -2, ...")],
    out: Annotated[Path, typer.Option(help="For scores.json and report.html.")] = Path(
        "evaluation"
    ),
    model: Annotated[
        Path | None, typer.Option(help="A model's folder. By default, the shipped one.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(help="Another model's folder, to measure beside it.")
    ] = None,
    networks: NetworksOption = None,
    picture: Annotated[bool, typer.Option(help="Use the captures' pictures.")] = True,
    jobs: JobsOption = 0,
) -> None:
    """Measure a model on enrolments and visits, as a door would decide them."""
    from joblib import parallel_config

    from facelatch.model import Model
    from facelatch.networks import Networks
    from facelatch_trainer.evaluation import report, trials
    from facelatch_trainer.subjects import DepthOnly, in_folder

    pretrained, subjects = Networks.read(networks) if networks else None, in_folder(folder)
    folders = {out: model} | ({out / "against": against} if against else {})
    models = {place: Model.load(one).with_networks(pretrained) for place, one in folders.items()}
    if not picture:
        subjects = [DepthOnly(subject) for subject in subjects]
    source, columns = folder.resolve().name + ("" if picture else ", depth only"), []
    for place, loaded in models.items():
        place.mkdir(mode=0o700, parents=True, exist_ok=True)  # the report shows faces
        with parallel_config(n_jobs=jobs or -1):
            evaluation = trials.evaluate(loaded, subjects, source)
        (place / "scores.json").write_text(evaluation.scores.model_dump_json(), "utf-8")
        (place / "report.html").touch(0o600)
        report.write_report(evaluation, place / "report.html")
        columns.append(report.headline(evaluation.scores))
        for name, why in evaluation.scores.refused.items():
            say(f"{name} was not enrolled: {why}")
        say(f"Wrote {place / 'scores.json'} and {place / 'report.html'}")
    rows = [[name, *(str(column.get(name, "")) for column in columns)] for name in columns[0]]
    print_table(["", *(one.id for one in models.values())], rows)
