"""A member's own pages. They use no session, cookie or script, and change things only by POST."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from facelatch_hub.access import permissions, previews
from facelatch_hub.boot import current
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.common.formatting import sentence
from facelatch_hub.credentials import consent, looks, self_enrolment
from facelatch_hub.errors import HubError
from facelatch_hub.members import invitations, links, mail, rate_limit
from facelatch_hub.models import Person, Role, SelfEnrolment
from facelatch_hub.people import people
from facelatch_hub.reports import personal_data

MEMBER = Actor("member:own page", Role.OPERATOR)
MAX_BODY_BYTES = 2000
APART = "facelatch.apart"  # in the WSGI environment of a request to `[members]`

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # the address is the credential
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}

View = Callable[..., HttpResponse]


def public(view: View) -> View:
    """A view with a `token` in its address gets that link's `person` too."""

    @csrf_exempt  # whoever could forge a request would need the link, and then needs no forgery
    @never_cache
    @require_http_methods(["GET", "HEAD", "POST"])
    @wraps(view)
    def guarded(request: HttpRequest, token: str | None = None) -> HttpResponse:
        posted = request.method == "POST"
        if refusal := _too_often(request, rate_limit.CHANGING if posted else rate_limit.READING):
            return refusal
        if int(request.META.get("CONTENT_LENGTH") or 0) > MAX_BODY_BYTES:
            return problem(request, 413, "That is too long", "Go back, and try again.")
        if token is None:
            return view(request)
        if (person := links.owner(token)) is None:
            return _show(request, "ask", 410, ended=True)
        try:
            return view(request, person, f"/{links.PREFIX}{token}")
        except HubError as error:
            return problem(request, 409, "Nothing was changed", sentence(str(error)))

    return guarded


@public
def ask(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _show(request, "ask")
    if refusal := _too_often(request, rate_limit.ASKING_FOR_LINKS):
        return refusal
    mail.ask_for_link(request.POST.get("email", ""))
    return _show(request, "ask", asked=True)


@public
def home(request: HttpRequest, person: Person, here: str) -> HttpResponse:
    if request.method == "POST":
        version, answer = request.POST.get("version", ""), request.POST.get("answer")
        if not (version.isdecimal() and answer in ("agree", "decline")):
            return problem(request, 400, "Nothing was changed", "Go back, and choose an answer.")
        self_enrolment.answer(MEMBER, person.id, int(version), agrees=answer == "agree")
        return HttpResponseRedirect(here, status=303)
    config, found = current().config, self_enrolment.of(person)
    return _show(
        request,
        "home",
        person=person,
        here=here,
        found=found,
        state="enrolled" if person.enrolled else found and found.present_state,
        asked=consent.latest() if self_enrolment.may_answer(person) else None,
        by_card=invitations.enters_by_card(person),
        doors=[door.description or door.name for door in permissions.of_person(person)],
        needed=config.enrolment,
        visits_so_far=looks.occasions_so_far(person),
        undecided=looks.is_full(person),
        face_days=person.retention_days or config.retention.face_days,
        event_days=config.retention.event_days,
    )


@public
def code(request: HttpRequest, person: Person, here: str) -> HttpResponse:
    agreed = self_enrolment.in_state(SelfEnrolment.State.AGREED).filter(person=person).exists()
    if request.method != "POST" or invitations.enters_by_card(person) or not agreed:
        return HttpResponseRedirect(here, status=303)
    digits, expires = self_enrolment.give_code(MEMBER, person.id)
    groups = digits[:3], digits[3:6], digits[6:]
    return _show(request, "code", here=here, groups=groups, expires=expires)


@public
def kept(request: HttpRequest, person: Person, here: str) -> HttpResponse:
    agreed = consent.get(person.consent_version) if person.consent_version else None
    told = personal_data.in_words(person, online=True)
    return _show(request, "kept", here=here, told=told, agreed=agreed)


@public
def withdraw(request: HttpRequest, person: Person, here: str) -> HttpResponse:
    if request.method == "POST":
        people.erase_face(MEMBER, person.id)
        return HttpResponseRedirect(here, status=303)
    return _show(request, "withdraw", here=here, lost=list(previews.doors_needing_face(person)))


def problem(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    return _show(request, "problem", status, title=title, advice=advice)


def _too_often(request: HttpRequest, limit: rate_limit.Limit) -> HttpResponse | None:
    config = current().config
    web = config.members if config.members and APART in request.META else config.web
    if not limit.is_exceeded_by(rate_limit.address_of(request, web)):
        return None
    response = problem(request, 429, "That was too often", "Wait a while, and try again.")
    response["Retry-After"] = limit.within_s
    return response


def _show(request: HttpRequest, page: str, status: int = 200, **context: Any) -> HttpResponse:
    config = current().config
    frame = {"site": config.enrolment.site_name, "can_mail": config.alerts.email is not None}
    response = render(request, f"member/{page}.html", frame | context, status=status)
    for name, value in _HEADERS.items():
        response[name] = value
    return response


urlpatterns = [
    path(links.PREFIX, ask),
    path(f"{links.PREFIX}<slug:token>", home),
    path(f"{links.PREFIX}<slug:token>/code", code),
    path(f"{links.PREFIX}<slug:token>/kept", kept),
    path(f"{links.PREFIX}<slug:token>/withdraw", withdraw),
]
