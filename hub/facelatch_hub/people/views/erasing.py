"""Erasing a person or their face, and which doors have yet to follow."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from facelatch_hub.access import permissions, previews
from facelatch_hub.assignments import removals
from facelatch_hub.common import formatting
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, page, show
from facelatch_hub.doors import fleet
from facelatch_hub.models import Person, Role
from facelatch_hub.people import people

MOST_SHOWN = 200


@page(Role.OPERATOR)
def leave(request: Request, person_id: UUID) -> HttpResponse:
    person, back = people.get(person_id), reverse("person", args=[person_id])
    if agreed(request):
        people.leave(request.actor, person_id)
        return done(request, f"{person.name} has left.", back)
    consequence = (
        "Their face, cards and PIN will be erased here and at every door, and no door will open "
        "for them. Their name stays on their past visits until those are too old to keep."
    )
    return ask(
        request, Question(f"Has {person.name} left?", consequence, "They have left", True), back
    )


@page(Role.OPERATOR)
def erase(request: Request, person_id: UUID) -> HttpResponse:
    person, back = people.get(person_id), reverse("person", args=[person_id])
    if agreed(request):
        people.erase(request.actor, person_id)
        return redirect(back)
    consequence = (
        "Their name, face and card will be erased here and at every door. Their visits stay, "
        "without a name. This cannot be undone."
    )
    effects = [f"The mailed report {each.name} stops." for each in person.schedules.all()]
    return ask(
        request, Question(f"Erase {person.name}?", consequence, "Erase", True, effects), back
    )


@page(Role.OPERATOR)
def erase_face(request: Request, person_id: UUID) -> HttpResponse:
    person, back = people.get(person_id), reverse("person", args=[person_id])
    if agreed(request):
        people.erase_face(request.actor, person_id)
        return done(request, "Their consent is withdrawn, and their face is erased here.", back)
    consequence = "Their face will be erased here and at every door."
    lost = previews.doors_needing_face(person)
    kept = [door.name for door in permissions.of_person(person) if door.name not in lost]
    effects = [
        f"They will no longer get in at {door} ({why.partition(', unless')[0]})."
        for door, why in lost.items()
    ]
    effects += [f"Their card goes on working at {formatting.listed(kept)}."] * bool(kept)
    title = f"Withdraw the consent of {person.name}?"
    return ask(request, Question(title, consequence, "Withdraw and erase", True, effects), back)


@page(Role.VIEWER)
def unconfirmed(request: Request) -> HttpResponse:
    waiting = removals.listed()
    shown = waiting[:MOST_SHOWN]
    known = Person.objects.in_bulk([removal.person_id for removal in shown])
    rows = [(removal, known.get(removal.person_id)) for removal in shown]
    return show(
        request,
        "people/removals",
        rows=rows,
        more=len(waiting) - len(shown),
        behind=[
            view.door.name
            for view in fleet.overview()
            if view.door.board and view.sync != "in step"
        ],
    )
