"""Finding people, and one person's page."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse

from facelatch_hub.access import permissions
from facelatch_hub.assignments import removals
from facelatch_hub.assignments.removals import any_unconfirmed
from facelatch_hub.common import cards
from facelatch_hub.console.pages import Request, done, page, show
from facelatch_hub.credentials import credentials, learning, self_enrolment
from facelatch_hub.errors import Invalid
from facelatch_hub.events import audit, events, failed_faces
from facelatch_hub.events.forms import Choice
from facelatch_hub.members import invitations
from facelatch_hub.models import AuditEntry, Board, EnrolmentSession, Erasure, Person, Role
from facelatch_hub.people import people
from facelatch_hub.people.edits import WasErased
from facelatch_hub.people.forms import KINDS, PersonForm, SearchForm, VisitorForm
from facelatch_hub.people.person_details import Details
from facelatch_hub.reports import personal_data

PAGE = 50


@page(Role.VIEWER)
def listing(request: Request) -> HttpResponse:
    form, found = SearchForm(request.GET), people.search().none()
    if form.is_valid():
        wanted = form.cleaned_data
        found = people.search(
            wanted["q"], wanted["group"], by_card=request.actor.may(Role.OPERATOR)
        )
        found = found.filter(KINDS[wanted["kind"]][1])
    return show(
        request,
        "people/list",
        form=form,
        page=Paginator(found, PAGE).get_page(request.GET.get("page")),
        unconfirmed=any_unconfirmed(),
        to_confirm=self_enrolment.awaiting_an_operator().exists(),
    )


@page(Role.VIEWER)
def person(request: Request, person_id: UUID) -> HttpResponse:
    if erasure := Erasure.objects.filter(pk=person_id).first():
        listed = removals.listed(person_id)
        waiting = sum(not removal.confirmed for removal in listed)
        return show(request, "people/erased", erasure=erasure, removals=listed, waiting=waiting)
    found, trail = (
        people.get(person_id),
        AuditEntry.objects.filter(person=person_id).order_by("-pk"),
    )
    boards = Board.objects.filter(retired=None).select_related("door").defer("report")
    invited = None if found.enrolled else self_enrolment.of(found)
    in_step = {board.door_id for board in boards if board.in_step}
    access = [(door, may, door.pk in in_step) for door, may in permissions.of_person(found).items()]
    return show(
        request,
        "people/person",
        person=found,
        access=access,
        has_duress_pin=credentials.has_duress_pin(found),
        waiting=not all(confirmed for *_, confirmed in access),
        withdrawn=trail.filter(action="face_erased", detail="on request").first(),
        invitation=invited and invitations.STATES[invited.present_state],
        learned=learning.times(found) if found.enrolled else [],
        removals=removals.listed(person_id),
        session=found.enrolment_sessions.filter(state__in=EnrolmentSession.OPEN)
        .defer("face")
        .first(),
        visits=events.page(Choice(person=person_id, outcome="visits"), limit=5),
        failures=failed_faces.of_person(found),
        changes=audit.shown_to(request.actor, trail[:5]),
    )


@page(Role.OPERATOR)
def add(request: Request, visitor: bool = False) -> HttpResponse:
    form = (VisitorForm if visitor else PersonForm).of(request)
    if form.is_valid():
        with form.taking_refusals():
            values = dict(form.cleaned_data)
            again = values.pop("add_erased")
            try:
                return _saved(request, people.add(request.actor, values, add_erased=again), "added")
            except WasErased:
                raise Invalid(
                    "this person was erased: tick this to add them", "add_erased"
                ) from None
    return show(request, "people/visitor" if visitor else "people/edit", form=form)


@page(Role.OPERATOR)
def edit(request: Request, person_id: UUID) -> HttpResponse:
    found = people.get(person_id)
    form = PersonForm.of(request, before=Details.of(found))
    if form.is_valid():
        with form.taking_refusals():
            values = {key: each for key, each in form.cleaned_data.items() if key != "add_erased"}
            if values["card"] and cards.is_lost(found, values["card"]):
                raise Invalid("that card was reported lost: see Cards and PIN", "card")
            return _saved(request, people.change(request.actor, person_id, values))
    return show(request, "people/edit", form=form, person=found)


@page(Role.OPERATOR)
def export(request: Request, person_id: UUID) -> HttpResponse:
    return JsonResponse(
        personal_data.export(request.actor, person_id),
        json_dumps_params={"indent": 2, "ensure_ascii": False},
        headers={"Content-Disposition": f'attachment; filename="person-{person_id}.json"'},
    )


def _saved(request: Request, person: Person, how: str = "saved") -> HttpResponse:
    return done(request, f"{person.name} is {how}.", "person", person.pk)
