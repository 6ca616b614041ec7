"""The API as a whole, and the one form that its errors take."""

from importlib.metadata import version
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import ValidationError

from facelatch.errors import FacelatchError
from facelatch_hub.api import commands, doors, events, people
from facelatch_hub.api.auth import Token
from facelatch_hub.errors import Forbidden, Invalid, NotFound

STATUS = {Invalid: 422, NotFound: 404, Forbidden: 403}

# No page of documentation: it would load its scripts from the internet.
api = NinjaAPI(title="Facelatch hub", version=version("facelatch"), auth=Token(), docs_url=None)
for part in (people, doors, events, commands):
    api.add_router("", part.router)


@api.exception_handler(FacelatchError)
def _refused(request: HttpRequest, error: Any) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=STATUS.get(type(error), 409))


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: Any) -> HttpResponse:
    fault = error.errors[0]
    where = ".".join(str(part) for part in fault["loc"][1:] if part != "body")
    cause = fault["msg"].removeprefix("Value error, ")
    return _refused(request, Invalid(f"{where}: {cause}" if where else cause))


@api.exception_handler(RequestDataTooBig)
def _too_large(request: HttpRequest, _: Any) -> HttpResponse:
    return api.create_response(request, {"detail": "the body is larger than 10 MB"}, status=413)


@api.exception_handler(DatabaseError)
def _unavailable(request: HttpRequest, _: Any) -> HttpResponse:
    return api.create_response(request, {"detail": "the database is unavailable"}, status=503)
