"""What the hub remembers of staff lists' columns."""

from django.http import HttpResponse
from django.urls import reverse

from facelatch_hub.common import formatting
from facelatch_hub.console.listing import SITE_PARTS, Item, Link, Listing, listed, to_site
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, found, page
from facelatch_hub.imports import importing
from facelatch_hub.imports.forms import MEANINGS
from facelatch_hub.models import ColumnMapping, Role


@page(Role.ADMINISTRATOR)
def listing(request: Request) -> HttpResponse:
    meanings: dict[str, str] = {str(key): text for key, text in MEANINGS.items()} | {"": "As usual"}
    items = [
        Item(
            each.heading,
            meanings[each.meaning] + (f": {formatting.value(each.values)}" if each.values else ""),
            [Link("Forget", reverse("forget-mapping", args=[each.pk]))],
        )
        for each in ColumnMapping.objects.order_by("key")
    ]
    nothing = "None yet. An import asks about any column that it does not know."
    return listed(request, Listing(*SITE_PARTS["mappings"], items, nothing, back=to_site()))


@page(Role.ADMINISTRATOR)
def forget(request: Request, mapping_id: int) -> HttpResponse:
    mapping = found(ColumnMapping, mapping_id)
    if agreed(request):
        importing.forget(request.actor, mapping.heading)
        return done(request, "Forgotten.", "mappings")
    consequence = "The next import asks about it again, if it could limit access."
    return ask(
        request, Question(f"Forget {mapping.heading}?", consequence, "Forget"), reverse("mappings")
    )
