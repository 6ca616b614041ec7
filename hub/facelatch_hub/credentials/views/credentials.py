"""A person's cards and PIN."""

from collections.abc import Callable
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from facelatch_hub.assignments import removals
from facelatch_hub.common import cards, formatting
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.console.listing import Item, Link, Listing, listed
from facelatch_hub.console.pages import Question, Request, agreed, ask, done, page, show
from facelatch_hub.console.standing import obstacle
from facelatch_hub.credentials import credentials
from facelatch_hub.credentials.forms import CardForm, PinForm, ReaderForm
from facelatch_hub.doors import commands, fleet
from facelatch_hub.errors import Invalid, NotFound
from facelatch_hub.models import Person, Role
from facelatch_hub.people import edits, people

_CHANGES: dict[str, tuple[Callable[[Actor, UUID, str], Person], str, str]] = {
    "lost": (
        credentials.report_lost,
        "Report lost",
        "Each door will refuse it once it has heard, and no staff list brings it back.",
    ),
    "found": (credentials.report_found, "It is found", "It will open their doors again."),
    "remove": (
        credentials.remove_card,
        "Remove",
        "Each door will refuse it once it has heard, and it can be given to someone else.",
    ),
}


@page(Role.OPERATOR)
def listing(request: Request, person_id: UUID) -> HttpResponse:
    person, form = people.get(person_id), CardForm.of(request)
    held = person.cards
    if form.is_valid():
        with form.taking_refusals():
            now = credentials.add_card(request.actor, person_id, form.cleaned_data["card"])
            if now.cards == held:
                raise Invalid("they have that card already", "card")
            return done(request, "The card is added.", "cards", person_id)

    def card_item(card: str, state: str, *changes: str) -> Item:
        addresses = (reverse("change-card", args=[person_id, card, each]) for each in changes)
        return Item(
            card,
            state,
            [Link(_CHANGES[each][1], to) for each, to in zip(changes, addresses, strict=True)],
        )

    items = [card_item(card, "In use", "lost", "remove") for card in person.cards]
    items += [card_item(card, "Lost", "found", "remove") for card in person.lost_cards]
    pin = [Link("Change" if person.has_pin else "Set", reverse("pin", args=[person_id]))]
    pin += [Link("Remove", reverse("remove-pin", args=[person_id]))] * person.has_pin
    duress = ", with a duress PIN" * credentials.has_duress_pin(person)
    items.append(Item("PIN", f"Set{duress}" if person.has_pin else "None", pin))
    back = Link(person.name, reverse("person", args=[person_id]))
    about = "Their page shows which doors have confirmed a change."
    stopped = (each for each in removals.listed(person_id) if each.what == "card")
    if waiting := [each.door.name for each in stopped if not each.confirmed]:
        about = f"Not yet confirmed at {formatting.listed(waiting)}, where an old card may work."
    links = [Link("Show a card at a door", reverse("read-card", args=[person_id]))]
    page_of = Listing("Cards and PIN", about, items, links=links, back=back, section="people")
    return listed(request, page_of, form, "Add the card")


@page(Role.OPERATOR)
def read_card(request: Request, person_id: UUID) -> HttpResponse:
    person = people.get(person_id)
    why_not = {view.door.name: obstacle(view, "read_card") for view in fleet.overview()}
    form = ReaderForm.of(request, doors=[name for name, why in why_not.items() if not why])
    if form.is_valid():
        with form.taking_refusals():
            edits.require_present(person)
            reading = credentials.read_card(request.actor, form.cleaned_data["door"])
            return redirect("card-reading", person_id, reading.pk)
    question = Question(
        f"Read a card for {person.name}",
        "The door reads the next card that it does not know. You then confirm its number.",
        "Wait for the card",
        effects=[f"Not at {name}. {why}" for name, why in why_not.items() if why],
    )
    return ask(request, question, reverse("cards", args=[person_id]), form)


@page(Role.OPERATOR)
def card_reading(request: Request, person_id: UUID, command_id: UUID) -> HttpResponse:
    person, reading = people.get(person_id), commands.get(command_id)
    if reading.action != "read_card":
        raise NotFound("there is no such page")
    if agreed(request):
        credentials.give_card_read(request.actor, person_id, command_id)
        return done(request, "The card is added.", "cards", person_id)
    holder = cards.holder(reading.card) if reading.card else None
    return show(request, "people/card_reading", person=person, reading=reading, holder=holder)


@page(Role.OPERATOR)
def change_card(request: Request, person_id: UUID, card: str, change: str) -> HttpResponse:
    if change not in _CHANGES:
        raise NotFound("there is no such page")
    person, (service, button, consequence) = people.get(person_id), _CHANGES[change]
    if agreed(request):
        service(request.actor, person.id, card)
        return done(request, "Saved.", "cards", person_id)
    question = Question(f"{person.name}'s card {card[:50]}", consequence, button)
    return ask(request, question, reverse("cards", args=[person_id]))


@page(Role.OPERATOR)
def set_pin(request: Request, person_id: UUID) -> HttpResponse:
    person = people.get(person_id)
    form = PinForm.of(request, has_duress=credentials.has_duress_pin(person))
    if form.is_valid():
        with form.taking_refusals():
            typed, keep = form.cleaned_data, not form.cleaned_data.get("no_duress")
            pin = credentials.new_pin(
                person, typed["pin"], typed["duress"] or None, keep_duress=keep
            )
            credentials.set_pin(request.actor, person_id, pin)
            return done(request, "The PIN is set.", "cards", person_id)
    question = Question(f"A new PIN for {person.name}", "Let them type it themselves.", "Set it")
    return ask(request, question, reverse("cards", args=[person_id]), form)


@page(Role.OPERATOR)
def remove_pin(request: Request, person_id: UUID) -> HttpResponse:
    person = people.get(person_id)
    if agreed(request):
        credentials.set_pin(request.actor, person_id, None)
        return done(request, "The PIN is removed.", "cards", person_id)
    consequence = "Any door that asks for a PIN will refuse them."
    question = Question(f"Remove the PIN of {person.name}?", consequence, "Remove", True)
    return ask(request, question, reverse("cards", args=[person_id]))
