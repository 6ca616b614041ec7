"""The site's holidays."""

from datetime import date, timedelta
from itertools import groupby

from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone

from facelatch_hub.access import holidays
from facelatch_hub.access.forms.holidays import HolidayForm, HolidayRunForm
from facelatch_hub.common import formatting
from facelatch_hub.console.listing import Item, Link, Listing, listed, to_site
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, page
from facelatch_hub.console.words import long_date
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Role


@page(Role.ADMINISTRATOR)
def listing(request: Request) -> HttpResponse:
    form = HolidayForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            first, last = form.cleaned_data["first"], form.cleaned_data["last"]
            days = [first + timedelta(n) for n in range(((last or first) - first).days + 1)]
            if set(days) <= set(holidays.of_site()):
                raise Invalid("that is a holiday already", "first")
            holidays.change(request.actor, add=days)
            return done(request, "Added.", "holidays")
    coming = [day for day in holidays.of_site() if day >= timezone.localdate()]
    items = []
    for _, run in groupby(enumerate(coming), lambda each: each[1].toordinal() - each[0]):
        days = [day for _, day in run]
        address = f"{reverse('remove-holiday', args=[days[0].toordinal()])}?days={len(days)}"
        items.append(Item(_span(days), links=[Link("Remove", address, wary=True)]))
    about = "On these days only Holiday hours count, and not those of the weekday."
    if apart := holidays.doors_with_their_own():
        about += f" These doors go by a list of their own: {formatting.listed(apart)}."
    shown = Listing("Holidays", about, items, "No holiday is coming.", back=to_site())
    return listed(request, shown, form, "Add")


@page(Role.ADMINISTRATOR)
def remove(request: Request, ordinal: int) -> HttpResponse:
    form = HolidayRunForm(request.GET)
    count = (form.is_valid() and form.cleaned_data["days"]) or 1
    days = [day for day in holidays.of_site() if 0 <= day.toordinal() - ordinal < count]
    if not days:
        return done(request, "That is no holiday.", "holidays")
    if agreed(request):
        holidays.change(request.actor, remove=days)
        return done(request, "Removed.", "holidays")
    consequence = "The usual hours will count, for people and for doors kept unlocked."
    question = Question(f"Remove the holiday {_span(days)}?", consequence, "Remove")
    return ask(request, question, reverse("holidays"))


def _span(days: list[date]) -> str:
    return " to ".join(map(long_date, dict.fromkeys([days[0], days[-1]])))
