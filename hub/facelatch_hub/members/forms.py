"""Inviting everyone, and the consent's text."""

from django import forms

from facelatch_hub.console.form import Form, names
from facelatch_hub.models import Group


class InviteAllForm(Form):
    group = forms.ChoiceField(required=False, choices=names(Group.objects.all(), "Any group"))


class ConsentTextForm(Form):
    text = forms.CharField(
        max_length=20_000,
        widget=forms.Textarea({"rows": 12}),
        help_text="Name who keeps the data and how to reach them, and the way in without a face.",
    )
    covers_learning = forms.BooleanField(
        label="This text lets the doors add looks from later visits",
        required=False,
        help_text="Without that, the enrolments of those who agree to it never change.",
    )
