"""A group's doors and hours."""

from django import forms

from facelatch_hub.access.forms.hours import HoursField
from facelatch_hub.console.form import EditingForm, names
from facelatch_hub.models import Door


class GroupForm(EditingForm):
    name = forms.CharField(max_length=128, widget=forms.TextInput({"autofocus": True}))
    all_doors = forms.BooleanField(
        label="Every door", required=False, help_text="Including doors that are added later."
    )
    doors = forms.MultipleChoiceField(
        label="Only these doors",
        required=False,
        choices=names(Door.objects.all()),
        widget=forms.CheckboxSelectMultiple,
    )
    hours = HoursField("At any time")
