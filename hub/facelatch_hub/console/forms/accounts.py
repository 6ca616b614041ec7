"""Logging in, passwords and roles."""

from typing import Any, ClassVar

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from pydantic import BaseModel

from facelatch_hub.console.forms.base import EditingForm, Form
from facelatch_hub.models import Account, Role

ROLES = [
    (Role.VIEWER.value, "Viewer: sees doors, people and events, and changes nothing"),
    (Role.AUDITOR.value, "Auditor: a viewer who also reads and exports the audit trail"),
    (Role.OPERATOR.value, "Operator: a viewer who also looks after people, unlocks and locks down"),
    (Role.ADMINISTRATOR.value, "Administrator: also manages doors, groups and accounts"),
]


def _password(label: str, kind: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": kind})
    return forms.CharField(
        label=label, strip=False, max_length=1000, widget=widget, help_text=help_text
    )


class LogInForm(Form, AuthenticationForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["username"].label = "Account"

    def get_invalid_login_error(self) -> forms.ValidationError:
        return forms.ValidationError("The account or the password is wrong. Capitals count.")


class PasswordForm(Form):
    current = _password("Current password", "current-password")
    password = _password(
        "New password", "new-password", "At least 12 characters. A few words will do well."
    )
    again = _password("The new password again", "new-password")

    def __init__(self, *args: Any, account: Account, **options: Any) -> None:
        super().__init__(*args, **options)
        if not account.has_usable_password():
            del self.fields["current"]

    def clean(self) -> dict[str, Any]:
        if not self.errors and self.cleaned_data["password"] != self.cleaned_data["again"]:
            self.add_error("again", "The two differ. Type them both again.")
        return self.cleaned_data


class RoleForm(Form):
    role = forms.ChoiceField(choices=ROLES, widget=forms.RadioSelect, initial=Role.VIEWER.value)


class NewAccountForm(RoleForm):
    field_order = ("username",)
    aliases: ClassVar[dict[str, str]] = {"name": "username"}

    username = forms.CharField(
        label="Account name",
        max_length=64,
        help_text="What they will log in with, without spaces.",
        widget=forms.TextInput({"autofocus": True, "autocapitalize": "none"}),
    )


class AccountState(BaseModel):
    role: str
    active: bool


class AccountForm(RoleForm, EditingForm):
    active = forms.BooleanField(
        label="They may log in", required=False, help_text="Clearing this logs them out at once."
    )
