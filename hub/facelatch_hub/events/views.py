"""What happened at the doors, and what was done at the hub."""

import heapq
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.utils import timezone

from facelatch_hub.access import permissions
from facelatch_hub.assignments import assignments
from facelatch_hub.common import formatting
from facelatch_hub.console.pages import Request, download, page, show
from facelatch_hub.errors import Invalid
from facelatch_hub.events import audit, events
from facelatch_hub.events.forms import AuditForm, Choice, FilterForm, OlderForm, usual_periods
from facelatch_hub.models import Door, Person, Role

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


def _unknown_at(person: Person, choice: Choice) -> tuple[list[Door], Choice]:
    """A door that does not hold someone cannot name them when it refuses them."""
    others = Door.objects.exclude(board=None).exclude(pk__in=assignments.hours_by_door(person))
    doors = list((others.filter(name=choice.door) if choice.door else others).order_by("name"))
    since = choice.since or (choice.until or timezone.now()) - timedelta(1)
    at = tuple(door.pk for door in doors)
    return doors, replace(choice, person=None, door=None, since=since, unnamed_at=at)


def _unnamed(person: Person, choice: Choice) -> dict[str, Any]:
    doors, nameless = _unknown_at(person, choice)
    if not doors:
        return {}
    found = events.page(nameless, limit=PAGE + 1)
    return {
        "unknown_at": formatting.listed([door.name for door in doors], 10),
        "why": permissions.why_not_held(person, doors[0]),
        "unnamed": found[:PAGE],
        "more_unnamed": bool(found[PAGE:]),
    }


@page(Role.VIEWER)
def export(request: Request) -> HttpResponseBase:
    form = FilterForm(request.GET)
    if not form.is_valid():
        raise Invalid("the filter has a mistake in it")
    choice = form.choice()
    choice.events()  # a refusal must come before the download has begun
    request.actor.record("events_exported", person=choice.person)
    lists = [events.everything(choice)]
    if person := Person.objects.filter(pk=choice.person).first() if choice.person else None:
        doors, nameless = _unknown_at(person, choice)
        lists += [events.everything(nameless)] if doors else []
    newest_first = heapq.merge(*lists, key=lambda event: event.time, reverse=True)
    return download("events", events.as_csv(newest_first))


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
