"""A comparison as one HTML page, and as rows of text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from facelatch_trainer.comparison import published
from facelatch_trainer.comparison.measure import FALSE_ACCEPTS, STRANGERS_LET_IN, Figures
from facelatch_trainer.databases.protocols import Trial
from facelatch_trainer.evaluation.page import chart_url, new_chart, write_page
from facelatch_trainer.methods.interface import Method

Outcomes = dict[str, Figures | str]

_CURVES_A_CHART = 8


@dataclass(frozen=True, eq=False)
class Section:
    """One protocol's outcomes by method, and the same for each degradation of its probes."""

    protocol: str
    trial: Trial
    outcomes: Outcomes
    degraded: dict[str, Outcomes]

    @property
    def measured(self) -> dict[str, Figures]:
        return {name: one for name, one in self.outcomes.items() if isinstance(one, Figures)}

    @property
    def left_out(self) -> dict[str, str]:
        return {name: one for name, one in self.outcomes.items() if isinstance(one, str)}

    @property
    def summary(self) -> str:
        people = len({sample.person for sample in self.trial.gallery})
        enrolled, probes = len(self.trial.gallery), len(self.trial.probes)
        return f"{enrolled:,} enrolled captures of {people:,} people, and {probes:,} probes"

    def table(self) -> list[dict[str, str]]:
        return [self._row(name, figures) for name, figures in self.measured.items()]

    def degraded_table(self) -> list[dict[str, str]]:
        """Rank-1."""
        columns = {"As taken": self.outcomes, **self.degraded}
        return [
            {"Method": name, **{title: _rank_1(one[name]) for title, one in columns.items()}}
            for name in (self.measured if self.degraded else ())
        ]

    def charts(self) -> list[tuple[str, str]]:
        """A CMC and a ROC chart for every few methods."""
        names, pairs = list(self.measured), []
        impostors = max(int((~self.trial.same_person).sum()), 10)
        resolved = 1 / impostors <= FALSE_ACCEPTS
        for start in range(0, len(names), _CURVES_A_CHART):
            cmc_chart, cmc = new_chart("Rank", "Probes identified")
            roc_chart, roc = new_chart("False accepts", "Probes verified")
            for name in names[start : start + _CURVES_A_CHART]:
                figures = self.measured[name]
                cmc.plot(np.arange(len(figures.cmc)) + 1, figures.cmc, label=name)
                roc.semilogx(FALSE_ACCEPTS[resolved], figures.roc[resolved], label=name)
            cmc.xaxis.set_major_locator(MaxNLocator(integer=True))
            for axes in (cmc, roc):
                axes.yaxis.set_major_formatter(PercentFormatter(1))
                axes.set_ylim(top=1 + 0.03 * (1 - axes.get_ylim()[0]))
                axes.legend(fontsize="small", loc="lower right")
            pairs.append((chart_url(cmc_chart), chart_url(roc_chart)))
        return pairs

    def _row(self, name: str, figures: Figures) -> dict[str, str]:
        row = {"Method": name}
        for title, ours, papers in (
            ("Rank-1", figures.cmc[0], published.RANK_1),
            ("Verified at 0.1%", figures.verification, published.VERIFICATION),
        ):
            theirs = papers.get(self.protocol, {}).get(name)
            row[title] = f"{ours:.1%}" + ("" if theirs is None else f" (paper {theirs:g}%)")
        for index, share in enumerate(STRANGERS_LET_IN):
            rates = figures.open_set
            row[f"Open set at {share:.0%}"] = "–" if rates is None else f"{rates[index]:.1%}"
        row["Unscored"] = str(figures.unscored)
        row["ms a probe"] = f"{figures.describe_ms:.1f} + {figures.match_ms:.1f}"
        return row


def write_report(
    path: Path, sections: Sequence[Section], methods: Sequence[Method], facts: dict[str, str]
) -> None:
    titles = {method.name: method.title for method in methods}
    write_page(path, "comparison.html", sections=sections, titles=titles, facts=facts)


def _rank_1(outcome: Figures | str) -> str:
    return f"{outcome.cmc[0] if isinstance(outcome, Figures) else 0:.1%}"
