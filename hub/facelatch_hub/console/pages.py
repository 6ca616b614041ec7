"""What every page shares: who may see it, how it is drawn, and how it asks before acting."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from facelatch.errors import FacelatchError
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.common.formatting import in_words
from facelatch_hub.doors import fleet
from facelatch_hub.errors import Forbidden, Invalid, NotFound
from facelatch_hub.models import Account, Role

_PROBLEMS: dict[type[Exception], tuple[int, str, str]] = {
    Forbidden: (403, "Your account cannot do this", "An administrator can change your role."),
    NotFound: (404, "That is not here", "It may have been removed since the link was made."),
    Invalid: (400, "That cannot be done", "Nothing was changed. Go back and correct it."),
}
_CONFLICT = 409, "That cannot be done now", "Nothing was changed. Go back to see how things stand."


class Request(HttpRequest):
    """Of someone who has logged in."""

    user: Account
    actor: Actor


View = Callable[..., HttpResponseBase]
Row = TypeVar("Row", bound=Model)


def page(role: Role) -> Callable[[View], View]:
    """For this role and those above it. A service's refusal becomes a page that says why."""

    def decorate(view: View) -> View:
        @never_cache
        @require_http_methods(["GET", "HEAD", "POST"])
        @login_required
        @wraps(view)
        def guarded(plain: HttpRequest, **parts: Any) -> HttpResponseBase:
            request = cast(Request, plain)
            request.actor = Actor.of(request.user)
            try:
                request.actor.require(role)
                return view(request, **parts)
            except FacelatchError as error:
                status, title, advice = _PROBLEMS.get(type(error), _CONFLICT)
                response = show(
                    request, "problem", title=title, cause=in_words(str(error)), advice=advice
                )
                response.status_code = status
                return response

        return guarded

    return decorate


def show(request: Request, template: str, **context: Any) -> HttpResponse:
    # A live page asks for itself again and again, and must not use up another tab's messages.
    refreshing = "X-Live" in request.headers
    frame = {
        "request": request,
        "actor": request.actor,
        "may_operate": request.actor.may(Role.OPERATOR),
        "may_audit": request.actor.may(Role.AUDITOR),
        "may_administer": request.actor.may(Role.ADMINISTRATOR),
        "hub_is_up": fleet.worker_is_up(),
        "messages": () if refreshing else messages.get_messages(request),
        "section": template.partition("/")[0],
    }
    return render(request, f"console/{template}.html", frame | context)


def done(request: Request, message: str, to: str, *parts: object) -> HttpResponse:
    messages.success(request, message)
    return redirect(to, *parts)


def download(name: str, csv_lines: Iterable[str]) -> StreamingHttpResponse:
    attachment = f'attachment; filename="{name}-{timezone.localdate()}.csv"'
    headers = {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": attachment}
    return StreamingHttpResponse(csv_lines, headers=headers)


@dataclass(frozen=True)
class Question:
    title: str
    consequence: str
    button: str
    grave: bool = False
    effects: Sequence[str] = ()


def ask(
    request: Request, question: Question, back: str, form: forms.Form | None = None
) -> HttpResponse:
    """A page of its own, which the script shows as a dialog. Yes is a POST to the same address."""
    return show(request, "ask", question=question, back=back, form=form)


def agreed(request: Request) -> bool:
    return request.method == "POST"


def was_warned(request: Request, losses: list[str]) -> bool:
    """Whether they have saved again, after seeing just these in `parts/losses.html`."""
    return request.POST.getlist("warned") == losses


def found(model: type[Row], key: int) -> Row:
    if row := model._default_manager.filter(pk=key).first():
        return row
    raise NotFound("it is no longer there")


def check_password(request: Request, password: str) -> None:
    """Before what a browser that was left logged in must not be enough for."""
    if not auth.authenticate(request, username=request.user.username, password=password):
        raise Invalid("that is not your password", "current")
