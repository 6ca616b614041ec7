"""A CSV file, and the same file again once its preview is accepted."""

import base64
import binascii
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from facelatch_hub.console.forms.base import Form

# The preview carries the file, a third larger, so that the hub keeps no copy in between.
MAX_BYTES = 7_000_000
TOO_LARGE = "The file is larger than 7 MB. Remove the columns that are not needed."


def _order_of_dates(**options: Any) -> forms.Field:
    orders = {
        "": "Do not guess: point it out",
        "dmy": "Day first: 3 April",
        "mdy": "Month first: March 4",
    }
    return forms.TypedChoiceField(choices=orders, required=False, empty_value=None, **options)


class UploadForm(Form):
    file = forms.FileField(
        label="CSV file",
        help_text="In your spreadsheet, choose Save As, then CSV UTF-8.",
        widget=forms.FileInput(
            {"accept": ".csv,.tsv,.txt", "data-most": MAX_BYTES, "data-too-large": TOO_LARGE}
        ),
    )
    dates = _order_of_dates(label="If a date is written like 03/04/2027")

    def clean_file(self) -> bytes:
        file: UploadedFile[bytes] = self.cleaned_data["file"]
        if (file.size or 0) > MAX_BYTES:
            raise forms.ValidationError(TOO_LARGE)
        return file.read()


class AcceptForm(Form):
    content = forms.CharField(widget=forms.HiddenInput)
    dates = _order_of_dates(widget=forms.HiddenInput)
    skip_errors = forms.BooleanField(required=False, widget=forms.HiddenInput)
    disable_leavers = forms.BooleanField(label="Switch off their access", required=False)

    @classmethod
    def holding(cls, data: bytes, dates: str | None, faulty: bool) -> "AcceptForm":
        content = base64.b64encode(data).decode()
        return cls(initial={"content": content, "dates": dates, "skip_errors": faulty})

    def clean_content(self) -> bytes:
        try:
            return base64.b64decode(self.cleaned_data["content"].encode(), validate=True)
        except binascii.Error:
            raise forms.ValidationError("The file was damaged on its way.") from None
