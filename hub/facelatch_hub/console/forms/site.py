"""What an administrator sets for the whole site."""

from typing import Any, ClassVar

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils import timezone

from facelatch_hub.accounts.forms import ROLES, ConfirmForm, password_field
from facelatch_hub.console.forms.base import Day, EditingForm, Form
from facelatch_hub.models import Door

MAX_MODEL_BYTES = 9_900_000  # the web server takes 10 MB
SEVERITIES = {
    "critical": "Critical: forced doors, duress, fire",
    "warning": "Warning: faults, and doors left open",
    "notice": "Notice: nothing urgent",
}


def _doors() -> list[tuple[str, str]]:
    names = Door.objects.exclude(board=None).order_by("name").values_list("name", flat=True)
    return [("", "The whole site"), *((name, name) for name in names)]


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


class TokenForm(Form):
    name = forms.CharField(max_length=64, help_text="Of the program, without spaces.")
    role = forms.ChoiceField(choices=ROLES, widget=forms.RadioSelect, initial="viewer")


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
    door = forms.ChoiceField(label="Where?", required=False, choices=_doors)
    hours = forms.TypedChoiceField(
        label="For how long?",
        coerce=int,
        choices={1: "1 hour", 4: "4 hours", 8: "8 hours", 24: "1 day"},
    )
    reason = forms.CharField(required=False, max_length=200)


class RolloutForm(Form):
    door = forms.ChoiceField(
        label="Where?",
        required=False,
        choices=_doors,
        help_text="Try a new model at one door first. The whole site means every door.",
    )
    model = forms.ChoiceField(required=False)
    file = forms.FileField(
        label="Or a new model",
        required=False,
        help_text="Its folder, as one .zip of up to 9.9 MB.",
        widget=forms.FileInput(
            {"accept": ".zip", "data-most": MAX_MODEL_BYTES, "data-too-large": "It is over 9.9 MB."}
        ),
    )

    def __init__(self, *args: Any, known: list[str], **options: Any) -> None:
        super().__init__(*args, **options)
        choices = [("", "Choose"), ("usual", "The usual one"), *((each, each) for each in known)]
        self.fields["model"] = forms.ChoiceField(required=False, choices=choices)

    def clean(self) -> dict[str, Any]:
        if not self.errors and bool(self.cleaned_data["model"]) == bool(self.cleaned_data["file"]):
            self.add_error("model", "Choose either a model or a file.")
        return self.cleaned_data

    def clean_file(self) -> bytes | None:
        file: UploadedFile[bytes] | None = self.cleaned_data["file"]
        return file.read() if file else None


class BackupForm(ConfirmForm):
    passphrase = password_field(
        "A passphrase for the file", "off", "Without it, the backup cannot be restored."
    )
    again = password_field("The passphrase again", "off")

    def clean(self) -> dict[str, Any]:
        if not self.errors and self.cleaned_data["passphrase"] != self.cleaned_data["again"]:
            self.add_error("again", "The two differ. Type them both again.")
        return self.cleaned_data


class AreaForm(EditingForm):
    aliases: ClassVar[dict[str, str]] = {"reset_s": "reset_hours"}

    name = forms.CharField(max_length=128)
    anti_passback = forms.ChoiceField(
        label="If someone goes in again without having come out",
        choices={"off": "Let them in", "soft": "Let them in, and note it", "hard": "Refuse them"},
    )
    reset_hours = forms.FloatField(
        label="Unless this many hours have passed", min_value=0.001, max_value=168, initial=12
    )

    def details(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        return {"reset_s": round(values.pop("reset_hours") * 3600), **values}
