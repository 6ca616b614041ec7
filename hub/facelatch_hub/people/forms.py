"""People, visitors, and finding them."""

from typing import Any

from django import forms
from django.db.models import Q
from django.utils import timezone

from facelatch.door.access import MAX_RETENTION_DAYS
from facelatch_hub.access.forms.hours import HoursField
from facelatch_hub.boot import current
from facelatch_hub.console.form import Clock, Day, EditingForm, Form, names
from facelatch_hub.models import Group, Person
from facelatch_hub.people.person_details import name_key

KINDS = {
    "": ("Everyone", Q()),
    "visitors": ("Visitors, and others with an end date", Q(valid_until__isnull=False)),
    "no-face": ("No face enrolled", Q(enrolled=None)),
    "expiring": ("Face soon to be erased", Q(retention_warned__isnull=False)),
    "off": ("Switched off", Q(enabled=False, left=None)),
    "left": ("Left", Q(left__isnull=False)),
}


class SearchForm(Form):
    q = forms.CharField(label="Search", required=False, max_length=200, widget=forms.SearchInput)
    group = forms.ChoiceField(required=False, choices=names(Group.objects.all(), "Any group"))
    kind = forms.ChoiceField(
        label="Show", required=False, choices=[(key, name) for key, (name, _) in KINDS.items()]
    )

    q.widget.attrs["placeholder"] = "Name, employee number or card"


class _AnyoneForm(EditingForm):
    name = forms.CharField(max_length=128, widget=forms.TextInput({"autofocus": True}))
    email = forms.CharField(
        label="Email address",
        required=False,
        empty_value=None,
        widget=forms.EmailInput,
        help_text="Optional.",
    )
    note = forms.CharField(
        required=False,
        empty_value=None,
        max_length=500,
        help_text="Optional. They see it if they ask what is kept about them.",
    )
    card = forms.CharField(
        label="Card number",
        required=False,
        empty_value=None,
        help_text="Optional. Such as 45678, or 123:45678.",
    )
    groups = forms.MultipleChoiceField(
        required=False,
        choices=names(Group.objects.all()),
        widget=forms.CheckboxSelectMultiple,
        help_text="Groups say which doors they may pass. Without one, no door opens for them.",
    )
    valid_from = forms.DateField(label="First day", required=False, widget=Day)
    valid_until = forms.DateField(label="Last day", required=False, widget=Day)
    from_time = forms.TimeField(
        label="From this time on the first day", required=False, widget=Clock
    )
    until_time = forms.TimeField(label="Until this time on the last", required=False, widget=Clock)
    namesake = forms.BooleanField(label="This is another person of the same name", required=False)
    add_erased = forms.BooleanField(label="Add them again all the same", required=False)

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        if getattr(self.before, "card", None) and values.get("card", "") is None:
            self.add_error("card", "To take a card away, use Cards and PIN on their page.")
        # Back and Save would otherwise make a second entry, which outlives the first one's removal.
        known = Person.objects.filter(name_key=name_key(values.get("name", "")))
        if not values.pop("namesake", False) and not self.before and known.exists():
            self.add_error(
                "namesake", "Someone of this name is here already. Tick this to add another."
            )
        return values


class PersonForm(_AnyoneForm):
    employee_number = forms.CharField(
        required=False,
        empty_value=None,
        max_length=64,
        help_text="Optional. An import finds them again by this.",
    )
    hours = HoursField("As their groups allow")
    frozen_from = forms.DateField(label="Frozen from", required=False, widget=Day)
    frozen_until = forms.DateField(label="Frozen until", required=False, widget=Day)
    enabled = forms.BooleanField(
        label="Access is switched on",
        required=False,
        initial=True,
        help_text="Switch it off to keep them out for now. Nothing is erased.",
    )
    longer_release = forms.BooleanField(
        label="Give them longer to open the door",
        required=False,
        help_text="For a wheelchair, say.",
    )
    card_only = forms.BooleanField(
        label="Their card alone is enough",
        required=False,
        help_text="Even at doors that ask for card and face.",
    )
    retention_days = forms.IntegerField(
        label="Erase their face after this many days without a visit",
        required=False,
        min_value=1,
        max_value=MAX_RETENTION_DAYS,
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        usual = current().config.retention.face_days
        self.fields["retention_days"].help_text = f"Leave it empty for the usual {usual:,} days."


class VisitorForm(_AnyoneForm):
    valid_from = forms.DateField(label="First day", widget=Day, initial=timezone.localdate)
    valid_until = forms.DateField(label="Last day", widget=Day, initial=timezone.localdate)

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        if not self.errors and values["valid_until"] < timezone.localdate():
            self.add_error("valid_until", "That day has passed.")
        return values | {"visitor": True}
