"""The console's kind of form."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from django import forms
from django.db.models import QuerySet
from django.forms.renderers import DjangoTemplates
from django.http import HttpRequest
from pydantic import BaseModel

from facelatch_hub.common.formatting import in_words, sentence
from facelatch_hub.errors import Forbidden, HubError, Invalid

AnyForm = TypeVar("AnyForm", bound="Form")


class Day(forms.DateInput):
    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")


class Clock(forms.TimeInput):
    input_type = "time"

    def __init__(self) -> None:
        super().__init__(format="%H:%M")


def names(rows: QuerySet[Any], none: str = "") -> Callable[[], list[tuple[str, str]]]:
    """Choices that are read anew for each form. `none` is the label of choosing nothing."""

    def choices() -> list[tuple[str, str]]:
        found = rows.order_by("name").values_list("name", "name")
        return [("", none), *found] if none else list(found)

    return choices


class _Renderer(DjangoTemplates):
    form_template_name = "console/forms/form.html"
    field_template_name = "console/forms/field.html"


class Form(forms.Form):
    default_renderer = _Renderer()
    aliases: ClassVar[dict[str, str]] = {}  # a service's name for a field, and ours

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix = ""

    @classmethod
    def of(cls: type[AnyForm], request: HttpRequest, **options: Any) -> AnyForm:
        posted = request.method == "POST"
        return cls(request.POST, request.FILES, **options) if posted else cls(**options)

    def require_same(self, first: str, again: str) -> None:
        if not self.errors and self.cleaned_data[first] != self.cleaned_data[again]:
            self.add_error(again, "The two differ. Type them both again.")

    @contextmanager
    def taking_refusals(self) -> Iterator[None]:
        """What a service refuses is shown beside its field, and what was typed stays."""
        try:
            yield
        except Forbidden:
            raise
        except HubError as error:
            name = (error.field if isinstance(error, Invalid) else None) or ""
            field = self.aliases.get(name, name)
            cause = sentence(in_words(re.sub(rf"^{name}(\.\S+)?: ", "", str(error))))
            self.add_error(field if field in self.fields else None, cause)


class EditingForm(Form):
    """One that was opened before someone else's change would undo it, and so is refused."""

    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, before: BaseModel | None = None, **options: Any) -> None:
        self.before = before
        self._digest = before and hashlib.sha256(before.model_dump_json().encode()).hexdigest()
        if before:
            options["initial"] = before.model_dump() | {"seen": self._digest}
        super().__init__(*args, **options)

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.pop("seen", None) != self._digest and self._digest:
            raise forms.ValidationError(
                "Someone else changed this while you were editing, so nothing was saved. "
                "Cancel, and edit it again."
            )
        return self.cleaned_data
