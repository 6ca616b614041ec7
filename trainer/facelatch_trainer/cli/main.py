"""The `facelatch-trainer` command."""

from facelatch.cli.options import new_app, run_app
from facelatch_trainer.cli import compare, evaluate, show, simulate, train

app = new_app("Simulate people, train a model, and measure it.")
app.command()(simulate.simulate)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(compare.compare)
app.command()(show.show)


def main() -> None:
    run_app(app, "facelatch-trainer")
