"""Bearer tokens."""

from django.http import HttpRequest
from ninja.security import HttpBearer

from facelatch_hub.accounts import accounts
from facelatch_hub.common.authorisation import Actor


class Request(HttpRequest):
    auth: Actor


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        return accounts.bearer_of(token)
