"""Giving, losing and taking back cards, and setting PINs."""

from collections.abc import Callable
from uuid import UUID

from facelatch.door.cards import CardError
from facelatch.door.cardset import CardSet
from facelatch.door.keypad import PinChoiceError, PinHash
from facelatch_hub.assignments.assignments import assign
from facelatch_hub.common import cards, restrictions
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.credentials import self_enrolment
from facelatch_hub.doors import commands, doors
from facelatch_hub.errors import HubError, Invalid
from facelatch_hub.models import Command, Person, Role
from facelatch_hub.people import edits, people
from facelatch_hub.people.person_details import Details

READ_WAIT_S = 30


def add_card(actor: Actor, person_id: UUID | str, card: str) -> Person:
    return _change(actor, person_id, "card_added", lambda held: held.adding(card))


def remove_card(actor: Actor, person_id: UUID | str, card: str) -> Person:
    return _change(actor, person_id, "card_removed", lambda held: held.removing(card))


def report_lost(actor: Actor, person_id: UUID | str, card: str) -> Person:
    """It stays theirs, so that a door can say whose it is and no list can bring it back."""
    with changing(actor, Role.OPERATOR):
        before = people.get(person_id).cards
        person = _change(actor, person_id, "card_lost", lambda held: held.losing(card))
        if people.get(person_id).cards != before:
            self_enrolment.doubt_card(actor, person)
        return people.get(person_id)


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


def new_pin(person: Person, pin: str, duress: str | None, *, keep_duress: bool) -> PinHash:
    """Slow, so call it before `set_pin`."""
    old = cards.pin_of(person) if keep_duress and duress is None else None
    try:
        return old.changed_to(pin) if old else PinHash.of(pin, duress)
    except PinChoiceError as error:
        raise Invalid(str(error), "duress" if duress == pin else "pin") from None


def has_duress_pin(person: Person) -> bool:
    return bool((pin := cards.pin_of(person)) and pin.duress)


def set_pin(actor: Actor, person_id: UUID | str, pin: PinHash | None) -> Person:
    """None removes it. A new one also ends a wait after wrong tries."""
    with changing(actor, Role.OPERATOR) as site:
        person = people.get(person_id)
        if pin:
            edits.require_present(person)
        if pin or person.pin:
            cards.set_pin(person, pin)
            person.save(update_fields=["pin"])
            actor.record("pin_set" if pin else "pin_removed", person=person.id)
            restrictions.note("person", person.id, pin=pin_reference(pin))
            assign(site, [person.id])
    return person


def pin_reference(pin: PinHash | None) -> str | None:
    """It tells one PIN from the next, and without the salt gives nothing to guess at."""
    return restrictions.keyed_hash(pin.digest) if pin else None


def _change(
    actor: Actor, person_id: UUID | str, action: str, how: Callable[[CardSet], CardSet]
) -> Person:
    with changing(actor, Role.OPERATOR) as site:
        person, formats = people.get(person_id), cards.site_formats()
        try:
            held = how(cards.card_set(person, formats))
        except CardError as error:
            raise cards.refusal(error) from None
        Command.objects.filter(card__in=held.live).update(card="")
        before = Details.of(person)
        edit = edits.Edit(person, before, before.with_cards(held.live), action, "", held.lost)
        edits.store(actor, site, [edit], formats)
    return person
