"""Giving, losing and taking back cards, and setting PINs."""

from collections.abc import Callable
from uuid import UUID

from facelatch.door.cards import CardError
from facelatch.door.cardset import CardSet
from facelatch.door.keypad import PinChoiceError, PinHash
from facelatch_hub.access import policy
from facelatch_hub.assignments.assignments import hours_by_door, member, place
from facelatch_hub.common import cards
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.doors import commands, doors
from facelatch_hub.errors import HubError, Invalid
from facelatch_hub.models import Command, Person, Role
from facelatch_hub.people import people
from facelatch_hub.people.person_details import Details

READ_WAIT_S = 30


def add_card(actor: Actor, person_id: UUID | str, card: str) -> Person:
    return _change(actor, person_id, "card_added", lambda held: held.adding(card))


def remove_card(actor: Actor, person_id: UUID | str, card: str) -> Person:
    return _change(actor, person_id, "card_removed", lambda held: held.removing(card))


def report_lost(actor: Actor, person_id: UUID | str, card: str) -> Person:
    """It stays theirs, so that a door can say whose it is and no list can bring it back."""
    return _change(actor, person_id, "card_lost", lambda held: held.losing(card))


def report_found(actor: Actor, person_id: UUID | str, card: str) -> Person:
    return _change(actor, person_id, "card_found", lambda held: held.finding(card))


def read_card(actor: Actor, door_name: str) -> Command:
    """Have a door wait for a card that it does not know. Then ask `card_read` for its number."""
    with changing(actor, Role.OPERATOR):
        door = doors.get(door_name)
        actor.record("card_reading", door=door)
        return commands.queue(actor, door, "read_card", READ_WAIT_S)


def card_read(actor: Actor, command_id: UUID) -> str | None:
    actor.require(Role.OPERATOR)
    return commands.get(command_id).card or None


def give_card_read(actor: Actor, person_id: UUID | str, command_id: UUID) -> Person:
    with changing(actor, Role.OPERATOR):
        if not (card := card_read(actor, command_id)):
            raise HubError("no card was read, or it has been given out since")
        return add_card(actor, person_id, cards.unambiguous(card, cards.site_formats()))


def doors_needing_face(person: Person) -> dict[str, str]:
    """The doors that they may pass, but not without their face. By name, with the reason."""
    found, hours = {}, hours_by_door(person)
    for door, rules in policy.rules_by_door().items():
        if door.pk in hours and (why := rules.needs_face(member(person, hours[door.pk]).access)):
            found[door.name] = why
    return found


def hash_pin(pin: str, duress: str | None) -> PinHash:
    try:
        return PinHash.of(pin, duress)
    except PinChoiceError as error:
        raise Invalid(str(error), "pin") from None


def set_pin(actor: Actor, person_id: UUID | str, pin: PinHash | None) -> Person:
    """None removes it. A new one also ends a wait after wrong tries."""
    with changing(actor, Role.OPERATOR) as site:
        person = people.get(person_id)
        if pin:
            people.require_present(person)
        if pin or person.pin:
            cards.set_pin(person, pin)
            person.save(update_fields=["pin"])
            actor.record("pin_set" if pin else "pin_removed", person=person.id)
            place(site, [person.id])
    return person


def _change(
    actor: Actor, person_id: UUID | str, action: str, how: Callable[[CardSet], CardSet]
) -> Person:
    with changing(actor, Role.OPERATOR) as site:
        person = people.get(person_id)
        before = cards.card_set(person, cards.site_formats())
        try:
            after = how(before)
        except CardError as error:
            raise cards.refusal(error) from None
        if after != before:
            if after.live:
                people.require_present(person)
            Command.objects.filter(card__in=after.live).update(card="")
            person.lost_cards = list(after.lost)
            people.store(person, Details.of(person).model_copy(update=cards.as_keys(after)))
            pairs = {"cards": (before.live, after.live), "lost_cards": (before.lost, after.lost)}
            changes = {key: [[*old], [*new]] for key, (old, new) in pairs.items() if old != new}
            actor.record(action, person=person.id, changes=changes)
            place(site, [person.id])
    return person
