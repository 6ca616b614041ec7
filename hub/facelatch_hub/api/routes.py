"""The API as a whole, and the one form that its errors take."""

from importlib.metadata import version
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import ValidationError

from facelatch.errors import FacelatchError
from facelatch_hub.access import api as groups
from facelatch_hub.alerts import api as alerts
from facelatch_hub.api.auth import Token
from facelatch_hub.api.strictness import knowing_its_parameters
from facelatch_hub.credentials import api as credentials
from facelatch_hub.doors.api import commands, doors
from facelatch_hub.errors import Forbidden, Invalid, NotFound
from facelatch_hub.events.api import events, passage
from facelatch_hub.imports import api as importing
from facelatch_hub.members import api as members
from facelatch_hub.people import api as people
from facelatch_hub.reports import api as reports

STATUS = {Invalid: 422, NotFound: 404, Forbidden: 403}
_ERROR = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_ERRORS = {
    400: "The body is not JSON",
    401: "No valid token",
    403: "The token's role is too low",
    404: "No such thing",
    409: "It cannot be done now",
    413: "The body is over 10 MB",
    422: "A value or a parameter is refused",
    503: "The database is unavailable",
}


class _Api(NinjaAPI):
    def get_openapi_schema(self, *args: Any, **options: Any) -> Any:
        schema = super().get_openapi_schema(*args, **options)
        schema["components"]["schemas"]["Error"] = _ERROR
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        errors = {code: {"description": why, "content": content} for code, why in _ERRORS.items()}
        for methods in schema["paths"].values():
            for operation in methods.values():
                operation["responses"] |= errors
        return schema


# No page of documentation: it would load its scripts from the internet.
api = _Api(title="Facelatch hub", version=version("facelatch"), auth=Token(), docs_url=None)
api.add_decorator(knowing_its_parameters)
for part in (
    *(alerts, reports, importing, people, groups, doors),
    *(events, commands, credentials, passage, members),
):
    api.add_router("", part.router)


@api.exception_handler(FacelatchError)
def _refused(request: HttpRequest, error: Any) -> HttpResponse:
    status = next((code for kind, code in STATUS.items() if isinstance(error, kind)), 409)
    return api.create_response(request, {"detail": str(error)}, status=status)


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
