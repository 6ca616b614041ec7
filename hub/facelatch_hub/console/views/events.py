"""What happened at the doors, and what was done at the hub."""

from django.http import HttpResponse, HttpResponseBase

from facelatch_hub.console.forms.events import AuditForm, FilterForm, OlderForm, usual_periods
from facelatch_hub.console.pages import Request, download, page, show
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Person, Role
from facelatch_hub.services import audit, events

PAGE = 50


@page(Role.VIEWER)
def listing(request: Request) -> HttpResponse:
    form, before, found = FilterForm(request.GET), OlderForm(request.GET).position(), []
    if form.is_valid():
        with form.taking_refusals():
            found = events.page(form.choice(), before, PAGE + 1)
    person_id = form.cleaned_data.get("person")
    return show(
        request,
        "events/list",
        form=form,
        events=found[:PAGE],
        before=before,
        older=found[PAGE - 1].pk if found[PAGE:] else None,
        periods=usual_periods(),
        person_id=person_id,
        person=person_id and Person.objects.filter(pk=person_id).first(),
    )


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
