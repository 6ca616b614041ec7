"""The site's card formats, and who holds which card.

A lone number may stand for the card with a facility code that has the same bits. That ends with
the site's first card that has no facility code: numbers are then stored, and compared, as read.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast
from uuid import UUID

from django.db.models import Q

from facelatch.door.cards import (
    DEFAULT_FORMATS,
    FORMATS,
    MAX_CARDS,
    CardError,
    FormatName,
    Formats,
    as_read,
    format_of,
    parse_card,
    plain,
    stored_forms,
)
from facelatch.door.cardset import CardSet
from facelatch.door.keypad import PinHash
from facelatch_hub.boot import current
from facelatch_hub.errors import Invalid
from facelatch_hub.models import Board, Card, Door, Person, Site

KEYS = ("card", "other_cards", "cards")
ADVICE = "a door's formats count once it has joined, and others go in hub.toml's [cards] formats"

_NO_FACILITY = [name for name, each in FORMATS.items() if not each.facility_bits]


def site_formats() -> tuple[FormatName, ...]:
    """Those in `hub.toml`, and those that the doors say they take."""
    names: set[str] = {*current().config.cards.formats}
    for board in Board.objects.filter(retired=None).only("report"):
        names.update(report.status.card_formats if (report := board.latest) else ())
    return tuple(name for name in FORMATS if name in names) or DEFAULT_FORMATS


def formats_at(door: Door) -> Formats:
    report = door.board and door.board.latest
    taken = report.status.card_formats if report else ()
    return tuple(name for name in FORMATS if name in taken) or site_formats()


def card_set(person: Person | None, formats: Formats) -> CardSet:
    return CardSet(formats, person.cards, tuple(person.lost_cards)) if person else CardSet(formats)


def settle(person: Person | None, values: Mapping[str, Any], formats: Formats) -> tuple[str, ...]:
    """Those that are to work, from `card` and `other_cards`, or `cards`, as they are printed."""
    held = card_set(person, formats)
    try:
        if "cards" in values:
            return held.replaced_by(values["cards"] or ()).live
        if "other_cards" not in values:
            return held.with_first(values["card"]).live
        first = values.get("card", person and person.card)
        return held.replaced_by(filter(None, [first, *(values["other_cards"] or ())])).live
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
    return Q(pk__in=Card.objects.filter(number__in=alike(text, formats)).values("person"))


def is_lost(person: Person, text: str) -> bool:
    return not alike(text, site_formats()).isdisjoint(person.lost_cards)


def holder(card: str, formats: Formats = ()) -> Person | None:
    return Person.objects.filter(holding(card, formats or site_formats())).first()


def store(site: Site, wanted: Mapping[Person, CardSet]) -> set[UUID]:
    """Within `changing`. These people may swap cards. Returns who else must be assigned anew."""
    if not wanted:
        return set()
    theirs = Card.objects.filter(person__in=[person.pk for person in wanted])
    old = {
        (one, number): name
        for one, number, name in theirs.values_list("person", "number", "format")
    }
    theirs.delete()
    rows, new = [], dict[str, Person]()
    for person, cards in wanted.items():
        for number in (*cards.live, *cards.lost):
            if (name := old.get((person.pk, number))) is None:
                name = format_of(number, cards.formats) or ""
                new |= {form: new.get(form, person) for form in alike(number, cards.formats)}
            status = Card.Status.LOST if number in cards.lost else Card.Status.ACTIVE
            rows.append(Card(person=person, number=number, format=name, status=status))
    for each in (*Card.objects.filter(number__in=new).select_related("person"), *rows):
        if new.get(each.number, each.person) != each.person:
            raise Invalid(f"that card already belongs to {each.person.name}", "card")
    respelt = set[UUID]()
    if any(each.format in _NO_FACILITY for each in rows) and not site.exact_cards:
        site.exact_cards = True
        site.save(update_fields=["exact_cards"])
        lone = Card.objects.exclude(number__contains=":").exclude(format__in=("", *_NO_FACILITY))
        stored = list(map(_as_read, lone))
        Card.objects.bulk_update(stored, ["number"], batch_size=500)
        respelt = {each.person_id for each in stored}
    Card.objects.bulk_create(map(_as_read, rows) if site.exact_cards else rows)
    for person in wanted:
        person.held_cards = []
    for each in rows:
        each.person.held_cards.append((each.number, each.status))
    return respelt


def _as_read(card: Card) -> Card:
    if card.format:
        card.number = as_read(card.number, cast(FormatName, card.format))
    return card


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
    return {
        "card": person.card,
        "other_cards": person.other_cards,
        "lost_cards": tuple(person.lost_cards[-MAX_CARDS:]),
        "pin": pin_of(person),
    }
