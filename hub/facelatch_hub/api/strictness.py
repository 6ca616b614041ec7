"""What holds on every route: no parameter is ignored, and every error is JSON."""

import inspect
from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any, get_args, get_origin

from django.http import HttpRequest, HttpResponseBase, JsonResponse

from facelatch_hub.errors import Invalid

PREFIX = "/api/"
_CAUSES = {
    400: "the request is malformed, or its Host is not among the hub's [web] hosts",
    404: "there is no such route: see /api/v1/openapi.json",
    405: "this route does not take that method",
    500: "the hub failed: its log says why",
}


def knowing_its_parameters(view: Callable[..., Any]) -> Callable[..., Any]:
    """A filter that was dropped would answer with everyone."""
    kinds = {name: each.annotation for name, each in inspect.signature(view).parameters.items()}
    if query := kinds.pop("query", None):
        fields = get_args(query)[0].model_fields
        kinds |= {each.alias or name: each.annotation for name, each in fields.items()}

    @wraps(view)
    def strict(request: HttpRequest, **values: Any) -> Any:
        in_path = request.resolver_match.kwargs if request.resolver_match else {}
        known = [name for name in kinds if name not in ("request", "body", *in_path)]
        for name, given in request.GET.lists():
            if name not in known:
                takes = ", ".join(known) or "none"
                raise Invalid(f"unknown parameter {name[:100]!r}: this route takes {takes}")
            if given[1:] and get_origin(kinds[name]) is not list:
                raise Invalid(f"{name}: it is given more than once")
        return view(request, **values)

    return strict


def json_errors(
    respond: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """Middleware, for the errors that Django answers before any route does."""

    def answer(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        status, is_json = response.status_code, "json" in response.get("Content-Type", "")
        if status < 400 or is_json or not f"{request.path}/".startswith(PREFIX):
            return response
        cause = _CAUSES.get(status, HTTPStatus(status).phrase.lower())
        allowed = {"Allow": response["Allow"]} if "Allow" in response else {}
        return JsonResponse({"detail": cause}, status=status, headers=allowed)

    return answer
