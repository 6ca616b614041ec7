"""A staff list, and the same file again at each later step."""

import base64
import binascii
from collections.abc import Collection
from typing import Any, ClassVar

from django import forms
from django.core.files.uploadedfile import UploadedFile

from facelatch_hub.console.form import Form
from facelatch_hub.imports import importing, lists
from facelatch_hub.stafflist.headings import Meaning

# Each page carries the file, a third larger, so that the hub keeps no copy in between.
MAX_BYTES = 7_000_000
TOO_LARGE = "The file is larger than 7 MB. Remove the columns that are not needed."

MEANINGS: dict[Meaning, str] = {
    "ignore": "Leave it out",
    "employee_number": "Employee number",
    "name": "Name",
    "first_name": "First name",
    "last_name": "Last name",
    "email": "Email address",
    "note": "A note for operators",
    "groups": "Groups",
    "card": "Card number",
    "facility": "The card's facility code",
    "valid_from": "First day",
    "valid_until": "Last day",
    "frozen_from": "First day of a freeze",
    "frozen_until": "Last day of a freeze",
    "hours": "Hours",
    "status": "A status, such as Active or Left",
    "enabled": "Yes lets them in",
    "barred": "Yes keeps them out",
    "card_only": "Their card alone is enough",
    "longer_release": "Longer to open the door",
    "retention_days": "Days that an unused face is kept",
}
_ORDERS = {
    "": "Do not guess: point it out",
    "dmy": "Day first: 3 April 2027",
    "mdy": "Month first: March 4, 2027",
    "ymd": "Year first: 2003, April 27",
}
_ENCODINGS = {
    "": "An Excel workbook, or CSV UTF-8",
    "windows-1252": "Excel's ordinary CSV, Western European",
    "windows-1250": "Excel's ordinary CSV, Central European",
    "windows-1251": "Excel's ordinary CSV, Cyrillic",
    "utf-16": "Excel's Unicode text",
}


class _Texts(forms.MultipleChoiceField):
    widget = forms.MultipleHiddenInput

    def clean(self, value: Any) -> list[str]:
        return [text for text in value or () if text]


class _Reading(Form):
    aliases: ClassVar = {"list": "list_name"}

    list_name = forms.CharField(
        label="Which list is this?", required=False, max_length=64, initial=lists.USUAL
    )
    dates = forms.ChoiceField(
        label="If a date is written like 03/04/27", choices=_ORDERS, required=False
    )
    encoding = forms.ChoiceField(label="It was saved as", choices=_ENCODINGS, required=False)
    sheet = forms.CharField(
        required=False, max_length=100, help_text="Only for a workbook that has several lists."
    )
    add_erased = forms.BooleanField(label="Add again anyone in it who was erased", required=False)

    def options(self) -> importing.Options:
        given = self.cleaned_data
        choices = importing.choices_from(given.get("map", ()), (), given.get("value", ()))
        dates, encoding, sheet = (given[key] or None for key in ("dates", "encoding", "sheet"))
        marks = importing.answers_from(given.get("mark", ()))
        named = given["list_name"] or None
        return importing.Options(dates, encoding, sheet, choices, given["add_erased"], marks, named)


class UploadForm(_Reading):
    field_order = ("file", "list_name", "encoding")

    file = forms.FileField(
        label="Staff list",
        help_text="An .xlsx or CSV file.",
        widget=forms.FileInput(
            {"accept": ".xlsx,.csv,.tsv,.txt", "data-most": MAX_BYTES, "data-too-large": TOO_LARGE}
        ),
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        known = f" So far: {', '.join(names)}." if (names := lists.sizes()) else ""
        self.fields["list_name"].help_text = f"Only its own people can be its leavers.{known}"

    def clean_file(self) -> bytes:
        file: UploadedFile[bytes] = self.cleaned_data["file"]
        if (file.size or 0) > MAX_BYTES:
            raise forms.ValidationError(TOO_LARGE)
        return file.read()


class CarriedForm(_Reading):
    content = forms.CharField()
    map = _Texts(required=False)
    value = _Texts(required=False)
    mark = _Texts(required=False)
    previewed = forms.CharField(required=False)
    skip_errors = forms.BooleanField(required=False)
    disable_leavers = forms.BooleanField(label="Switch off their access", required=False)

    def __init__(self, *args: Any, asked: Collection[str] = (), **options: Any) -> None:
        super().__init__(*args, **options)
        for name, field in self.fields.items():
            if name not in asked and not field.widget.is_hidden:
                field.widget = forms.HiddenInput()

    @classmethod
    def holding(
        cls, data: bytes, so_far: _Reading, asked: Collection[str] = (), **more: object
    ) -> "CarriedForm":
        content = base64.b64encode(data).decode()
        return cls(
            asked=asked,
            initial=so_far.cleaned_data | {"content": content, "disable_leavers": False} | more,
        )

    def clean_content(self) -> bytes:
        try:
            return base64.b64decode(self.cleaned_data["content"].encode(), validate=True)
        except binascii.Error:
            raise forms.ValidationError("The file was damaged on its way.") from None
