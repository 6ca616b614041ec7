"""What happened at the doors, and what was done at the hub."""

from datetime import timedelta
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.utils import timezone

from facelatch_hub.assignments import assignments
from facelatch_hub.common import formatting
from facelatch_hub.console.pages import Request, download, page, show
from facelatch_hub.errors import Invalid
from facelatch_hub.events import audit, events
from facelatch_hub.events.forms import AuditForm, Choice, FilterForm, OlderForm, usual_periods
from facelatch_hub.models import Door, Event, Person, Role
from facelatch_hub.reports import rights

PAGE = 50


@page(Role.VIEWER)
def listing(request: Request) -> HttpResponse:
    form, before, found = FilterForm(request.GET), OlderForm(request.GET).position(), []
    if form.is_valid():
        with form.taking_refusals():
            found = events.page(form.choice(), before, PAGE + 1)
    person_id = form.cleaned_data.get("name") or form.cleaned_data.get("person")
    person = Person.objects.filter(pk=person_id).first() if person_id else None
    return show(
        request,
        "events/list",
        form=form,
        events=found[:PAGE],
        before=before,
        older=found[PAGE - 1].pk if found[PAGE:] else None,
        periods=usual_periods(),
        person_id=person_id,
        person=person,
        **_unnamed(person, form.choice()) if person and not (form.errors or before) else {},
    )


def _unnamed(person: Person, choice: Choice) -> dict[str, Any]:
    """A door that does not hold someone cannot name them when it refuses them."""
    others = Door.objects.exclude(board=None).exclude(pk__in=assignments.hours_by_door(person))
    unknown_at = list((others.filter(name=choice.door) if choice.door else others).order_by("name"))
    if not unknown_at:
        return {}
    since = choice.since or (choice.until or timezone.now()) - timedelta(1)
    nameless = Event.objects.filter(result=Event.Result.REFUSED, person=None, time__gte=since)
    nameless = nameless.filter(time__lt=choice.until) if choice.until else nameless
    return {
        "unknown_at": formatting.listed([door.name for door in unknown_at], 10),
        "why": rights.why_not_held(person, unknown_at[0]),
        "unnamed": nameless.filter(door__in=unknown_at)
        .select_related("door")
        .order_by("-time")[:10],
    }


@page(Role.VIEWER)
def export(request: Request) -> HttpResponseBase:
    form = FilterForm(request.GET)
    if not form.is_valid():
        raise Invalid("the filter has a mistake in it")
    choice = form.choice()
    choice.events()  # a refusal must come before the download has begun
    request.actor.record("events_exported", person=choice.person)
    return download("events", events.as_csv(events.everything(choice)))


@page(Role.AUDITOR)
def audit_trail(request: Request) -> HttpResponseBase:
    form, before, found = AuditForm(request.GET), OlderForm(request.GET).position(), []
    if form.is_valid():
        with form.taking_refusals():
            if "export" in request.GET:
                return download("audit", audit.as_csv(request.actor, form.choice()))
            found = audit.page(request.actor, form.choice(), before, PAGE + 1)
    older = found[PAGE - 1].pk if found[PAGE:] else None
    return show(request, "audit/list", form=form, entries=found[:PAGE], before=before, older=older)
