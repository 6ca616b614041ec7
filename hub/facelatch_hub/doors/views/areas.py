"""Areas, and the muster list."""

from uuid import UUID

from django.http import HttpResponse
from django.urls import reverse

from facelatch_hub.common import formatting
from facelatch_hub.console.listing import Item, Link, Listing, listed, to_site
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, found, page, show
from facelatch_hub.doors import areas, fleet
from facelatch_hub.doors.forms import AreaForm
from facelatch_hub.events import passage
from facelatch_hub.models import Area, Role, Sides
from facelatch_hub.people import people

MOST_SHOWN = 1000


@page(Role.ADMINISTRATOR)
def listing(request: Request) -> HttpResponse:
    form = AreaForm.of(request)
    if form.is_valid():
        with form.taking_refusals():
            area = areas.add(request.actor, form.details())
            return done(request, f"{area} is added. Now choose it in its doors' settings.", "areas")
    sides, items = list(Sides.objects.select_related("door")), []
    for area in Area.objects.order_by("name"):
        ways_in = sorted(each.door.name for each in sides if each.inner_id == area.pk)
        detail = (
            f"Entered through {formatting.listed(ways_in)}" if ways_in else "No door leads into it"
        )
        items.append(Item(area.name, detail, address=reverse("edit-area", args=[area.pk])))
    about = "A door leads from one area to another, and so the hub knows who is inside."
    return listed(
        request, Listing("Areas", about, items, "There are none.", back=to_site()), form, "Add"
    )


@page(Role.ADMINISTRATOR)
def edit(request: Request, area_id: int) -> HttpResponse:
    area = found(Area, area_id)
    form = AreaForm.of(request, before=areas.AreaDetails.of(area))
    form.initial["reset_hours"] = area.reset_s / 3600
    if form.is_valid():
        with form.taking_refusals():
            return done(
                request,
                f"{areas.change(request.actor, area.name, form.details())} is saved.",
                "areas",
            )
    links = [Link("Remove", reverse("remove-area", args=[area.pk]), wary=True)]
    about, back = "Nobody is ever stopped from going out.", Link("Areas", reverse("areas"))
    return listed(request, Listing(area.name, about, links=links, back=back), form, "Save")


@page(Role.ADMINISTRATOR)
def remove(request: Request, area_id: int) -> HttpResponse:
    area = found(Area, area_id)
    if agreed(request):
        areas.remove(request.actor, area.name)
        return done(request, f"{area} is removed.", "areas")
    consequence = "Whoever is listed in it comes off the muster list."
    effects = [f"The mailed report {each.name} stops." for each in area.schedules.all()]
    question = Question(f"Remove {area}?", consequence, "Remove", True, effects)
    return ask(request, question, reverse("areas"))


@page(Role.VIEWER)
def muster(request: Request) -> HttpResponse:
    inside = passage.inside()
    return show(
        request,
        "people/muster",
        inside=inside[:MOST_SHOWN],
        count=inside.count(),
        known=Sides.objects.exists(),
        unheard=[view.door.name for view in fleet.overview() if view.connection == "offline"],
    )


@page(Role.OPERATOR)
def sign_out(request: Request, person_id: UUID) -> HttpResponse:
    person = people.get(person_id)
    if agreed(request):
        passage.sign_out(request.actor, person.id)
        return done(request, f"{person.name} is signed out.", "muster")
    consequence = "They come off the muster list, so be sure that they are not in the building."
    return ask(
        request, Question(f"Sign {person.name} out?", consequence, "Sign out"), reverse("muster")
    )


@page(Role.OPERATOR)
def forgive(request: Request, person_id: UUID) -> HttpResponse:
    person = people.get(person_id)
    if agreed(request):
        passage.forgive(request.actor, person.id)
        return done(request, f"{person.name} may go in again.", "muster")
    consequence = "Anti-passback will let them in once more. They stay on the muster list."
    return ask(
        request,
        Question(f"Let {person.name} in again?", consequence, "Let them in again"),
        reverse("muster"),
    )
