"""The page that leads to all that holds for the whole site."""

from django.http import HttpResponse
from django.urls import reverse

from facelatch_hub.console.listing import SITE_PARTS, Item, Listing, listed
from facelatch_hub.console.pages import Request, page
from facelatch_hub.models import Role


@page(Role.ADMINISTRATOR)
def index(request: Request) -> HttpResponse:
    items = [
        Item(title, about, address=reverse(name)) for name, (title, about) in SITE_PARTS.items()
    ]
    return listed(request, Listing("Site", "What holds for all the doors.", items))
