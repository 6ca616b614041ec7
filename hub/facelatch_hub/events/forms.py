"""Choosing events."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from facelatch_hub.common import formatting, times
from facelatch_hub.console.form import Clock, Day, Form, names
from facelatch_hub.console.words import label
from facelatch_hub.doors import doors
from facelatch_hub.errors import HubError
from facelatch_hub.events import audit, events
from facelatch_hub.models import AuditEntry, Door, Event
from facelatch_hub.people import people

MOST_SUGGESTED = 5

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
_ALARMS = (
    "forced_open",
    "held_open",
    "tamper",
    "reader_tamper",
    "fire",
    "duress",
    "tailgating",
    "lockdown",
    "lockdown_lifted",
)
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
# The same outcomes, put so that no index fits them and a search starts from the person.
_NOT_THESE = {"admitted": ("refused", "event"), "refused": ("granted", "event")}


@dataclass(frozen=True)
class Choice(events.Filter):
    outcome: str = ""
    unnamed_at: tuple[int, ...] = ()  # only refusals with no name, at these doors

    def events(self) -> QuerySet[Event]:
        if self.unnamed_at:
            refused = replace(self, unnamed_at=(), result=Event.Result.REFUSED).events()
            return refused.filter(person=None, door__in=self.unnamed_at)
        if self.door and self.person:
            # A sum has no index, so the search starts from the person, who has far fewer events.
            anywhere = replace(self, door=None).events().alias(at=F("door") + 0)
            return anywhere.filter(at=doors.get(self.door).pk)
        if self.person and self.outcome in _NOT_THESE:
            return super().events().exclude(result__in=_NOT_THESE[self.outcome])
        return super().events().filter(OUTCOMES[self.outcome][1])


class Minute(forms.DateTimeInput):
    input_type = "datetime-local"


def usual_periods() -> list[tuple[str, str | None, str | None]]:
    """Each one's name, first day and last day."""
    today = timezone.localdate()
    days = {"Today": (0, 0), "Yesterday": (1, 1), "Last 7 days": (6, 0)}
    return [
        ("Any time", None, None),
        *(
            (name, str(today - timedelta(a)), str(today - timedelta(b)))
            for name, (a, b) in days.items()
        ),
    ]


class PersonField(forms.CharField):
    """Cleans to one person's id: by number or whole name, or by a part that only one name has."""

    def __init__(self, **options: Any) -> None:
        widget = forms.SearchInput({"placeholder": "Name or number"})
        super().__init__(label="Person", max_length=200, widget=widget, **options)

    def clean(self, value: Any) -> UUID | None:
        if not (text := super().clean(value)):
            return None
        with suppress(HubError):
            return people.find(text).id
        # A card's holder is not for every role to learn.
        found = list(people.by_name(text)[: MOST_SUGGESTED + 1])
        if len(found) == 1:
            return found[0].id
        if not found:
            raise forms.ValidationError("Nobody has this name or number.")
        some = "; ".join(map(formatting.person, found[:MOST_SUGGESTED]))
        more = "; and others" if found[MOST_SUGGESTED:] else ""
        raise forms.ValidationError(f"Type the whole name, or the number, of one of: {some}{more}.")


class FilterForm(Form):
    door = forms.ChoiceField(required=False, choices=names(Door.objects.all(), "Any door"))
    name = PersonField(required=False)
    outcome = forms.ChoiceField(
        required=False, choices=[(key, name) for key, (name, _) in OUTCOMES.items()]
    )
    since = forms.CharField(label="From", required=False, widget=Day)
    since_time = forms.TimeField(label="At, if not all day", required=False, widget=Clock)
    until = forms.CharField(label="Until", required=False, widget=Day)
    until_time = forms.TimeField(label="Up to, if not all day", required=False, widget=Clock)
    person = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        for key in ("since", "until"):
            if values.get(f"{key}_time") and not values.get(key):
                self.add_error(f"{key}_time", "Choose the day too.")
        since, until = (
            f"{values.get(key) or ''} {values.pop(f'{key}_time', None) or ''}"
            for key in ("since", "until")
        )
        with self.taking_refusals():
            values["since"], values["until"] = times.period(since, until)
        return values

    def choice(self) -> Choice:
        values = dict(self.cleaned_data)
        named = values.pop("name")
        return Choice(**values | {"person": named or values["person"]})


def _recorded(key: str, anything: str) -> list[tuple[str, str]]:
    found = AuditEntry.objects.order_by(key).values_list(key, flat=True).distinct()
    return [("", anything), *((each, label(each) if key == "action" else each) for each in found)]


class AuditForm(Form):
    text = forms.CharField(label="Search", required=False, max_length=200, widget=forms.SearchInput)
    actor = forms.ChoiceField(
        label="Who", required=False, choices=lambda: _recorded("actor", "Anyone")
    )
    action = forms.ChoiceField(
        label="Did", required=False, choices=lambda: _recorded("action", "Anything")
    )
    door = forms.ChoiceField(required=False, choices=names(Door.objects.all(), "Any door"))
    person = PersonField(required=False)
    since = forms.CharField(label="From", required=False, widget=Day)
    until = forms.CharField(label="Until", required=False, widget=Day)

    def choice(self) -> audit.Filter:
        since, until = times.period(self.cleaned_data["since"], self.cleaned_data["until"])
        return replace(audit.Filter(**self.cleaned_data), since=since, until=until)


class OlderForm(Form):
    """Where a page of a list that grows at its top begins."""

    before = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)

    def position(self) -> int | None:
        return self.cleaned_data["before"] if self.is_valid() else None
