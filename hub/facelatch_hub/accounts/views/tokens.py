"""API tokens."""

from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone

from facelatch_hub.accounts import accounts
from facelatch_hub.accounts.forms import TokenForm
from facelatch_hub.console.listing import SITE_PARTS, Item, Link, Listing, listed, to_site
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, found, page
from facelatch_hub.console.words import long_date
from facelatch_hub.models import Role, Token


@page(Role.ADMINISTRATOR)
def listing(request: Request) -> HttpResponse:
    form, secret = TokenForm.of(request), None
    if form.is_valid():
        with form.taking_refusals():
            secret, form = accounts.add_token(request.actor, **form.cleaned_data), TokenForm()
    items = [
        Item(
            each.name,
            f"{each.get_role_display()}, made {long_date(timezone.localdate(each.created))}",
            [Link("Revoke", reverse("revoke-token", args=[each.pk]), wary=True)],
        )
        for each in Token.objects.order_by("name")
    ]
    shown = Listing(*SITE_PARTS["tokens"], items, "There are none.", back=to_site())
    return listed(request, shown, form, "Make a token", secret=secret)


@page(Role.ADMINISTRATOR)
def revoke(request: Request, token_id: int) -> HttpResponse:
    token = found(Token, token_id)
    if agreed(request):
        accounts.revoke_token(request.actor, token.name)
        return done(request, f"{token.name} is revoked.", "tokens")
    question = Question(f"Revoke {token.name}?", "Its program is shut out at once.", "Revoke", True)
    return ask(request, question, reverse("tokens"))
