"""The members' pages on a port of their own, where no address leads to the console or the API."""

import logging

from django.core.exceptions import BadRequest, SuspiciousOperation
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.http.multipartparser import MultiPartParserError
from django.urls import Resolver404, resolve
from whitenoise.middleware import WhiteNoiseMiddleware

from facelatch_hub.boot import current
from facelatch_hub.members import links
from facelatch_hub.members.views import own

log = logging.getLogger(__name__)


class MembersHandler(WSGIHandler):
    """None of the console's middleware runs here."""

    def __init__(self) -> None:
        super().__init__()
        self._respond = WhiteNoiseMiddleware(_page)

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        request.META[own.APART] = True
        response: HttpResponseBase = self._respond(request)
        return response


def _page(request: HttpRequest) -> HttpResponseBase:
    if request.path == "/":
        return HttpResponseRedirect(f"/{links.PREFIX}")
    if request.method == "POST" and current().home.on_trial:
        return own.problem(request, 503, "Nothing was changed", "Try again in a few minutes.")
    try:
        match = resolve(request.path_info, own.__name__)
        response: HttpResponseBase = match.func(request, **match.kwargs)
    except Resolver404:
        return own.problem(request, 404, "There is no such page", "Check that the link is whole.")
    except (BadRequest, SuspiciousOperation, MultiPartParserError):
        return own.problem(request, 400, "Nothing was changed", "Go back, and try again.")
    except Exception:
        log.exception("a member's page failed")
        return own.problem(request, 500, "Something went wrong", "Try again later.")
    return response
