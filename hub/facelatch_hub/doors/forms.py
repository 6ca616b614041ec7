"""Adding and commanding doors, their model, and their areas."""

from typing import Any, ClassVar

from django import forms
from django.core.files.uploadedfile import UploadedFile

from facelatch_hub.boot import current
from facelatch_hub.common.validation import checked
from facelatch_hub.console.form import EditingForm, Form, names
from facelatch_hub.doors.doors import Login
from facelatch_hub.models import Door

MAX_MODEL_BYTES = 9_900_000  # the web server takes 10 MB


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


class RolloutForm(Form):
    door = forms.ChoiceField(
        label="Where?",
        required=False,
        choices=names(Door.objects.exclude(board=None), "The whole site"),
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
