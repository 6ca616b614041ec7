"""The weekly hours editor: rows of days and times, to and from spans like `mon-fri 08:00-18:00`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django import forms
from django.utils import timezone

from facelatch.door.hours import DAY_MIN, HOLIDAY, WEEK, parse
from facelatch_hub.access import holidays

DAYS = (*WEEK, HOLIDAY)
MOST_ROWS = 50


@dataclass(frozen=True)
class Row:
    """As typed. With neither time it is the whole day."""

    days: Collection[str] = ()
    start: str = ""
    end: str = ""

    @classmethod
    def of(cls, span: str) -> "Row":
        period = parse(span)
        if period.end_min - period.start_min == DAY_MIN:
            return cls(period.days)
        start, end = (divmod(at % DAY_MIN, 60) for at in (period.start_min, period.end_min))
        return cls(period.days, "{:02}:{:02}".format(*start), "{:02}:{:02}".format(*end))

    def as_span(self) -> str:
        if not self.days:
            raise forms.ValidationError("Choose its days, or remove it.")
        if not (self.start or self.end):
            return _written(self.days)
        if not (self.start and self.end) or self.start == self.end:
            raise forms.ValidationError("Give two different times, or neither for the whole day.")
        return f"{_written(self.days)} {self.start}-{self.end.replace('00:00', '24:00')}"


class HoursEditor(forms.Widget):
    template_name = "console/forms/hours.html"
    use_fieldset = True

    def value_from_datadict(self, data: Any, files: Mapping[str, Any], name: str) -> Any:
        if data.get(name) != "limited":
            return None
        rows = (
            Row(
                [day for day in DAYS if day in data.getlist(f"{name}-{n}-days")],
                data.get(f"{name}-{n}-start", ""),
                data.get(f"{name}-{n}-end", ""),
            )
            for n in range(MOST_ROWS)
        )
        return [row for row in rows if row.days or row.start or row.end]

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        rows = [Row.of(each) if isinstance(each, str) else each for each in value or ()]
        return {
            "name": name,
            "otherwise": self.attrs["otherwise"],
            "limited": value is not None,
            "rows": rows or [Row(WEEK[:5], "08:00", "18:00")],
            "days": DAYS,
            "most": MOST_ROWS,
            "holidays": [day for day in holidays.of_site() if day >= timezone.localdate()],
        }


class HoursField(forms.Field):
    """Cleans to spans, or to None when the hours are as `otherwise` says."""

    def __init__(self, otherwise: str, **options: Any) -> None:
        super().__init__(required=False, widget=HoursEditor({"otherwise": otherwise}), **options)

    def clean(self, value: list[Row] | None) -> list[str] | None:
        if value == []:
            raise forms.ValidationError("Choose at least one day.")
        spans = []
        for number, row in enumerate(value or (), 1):
            try:
                spans.append(row.as_span())
            except forms.ValidationError as error:
                raise forms.ValidationError(f"Row {number}: {error.message}") from None
        return None if value is None else spans


def _written(days: Collection[str]) -> str:
    if set(days) == set(DAYS):
        return "daily"
    runs = [list(run) for chosen, run in groupby(WEEK, days.__contains__) if chosen]
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(run) for run in runs]
    return ",".join(parts + [HOLIDAY] * (HOLIDAY in days))
