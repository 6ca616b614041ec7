"""The page that most settings share: a list, with a form beneath it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django import forms
from django.http import HttpResponse
from django.urls import reverse

from facelatch_hub.console.pages import Request, show

SITE_PARTS = {
    "holidays": ("Holidays", "The days on which Holiday hours count"),
    "areas": ("Areas", "For the muster list and anti-passback"),
    "alerts": ("Alerts", "Who hears of them, a test, and muting for maintenance"),
    "schedules": ("Mailed reports", "Each day, week or month"),
    "mappings": ("Staff list columns", "What the hub remembers of their meanings"),
    "consent-text": ("Consent text", "What people agree to, in versions"),
    "tokens": ("API tokens", "For programs such as an HR system"),
    "model": ("Recognition model", "Which one each door runs"),
    "backup": ("Backup", "The whole hub, in one encrypted file"),
}


@dataclass(frozen=True)
class Link:
    text: str
    address: str
    asks: bool = True  # it leads to a question, which the script shows as a dialog
    wary: bool = False


@dataclass(frozen=True)
class Item:
    title: str
    detail: str = ""
    links: Sequence[Link] = ()
    address: str = ""


@dataclass(frozen=True)
class Listing:
    title: str
    about: str
    items: Sequence[Item] = ()
    nothing: str = ""  # said in place of an empty list
    links: Sequence[Link] = ()
    back: Link | None = None
    section: str = "site"


def to_site() -> Link:
    return Link("Site", reverse("site"))


def listed(
    request: Request,
    listing: Listing,
    form: forms.Form | None = None,
    button: str = "",
    **more: object,
) -> HttpResponse:
    return show(
        request,
        "listing",
        listing=listing,
        form=form,
        button=button,
        section=listing.section,
        **more,
    )
