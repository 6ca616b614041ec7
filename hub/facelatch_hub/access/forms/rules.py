"""A door's mode, timings, hours and areas."""

from typing import Any

from django import forms
from pydantic import BaseModel

from facelatch_hub.access import policy
from facelatch_hub.access.forms.hours import HoursField
from facelatch_hub.console.form import EditingForm, names
from facelatch_hub.doors import areas
from facelatch_hub.models import Area, Door

MODES = {"face": "Face", "face-or-card": "Face or card", "card-and-face": "Card, then face"}
SETTINGS = ("mode", "require_pin", "release_s", "longer_release_s", "held_open_s", "hold_open")


class DoorRules(BaseModel):
    """As the hub wants them."""

    mode: str
    require_pin: bool
    release_s: float
    longer_release_s: float
    held_open_s: float
    hold_open: list[str] | None
    outer: str
    inner: str

    @classmethod
    def of(cls, door: Door) -> "DoorRules":
        values, (outer, inner) = policy.settings_of(door), areas.sides_of(door)
        hours = list(values["hold_open"]) or None
        return cls(**values | {"hold_open": hours, "outer": outer or "", "inner": inner or ""})


class RulesForm(EditingForm):
    mode = forms.ChoiceField(label="People get in by", choices=MODES, widget=forms.RadioSelect)
    require_pin = forms.BooleanField(label="And then a PIN", required=False)
    release_s = forms.FloatField(
        label="Seconds that it stays unlocked", min_value=0.1, max_value=60
    )
    longer_release_s = forms.FloatField(
        label="For those who need longer", min_value=0.1, max_value=120
    )
    held_open_s = forms.FloatField(
        label="Seconds until it counts as left open", min_value=1, max_value=3600
    )
    hold_open = HoursField("Never", label="Keep it unlocked for anyone")
    outer = forms.ChoiceField(
        label="It leads from", required=False, choices=names(Area.objects.all(), "Outside")
    )
    inner = forms.ChoiceField(
        label="Into", required=False, choices=names(Area.objects.all(), "No area")
    )

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        if values.get("outer") and not values.get("inner"):
            self.add_error(
                "inner", "Choose the area that it leads into, or have it lead from Outside."
            )
        return values

    def changed_settings(self) -> dict[str, Any]:
        """Only these, so that the rest go on following the site and the door's own config."""
        was, now = self.initial, self.cleaned_data
        return {
            key: () if now[key] is None else now[key] for key in SETTINGS if now[key] != was[key]
        }
