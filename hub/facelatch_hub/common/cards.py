"""The site's card formats, and who holds which card."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.db.models import Q

from facelatch.door.access import Access
from facelatch.door.cards import (
    DEFAULT_FORMATS,
    FORMATS,
    CardError,
    FormatName,
    Formats,
    parse_card,
    plain,
    stored_forms,
)
from facelatch.door.cardset import CardSet
from facelatch.door.keypad import PinHash
from facelatch_hub.boot import current
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Board, Person

KEYS = ("card", "other_cards", "cards")
ADVICE = "a door's formats count once it has joined, and others go in hub.toml's [cards] formats"


def site_formats() -> tuple[FormatName, ...]:
    """Those in `hub.toml`, and those that the doors say they take."""
    names: set[str] = {*current().config.cards.formats}
    for board in Board.objects.filter(retired=None).only("report"):
        names.update(report.status.card_formats if (report := board.latest) else ())
    return tuple(name for name in FORMATS if name in names) or DEFAULT_FORMATS


def card_set(person: Person | None, formats: Formats) -> CardSet:
    return CardSet(formats, person.cards, tuple(person.lost_cards)) if person else CardSet(formats)


def as_keys(cards: CardSet) -> dict[str, Any]:
    """Of `Details`."""
    return {"card": next(iter(cards.live), None), "other_cards": cards.live[1:]}


def settle(person: Person | None, values: Mapping[str, Any], formats: Formats) -> dict[str, Any]:
    """`card` and `other_cards` as they are to be stored, from those or `cards` as printed."""
    held = card_set(person, formats)
    try:
        if "cards" in values:
            return as_keys(held.replaced_by(values["cards"] or ()))
        if "other_cards" not in values:
            return as_keys(held.with_first(values["card"]))
        first = values.get("card", person and person.card)
        return as_keys(held.replaced_by(filter(None, [first, *(values["other_cards"] or ())])))
    except CardError as error:
        raise refusal(error) from None


def refusal(error: CardError) -> Invalid:
    return Invalid(f"{error}: {ADVICE}" if "does not fit" in str(error) else str(error), "card")


def unambiguous(card: str, formats: Formats) -> str:
    """A stored card, with its format's name where it would not be read back without."""
    for text in (card, *(f"{name} {card}" for name in formats)):
        with suppress(CardError):
            if parse_card(text, formats) == card:
                return text
    return card


def alike(text: str, formats: Formats) -> set[str]:
    """Each stored card that some door would take this one for, however it is printed."""
    forms = {text}
    for name in formats:  # a door that takes only this one cannot tell these apart
        with suppress(CardError):
            forms.update(stored_forms(plain(text), [name]))
    with suppress(CardError):
        forms.update(stored_forms(parse_card(text, formats), formats))
    return forms


def holding(text: str, formats: Formats) -> Q:
    """Selects whoever holds this card or has lost it."""
    forms = alike(text, formats)
    found = Q(card__in=forms)
    for quoted in map(json.dumps, forms):
        found |= Q(other_cards__icontains=quoted) | Q(lost_cards__icontains=quoted)
    return found


def holder(card: str, formats: Formats = ()) -> Person | None:
    return Person.objects.filter(holding(card, formats or site_formats())).first()


def holders(formats: Formats) -> dict[str, Person]:
    """By every form of every card, lost ones too."""
    return {
        form: person
        for person in Person.objects.only("name", "card", "other_cards", "lost_cards")
        for card in (*person.cards, *person.lost_cards)
        for form in stored_forms(card, formats)
    }


def refuse_taken(person: Person, wanted: tuple[str, ...]) -> None:
    """Call it before the person is given these cards."""
    if new := [card for card in wanted if card not in person.cards]:
        formats = site_formats()
        for card in new:
            others = Person.objects.filter(holding(card, formats)).exclude(pk=person.pk)
            if other := others.first():
                raise Invalid(f"that card already belongs to {other.name}", "card")


def pin_of(person: Person) -> PinHash | None:
    if person.pin is None:
        return None
    return PinHash.model_validate_json(current().keys.decrypt(person.pin, f"PIN of {person.id}"))


def set_pin(person: Person, pin: PinHash | None) -> None:
    """Encrypted, since a hash of so few digits would soon be guessed. Nothing is saved."""
    data = pin and pin.model_dump_json().encode()
    person.pin = current().keys.encrypt(data, f"PIN of {person.id}") if data else None


def access_keys(person: Person) -> dict[str, Any]:
    """Their cards and PIN, as keys of a door's `Access`."""
    lists = {"other_cards": tuple(person.other_cards), "lost_cards": tuple(person.lost_cards)}
    return {"card": person.card, **lists, "pin": pin_of(person)}


def adopt(person: Person, access: Access) -> bool:
    """Give someone new the cards and PIN that a door holds, less any card that is taken.

    Returns whether one was. Nothing is saved.
    """
    formats = site_formats()
    free = [card for card in (*access.cards, *access.lost_cards) if not holder(card, formats)]
    live = [card for card in access.cards if card in free]
    person.card, person.other_cards = next(iter(live), None), live[1:]
    person.lost_cards = [card for card in access.lost_cards if card in free]
    set_pin(person, access.pin)
    return len(live) < len(access.cards)
