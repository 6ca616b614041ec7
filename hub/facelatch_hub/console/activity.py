"""Visits counted by hour or day, in one query, and laid out as bar charts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from datetime import timezone as zones

from django.db.models import Avg, Case, Count, Q, When
from django.utils import timezone

from facelatch_hub.models import Event

_ADMITTED, _REFUSED = Q(result=Event.Result.GRANTED), Q(result=Event.Result.REFUSED)
_BAR_SHARE = 0.7
_LEAST_PERCENT = 2.5  # so that one visit among thousands is still seen


@dataclass
class Period:
    label: str
    admitted: int = 0
    refused: int = 0
    timed: int = 0  # visits judged by face; a card takes no time
    mean_ms: float | None = None


@dataclass(frozen=True)
class Bar:
    """In percent of the plot, from its top left."""

    label: str
    value: int
    x: float
    width: float
    height: float

    @property
    def y(self) -> float:
        return round(100 - self.height, 2)


@dataclass(frozen=True)
class Chart:
    title: str
    figure: int | None
    unit: str
    top: int
    bars: list[Bar]

    @property
    def axis(self) -> list[str]:
        return [self.bars[index].label for index in (0, len(self.bars) // 2, -1)]


def last_hours() -> dict[datetime, str]:
    """Each period's start, and its name. Counted in UTC, since clocks change."""
    hour = timezone.localtime().replace(minute=0, second=0, microsecond=0).astimezone(zones.utc)
    starts = (hour - timedelta(hours=ago) for ago in range(23, -1, -1))
    return {start: f"{timezone.localtime(start):%H:%M}" for start in starts}


def last_days() -> dict[datetime, str]:
    day = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    starts = (day - timedelta(ago) for ago in range(6, -1, -1))
    return {start: f"{start:%a} {start.day}" for start in starts}


def count(door_ids: Collection[int], periods: dict[datetime, str]) -> dict[int, list[Period]]:
    found = {door: [Period(name) for name in periods.values()] for door in door_ids}
    starts = list(periods)
    # Comparisons, since SQLite truncates a time by calling Python for every row.
    period = Case(*(When(time__gte=starts[n], then=n) for n in reversed(range(len(starts)))))
    lately = Event.objects.filter(door__in=door_ids, time__range=(starts[0], timezone.now()))
    rows = lately.values("door", period=period).annotate(
        admitted=Count("pk", _ADMITTED),
        refused=Count("pk", _REFUSED),
        timed=Count("pk", Q(ms__gt=0)),
        mean_ms=Avg("ms", filter=Q(ms__gt=0)),
    )
    for row in rows:
        each = found[row["door"]][row["period"]]
        each.admitted, each.refused = row["admitted"], row["refused"]
        each.timed, each.mean_ms = row["timed"], row["mean_ms"]
    return found


def totals(since: datetime) -> dict[str, int]:
    """Over all doors."""
    lately = Event.objects.filter(time__range=(since, timezone.now()))
    return lately.aggregate(admitted=Count("pk", _ADMITTED), refused=Count("pk", _REFUSED))


def admissions(periods: Sequence[Period]) -> Chart:
    values = [each.admitted for each in periods]
    return _chart("Admitted", sum(values), "", periods, values)


def refusals(periods: Sequence[Period]) -> Chart:
    values = [each.refused for each in periods]
    return _chart("Refused", sum(values), "", periods, values)


def decision_time(periods: Sequence[Period]) -> Chart:
    timed = sum(each.timed for each in periods)
    total_ms = sum(each.timed * (each.mean_ms or 0) for each in periods)
    mean_ms = round(total_ms / timed) if timed else None
    values = [round(each.mean_ms or 0) for each in periods]
    return _chart("Average decision time", mean_ms, "ms", periods, values)


def _chart(
    title: str, figure: int | None, unit: str, periods: Sequence[Period], values: list[int]
) -> Chart:
    top, pitch = _round_up(max(values)), 100 / len(values)
    bars = [
        Bar(
            period.label,
            value,
            x=round(pitch * (index + (1 - _BAR_SHARE) / 2), 2),
            width=round(pitch * _BAR_SHARE, 2),
            height=round(max(100 * value / top, _LEAST_PERCENT), 2),
        )
        for index, (period, value) in enumerate(zip(periods, values, strict=True))
    ]
    return Chart(title, figure, unit, top, bars)


def _round_up(most: int) -> int:
    """To the next number that suits the top of an axis."""
    scale: int = 10 ** (len(str(most)) - 1)
    return next(step * scale for step in (2, 3, 4, 6, 8, 10) if step * scale >= most)
