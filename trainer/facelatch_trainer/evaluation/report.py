"""The evaluation's report."""

from collections import Counter
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from facelatch.face import grid
from facelatch_trainer.evaluation import metrics
from facelatch_trainer.evaluation.metrics import Rate, rate
from facelatch_trainer.evaluation.page import chart_url, new_chart, picture_url, write_page
from facelatch_trainer.evaluation.scores import Scores, Trial
from facelatch_trainer.evaluation.trials import DEEPEST_RANK, Case, Evaluation

_ADMITTED, _MISTAKEN = attrgetter("admitted"), attrgetter("mistaken")
_MEMBERS, _STRANGERS = "#1f7a4d", "#c0392b"


def headline(scores: Scores) -> dict[str, Rate]:
    members, strangers = scores.members, scores.strangers
    return {
        "Members admitted": rate(members, _ADMITTED),
        "Members taken for someone else": rate(members, _MISTAKEN),
        "Strangers let in": rate(strangers, _MISTAKEN),
        "Right person first": rate(members, lambda trial: trial.rank == 1),
        "Members admitted at 1% stranger accepts": metrics.admitted_at(members, strangers, 0.01),
        "Members' visits settled by the ELM": rate(members, lambda trial: trial.path == "elm"),
        "Strangers' visits settled by the ELM": rate(strangers, lambda trial: trial.path == "elm"),
    }


def write_report(evaluation: Evaluation, path: Path) -> None:
    scores = evaluation.scores
    whole = scores.members + scores.strangers
    everyone = max(trial.gallery_size for trial in scores.trials)
    write_page(
        path,
        "evaluation.html",
        scores=scores,
        enrolled=everyone,
        headline=headline(scores),
        charts=_charts(scores) if scores.members and scores.strangers else {},
        splits={
            "Turn of the head": _split(whole, lambda t: _band(t.turn_deg, 10, "°")),
            "Distance": _split(whole, lambda t: _band(t.distance_mm, 100, " mm")),
            "People enrolled": _split(scores.trials, lambda t: _size(t, everyone)),
        },
        reasons=Counter(t.reason for t in scores.members if not t.admitted).most_common(),
        cases={
            "Members who scored lowest": list(map(_case, evaluation.weakest_members)),
            "Strangers who scored highest": list(map(_case, evaluation.nearest_strangers)),
        },
    )


def _band(value: float | None, width: int, unit: str) -> tuple[float, str]:
    if value is None:
        return np.inf, "no usable face"
    low = int(value // width * width)
    return low, f"{low}–{low + width}{unit}"


def _size(trial: Trial, everyone: int) -> tuple[float, str]:
    size = everyone if trial.whole_gallery else trial.gallery_size
    return size, f"{size:,}"


def _split(
    trials: list[Trial], group: Callable[[Trial], tuple[float, str]]
) -> dict[str, tuple[Rate, Rate]]:
    rows = {}
    for key in sorted(set(map(group, trials))):
        chosen = [trial for trial in trials if group(trial) == key]
        members, strangers = ([t for t in chosen if t.member == side] for side in (True, False))
        rows[key[1]] = rate(members, _ADMITTED), rate(strangers, _MISTAKEN)
    return rows


def _charts(scores: Scores) -> dict[str, str]:
    members = metrics.member_scores(scores.members)
    strangers = metrics.stranger_scores(scores.strangers)

    histogram, axes = new_chart("Score", "Visits")
    finite = [side[np.isfinite(side)] for side in (members, strangers)]
    edges = np.histogram_bin_edges(np.concatenate(finite), 40).tolist()
    axes.hist(finite[0], edges, color=_MEMBERS, alpha=0.7, label="Members")
    axes.hist(finite[1], edges, color=_STRANGERS, alpha=0.7, label="Strangers, at their best")
    axes.axvline(scores.threshold, color="black", linestyle="--", label="Threshold")
    axes.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)

    trade_off, axes = new_chart("Strangers accepted", "Members missed")
    accepted, missed = metrics.trade_off(members, strangers)
    axes.step(accepted, missed, where="post", color=_MEMBERS, linewidth=2, clip_on=False)
    axes.set(xscale="log", ylim=(0, max(0.05, 1.1 * missed.max(initial=0))))
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.yaxis.set_major_formatter(PercentFormatter(1))

    cumulative, axes = new_chart("Rank", "Right person at this rank or better")
    shares = metrics.cumulative_match(scores.members, DEEPEST_RANK)
    axes.plot(np.arange(1, DEEPEST_RANK + 1), shares, "o-", color=_MEMBERS, clip_on=False)
    axes.set_ylim(min(0.95, shares[0] - 0.01), 1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return {
        "Scores": chart_url(histogram),
        "Misses against stranger accepts": chart_url(trade_off),
        "Cumulative match": chart_url(cumulative),
    }


def _case(case: Case) -> dict[str, object]:
    trial, face = case
    view = face.view
    maps = [grid.shaded(view.depth_mm) * np.where(view.seen, 1, 0.35)]
    if view.picture is not None:
        maps.append(np.exp(view.picture) / 1.5)
    return {"trial": trial, "face": face, "url": picture_url(np.hstack(maps))}
