"""The site's holidays."""

from datetime import date, timedelta

from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone

from facelatch_hub.access import holidays
from facelatch_hub.common import formatting
from facelatch_hub.console.forms.site import HolidayForm
from facelatch_hub.console.listing import Item, Link, Listing, done, listed, to_site
from facelatch_hub.console.pages import Question, Request, agreed, ask, page
from facelatch_hub.console.words import long_date
from facelatch_hub.models import Role


@page(Role.ADMINISTRATOR)
def listing(request: Request) -> HttpResponse:
    form = HolidayForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            first, last = form.cleaned_data["first"], form.cleaned_data["last"]
            days = [first + timedelta(n) for n in range(((last or first) - first).days + 1)]
            holidays.change(request.actor, add=days)
            return done(request, "Added.", "holidays")
    items = [
        Item(
            long_date(day),
            links=[Link("Remove", reverse("remove-holiday", args=[day.toordinal()]), wary=True)],
        )
        for day in holidays.of_site()
        if day >= timezone.localdate()
    ]
    about = "On these days only Holiday hours count, and not those of the weekday."
    if apart := holidays.doors_with_their_own():
        about += f" These doors go by a list of their own: {formatting.listed(apart)}."
    shown = Listing("Holidays", about, items, "No holiday is coming.", back=to_site())
    return listed(request, shown, form, "Add")


@page(Role.ADMINISTRATOR)
def remove(request: Request, ordinal: int) -> HttpResponse:
    day = date.fromordinal(min(max(ordinal, 1), date.max.toordinal()))
    if agreed(request):
        holidays.change(request.actor, remove=[day])
        return done(request, "Removed.", "holidays")
    consequence = "That weekday's usual hours will count, for people and for doors kept unlocked."
    return ask(
        request,
        Question(f"Is {long_date(day)} no holiday?", consequence, "Remove"),
        reverse("holidays"),
    )
