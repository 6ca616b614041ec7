"""Logging in, passwords, roles and tokens."""

from typing import Any, ClassVar

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.signals import user_login_failed
from pydantic import BaseModel

from facelatch_hub.accounts import second_factor
from facelatch_hub.console.form import EditingForm, Form
from facelatch_hub.models import Account, Role, SecondFactor

ROLES = [
    (Role.VIEWER.value, "Viewer: sees doors, people and events, and changes nothing"),
    (Role.AUDITOR.value, "Auditor: a viewer who also reads and exports the audit trail"),
    (Role.OPERATOR.value, "Operator: a viewer who also looks after people, unlocks and locks down"),
    (Role.ADMINISTRATOR.value, "Administrator: also manages doors, groups and accounts"),
]


def password_field(label: str, kind: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": kind})
    return forms.CharField(
        label=label, strip=False, max_length=1000, widget=widget, help_text=help_text
    )


class LogInForm(Form, AuthenticationForm):
    code = forms.CharField(
        required=False,
        max_length=40,
        help_text="If you have a second factor: from your app, or a recovery code.",
        widget=forms.TextInput({"autocomplete": "one-time-code", "autocapitalize": "none"}),
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["username"].label = "Account"
        if not SecondFactor.objects.exists():
            del self.fields["code"]

    def confirm_login_allowed(self, user: Any) -> None:
        """A wrong code counts as a wrong password does, and is told in the same words."""
        super().confirm_login_allowed(user)
        if not second_factor.accepts(user, self.cleaned_data.get("code", "")):
            credentials = {"username": user.username}
            user_login_failed.send(__name__, credentials=credentials, request=self.request)
            raise self.get_invalid_login_error()

    def get_invalid_login_error(self) -> forms.ValidationError:
        what = (
            "account, the password or the code"
            if "code" in self.fields
            else "account or the password"
        )
        return forms.ValidationError(f"The {what} is wrong. Capitals count.")


class ConfirmForm(Form):
    current = password_field("Your password", "current-password")


class SecondFactorForm(ConfirmForm):
    secret = forms.RegexField(r"^[A-Z2-7]{32}$", widget=forms.HiddenInput)
    code = forms.CharField(
        label="The code that the app now shows",
        max_length=20,
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )


class PasswordForm(Form):
    current = password_field("Current password", "current-password")
    password = password_field(
        "New password", "new-password", "At least 12 characters. A few words will do well."
    )
    again = password_field("The new password again", "new-password")

    def __init__(self, *args: Any, account: Account, **options: Any) -> None:
        super().__init__(*args, **options)
        if not account.has_usable_password():
            del self.fields["current"]

    def clean(self) -> dict[str, Any]:
        self.require_same("password", "again")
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


class TokenForm(Form):
    name = forms.CharField(max_length=64, help_text="Of the program, without spaces.")
    role = forms.ChoiceField(choices=ROLES, widget=forms.RadioSelect, initial="viewer")
