"""Recipients, a test, and mutes."""

from django import forms

from facelatch_hub.console.form import Form, names
from facelatch_hub.models import Door

SEVERITIES = {
    "critical": "Critical: forced doors, duress, fire",
    "warning": "Warning: faults, and doors left open",
    "notice": "Notice: nothing urgent",
}


class SeveritiesForm(Form):
    severities = forms.MultipleChoiceField(
        label="Mail them about",
        choices=SEVERITIES | {"bell": "Bell: someone is ringing at a door"},
        widget=forms.CheckboxSelectMultiple,
    )


class RecipientForm(SeveritiesForm):
    field_order = ("address",)

    address = forms.EmailField(label="Email address")


class TestForm(Form):
    severity = forms.ChoiceField(choices=SEVERITIES)


class MuteForm(Form):
    door = forms.ChoiceField(
        label="Where?",
        required=False,
        choices=names(Door.objects.exclude(board=None), "The whole site"),
    )
    hours = forms.TypedChoiceField(
        label="For how long?",
        coerce=int,
        choices={1: "1 hour", 4: "4 hours", 8: "8 hours", 24: "1 day"},
    )
    reason = forms.CharField(required=False, max_length=200)
