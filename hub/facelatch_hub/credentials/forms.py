"""Consent, cards and PINs."""

from typing import Any

from django import forms

from facelatch.door.keypad import MAX_DIGITS, MIN_DIGITS
from facelatch_hub.console.form import Form

_PIN_RULE = f"A PIN has {MIN_DIGITS} to {MAX_DIGITS} digits."


class ConsentForm(Form):
    consent = forms.BooleanField(
        label="They have been told this, and they agree",
        error_messages={"required": "A face is enrolled only with their consent."},
    )
    note = forms.CharField(
        required=False, max_length=500, help_text="Such as where their signed form is kept."
    )


class CardForm(Form):
    card = forms.CharField(
        label="Another card", max_length=80, help_text="As it is printed, such as 123:45678."
    )


class ReaderForm(Form):
    def __init__(self, *args: Any, doors: list[str], **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["door"] = forms.ChoiceField(
            label="At which door?",
            choices=[(name, name) for name in doors],
            error_messages={"invalid_choice": "That door cannot read a card now."},
        )


def _pin_field(label: str, help_text: str = "", *, required: bool = True) -> forms.CharField:
    return forms.RegexField(
        f"^[0-9]{{{MIN_DIGITS},{MAX_DIGITS}}}\\Z",
        label=label,
        required=required,
        help_text=help_text,
        widget=forms.PasswordInput({"autocomplete": "off", "inputmode": "numeric"}),
        error_messages={"invalid": _PIN_RULE},
    )


class PinForm(Form):
    pin = _pin_field("PIN", _PIN_RULE)
    pin_again = _pin_field("The same PIN again")
    duress = _pin_field(
        "Duress PIN", "Optional. It opens the door, and raises an alert.", required=False
    )
    duress_again = _pin_field("The same duress PIN again", required=False)

    def __init__(self, *args: Any, has_duress: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        if has_duress:
            self.fields["duress"].help_text = "Leave it empty to keep the one that they have."
            self.fields["no_duress"] = forms.BooleanField(
                label="Remove their duress PIN", required=False
            )

    def clean(self) -> dict[str, Any]:
        for key in ("pin", "duress"):
            self.require_same(key, f"{key}_again")
        return self.cleaned_data
