"""Choosing events."""

from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import F, Q, QuerySet

from facelatch_hub.console.forms.base import Form
from facelatch_hub.models import Door, Event
from facelatch_hub.services import doors, events, people

MOST_NAMESAKES = 50

_ROUTINE = (
    "released",
    "locked",
    "opened",
    "closed",
    "gallery_synced",
    "card_presented",
    "certificate_renewed",
    "hold_open_asked",
)
_ALARMS = ("forced_open", "held_open", "tamper", "reader_tamper", "fire", "lockdown")
OUTCOMES = {
    "": ("All but routine", ~Q(what__in=_ROUTINE)),
    "visits": ("Admitted or refused", ~Q(result=Event.Result.EVENT)),
    "admitted": ("Admitted", Q(result=Event.Result.GRANTED)),
    "refused": ("Refused", Q(result=Event.Result.REFUSED)),
    "unknown": ("Refused: unknown", Q(what="unknown")),
    "spoof": ("Refused: suspected fake", Q(what="spoof")),
    "alarms": ("Alarms and lockdowns", Q(what__in=_ALARMS)),
    "all": ("Everything", Q()),
}


@dataclass(frozen=True)
class Choice(events.Filter):
    outcome: str = ""
    anyone_of: tuple[UUID, ...] | None = None

    def events(self) -> QuerySet[Event]:
        if self.door and (self.person or self.anyone_of):
            # A sum has no index, so the search starts from the person, who has far fewer events.
            anywhere = replace(self, door=None).events().alias(at=F("door") + 0)
            return anywhere.filter(at=doors.get(self.door).pk)
        chosen = super().events().filter(OUTCOMES[self.outcome][1])
        return chosen if self.anyone_of is None else chosen.filter(person__in=self.anyone_of)


class Minute(forms.DateTimeInput):
    input_type = "datetime-local"


def _doors() -> list[tuple[str, str]]:
    names = Door.objects.order_by("name").values_list("name", flat=True)
    return [("", "Any door"), *((name, name) for name in names)]


class FilterForm(Form):
    door = forms.ChoiceField(required=False, choices=_doors)
    name = forms.CharField(
        label="Person",
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Name or number"}),
    )
    outcome = forms.ChoiceField(
        required=False, choices=[(key, name) for key, (name, _) in OUTCOMES.items()]
    )
    since = forms.DateTimeField(label="From", required=False, widget=Minute)
    until = forms.DateTimeField(label="Until", required=False, widget=Minute)
    person = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def clean_name(self) -> tuple[UUID, ...] | None:
        if not self.cleaned_data["name"]:
            return None
        found = people.search(self.cleaned_data["name"]).values_list("pk", flat=True)
        ids = tuple(found[: MOST_NAMESAKES + 1])
        if len(ids) > MOST_NAMESAKES:
            raise forms.ValidationError("Too many people match. Type more of the name.")
        return ids

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until <= since:
            self.add_error("until", "This must be later than From.")
        return self.cleaned_data

    def choice(self) -> Choice:
        values = dict(self.cleaned_data)
        return Choice(anyone_of=values.pop("name"), **values)


class OlderForm(Form):
    """Where a page of a list that grows at its top begins."""

    before = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)

    def position(self) -> int | None:
        return self.cleaned_data["before"] if self.is_valid() else None
