"""Choosing a report, and mailing one."""

from typing import Any

from django import forms

from facelatch_hub.console.form import Day, Form, names
from facelatch_hub.events.forms import Minute, PersonField
from facelatch_hub.models import Area, Door
from facelatch_hub.reports.catalogue import KINDS, Filters, Kind


class _Scoped(Form):
    door = forms.ChoiceField(required=False, choices=names(Door.objects.all(), "Any door"))
    person = PersonField(required=False)
    area = forms.ChoiceField(required=False, choices=names(Area.objects.all(), "The whole site"))

    def given(self) -> dict[str, Any]:
        values = self.cleaned_data | {"person": str(self.cleaned_data.get("person") or "")}
        return {key: value for key, value in values.items() if value}


class ReportForm(_Scoped):
    since = forms.CharField(label="From", required=False, widget=Day)
    until = forms.CharField(label="Until", required=False, widget=Day)
    at = forms.CharField(label="When, if not now", required=False, widget=Minute)

    def __init__(self, *args: Any, kind: Kind, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields = {key: self.fields[key] for key in kind.takes}
        for key in kind.needs:
            self.fields[key].required = True

    def filters(self) -> Filters:
        return Filters(**self.given())


class ScheduleForm(_Scoped):
    field_order = ("name", "report", "every", "to")

    name = forms.CharField(max_length=64, help_text="It is the subject of the mail.")
    report = forms.ChoiceField(
        choices=[(key, kind.title) for key, kind in KINDS.items() if not kind.needs]
    )
    every = forms.ChoiceField(
        choices={"day": "Day", "week": "Week, on Monday", "month": "Month, on the 1st"}
    )
    to = forms.CharField(max_length=2000, help_text="Email addresses, parted by commas.")

    def clean(self) -> dict[str, Any]:
        kind = KINDS.get(self.cleaned_data.get("report", ""))
        for key in ("door", "person", "area"):
            if kind and self.cleaned_data.get(key) and key not in kind.takes:
                self.add_error(key, f"“{kind.title}” cannot be limited to one {key}.")
        return self.cleaned_data

    def clean_to(self) -> list[str]:
        text: str = self.cleaned_data["to"]
        return text.replace(",", " ").replace(";", " ").split()
