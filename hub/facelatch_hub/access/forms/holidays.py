"""Adding and removing holidays."""

from typing import Any

from django import forms
from django.utils import timezone

from facelatch_hub.console.form import Day, Form


class HolidayForm(Form):
    first = forms.DateField(label="Day", widget=Day)
    last = forms.DateField(label="Until, if it is several days", required=False, widget=Day)

    def clean(self) -> dict[str, Any]:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and not 0 <= (last - first).days < 62:
            self.add_error("last", "This must be after the first day, and within two months of it.")
        elif first and (last or first) < timezone.localdate():
            self.add_error("last" if last else "first", "This day has passed.")
        return self.cleaned_data


class HolidayRunForm(Form):
    days = forms.IntegerField(required=False, min_value=1)
