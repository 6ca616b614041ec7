"""Adding a door, and commanding one."""

from typing import Any

from django import forms

from facelatch_hub.boot import current
from facelatch_hub.common.validation import checked
from facelatch_hub.console.forms.base import Form
from facelatch_hub.doors.doors import Login


class InvitationForm(Form):
    """Empty, unless the site's own broker takes passwords."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if not current().config.broker.username:
            del self.fields["username"], self.fields["password"]

    username = forms.CharField(label="The door's user name at your broker")
    password = forms.CharField(
        label="Its password there",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    def login(self) -> Login | None:
        given = {key: self.cleaned_data[key] for key in Login.model_fields if key in self.fields}
        return checked(Login, given) if given else None


class DescriptionForm(Form):
    description = forms.CharField(
        label="Where is it?",
        required=False,
        max_length=200,
        help_text="Such as “Main entrance, from the street”.",
    )


class DoorForm(InvitationForm, DescriptionForm):
    field_order = ("name", "description")

    name = forms.CharField(
        label="Short name",
        max_length=64,
        help_text="Such as “front” or “lab-2”, without spaces. It cannot be changed later.",
        widget=forms.TextInput({"autofocus": True, "autocapitalize": "none"}),
    )


class HoldForm(Form):
    seconds = forms.TypedChoiceField(
        label="For how long?",
        coerce=int,
        choices=[(300, "5 minutes"), (1800, "30 minutes"), (3600, "1 hour"), (14400, "4 hours")],
    )
