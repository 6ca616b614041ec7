"""The `facelatch-trainer` command."""

import typer

from facelatch.cli.options import run_app
from facelatch_trainer.cli import compare, evaluate, show, simulate, train

app = typer.Typer(
    help="Simulate people, train a model, and measure it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(simulate.simulate)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(compare.compare)
app.command()(show.show)


def main() -> None:
    run_app(app, "facelatch-trainer")
