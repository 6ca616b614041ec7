"""Links that log someone in once. Django's token ends when the account next logs in."""

from django.contrib.auth.tokens import default_token_generator as tokens
from django.urls import reverse

from facelatch_hub.models import Account


def path_for(account: Account) -> str:
    return reverse("welcome", args=[account.pk, tokens.make_token(account)])


def account_of(account_id: int, token: str) -> Account | None:
    account = Account.objects.filter(pk=account_id, is_active=True).first()
    return account if tokens.check_token(account, token) else None
